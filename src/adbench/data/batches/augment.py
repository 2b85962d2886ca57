"""Random flips and affine warps, applied to a whole batch on its device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Augment:
    """Each strength is the half-width of a uniform draw. Angles are degrees, as in Keras."""

    horizontal_flip: bool = False
    vertical_flip: bool = False
    rotation: float = 0
    shear: float = 0
    zoom: float = 0
    shift: float = 0

    DRAWS = 8
    input_kinds: ClassVar[tuple[str, ...]] = ("slice", "scan", "volume")

    def __post_init__(self) -> None:
        if not (
            self.rotation >= 0 and 0 <= self.shear < 90 and 0 <= self.zoom < 1 and self.shift >= 0
        ):
            raise ValueError("strengths must not be negative, with zoom below 1 and shear below 90")

    def __bool__(self) -> bool:
        return self != type(self)()

    def __call__(self, images: Tensor, draws: Tensor | None = None) -> Tensor:
        """Augment (N, 1, H, W) floats, or all the planes of (N, 1, D, H, W) alike.

        ``draws`` gives (N, DRAWS) numbers in [0, 1).
        """
        if not self:
            return images
        if images.dim() == 5:
            return self(images[:, 0], draws)[:, None]
        if draws is None:
            draws = torch.rand(len(images), self.DRAWS, device=images.device)
        flips = _by_column(draws[:, :2] < 0.5, (self.horizontal_flip, self.vertical_flip))
        if self.rotation or self.shear or self.zoom or self.shift:
            return self._warp(images, draws[:, 2:] * 2 - 1, flips)
        for axis, chosen in zip((3, 2), flips.T, strict=True):
            images = torch.where(chosen[:, None, None, None], images.flip(axis), images)
        return images

    def _warp(self, images: Tensor, draws: Tensor, flips: Tensor) -> Tensor:
        angle = torch.deg2rad(draws[:, 0] * self.rotation)
        sheared = angle + torch.deg2rad(draws[:, 1] * self.shear)
        zoom = (1 + draws[:, 2:4] * self.zoom) * torch.where(flips, -1, 1)
        shift = draws[:, 4:6] * (2 * self.shift)  # the grid spans 2
        across = torch.stack([angle.cos(), angle.sin()], 1) * zoom[:, :1]
        down = torch.stack([-sheared.sin(), sheared.cos()], 1) * zoom[:, 1:]
        height, width = images.shape[-2:]
        across[:, 1] *= width / height  # the grid spans 2 along both sides, however long
        down[:, 0] *= height / width
        y, x = (
            (torch.arange(side, device=images.device)[:, None] * 2 + 1) / side - 1
            for side in (height, width)
        )
        # A sum of a row and a column: several times cheaper than affine_grid's matrix product.
        row = (across[:, None] * x + shift[:, None]).flatten(1)
        grid = (down[:, None] * y).repeat(1, 1, width).add_(row[:, None])
        return F.grid_sample(
            images, grid.view(-1, height, width, 2), padding_mode="border", align_corners=False
        )


@dataclass(frozen=True)
class VolumeAugment(Augment):
    """A left-right flip, and a rotation about, a zoom of and a shift along each of the three axes."""

    DRAWS = 10
    input_kinds = ("volume",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vertical_flip or self.shear:
            raise ValueError("a volume is neither sheared nor flipped vertically")

    def __call__(self, images: Tensor, draws: Tensor | None = None) -> Tensor:
        """Augment (N, 1, D, H, W) floats, whose voxels are cubes.

        ``draws`` gives (N, DRAWS) numbers in [0, 1): the flip's, and then three each for rotation,
        zoom and shift, in the order W, H, D.
        """
        if not self:
            return images
        if draws is None:
            draws = torch.rand(len(images), self.DRAWS, device=images.device)
        flips = (draws[:, 0] < 0.5) & self.horizontal_flip
        if not (self.rotation or self.zoom or self.shift):
            return torch.where(flips.view(-1, 1, 1, 1, 1), images.flip(4), images)
        turn, zoom, shift = (draws[:, 1:] * 2 - 1).split(3, dim=1)
        zoom = 1 + zoom * self.zoom
        zoom[:, 0] *= torch.where(flips, -1, 1)
        shifts = _by_column(shift * self.shift, images.shape[:1:-1])
        warp = _warp_by_kernel if images.is_cpu else _warp_by_torch
        with torch.autocast(images.device.type, enabled=False):  # too coarse for coordinates
            matrices = _rotations(torch.deg2rad(turn * self.rotation)) * zoom[:, None]
            return warp(images, matrices, shifts)


def _by_column(values: Tensor, factors: Sequence[float]) -> Tensor:
    """Each column times its factor. Sent to a GPU as a tensor, the factors would make it wait."""
    columns = zip(values.unbind(-1), factors, strict=True)
    return torch.stack([column * factor for column, factor in columns], -1)


def _rotations(angles: Tensor) -> Tensor:
    """(N, 3, 3) matrices that turn about the first axis, the second and the third, by (N, 3) radians."""
    turns = torch.eye(3, device=angles.device).repeat(3, len(angles), 1, 1)
    for turn, angle, (i, j) in zip(turns, angles.T, ((1, 2), (2, 0), (0, 1)), strict=True):
        turn[:, i, i] = turn[:, j, j] = angle.cos()
        turn[:, i, j], turn[:, j, i] = -angle.sin(), angle.sin()
    return turns[2] @ turns[1] @ turns[0]


def _warp_by_torch(volumes: Tensor, matrices: Tensor, shifts: Tensor) -> Tensor:
    """Each voxel takes the value at ``matrix @ place + shift``, in voxels from the centre."""
    sides = volumes.shape[:1:-1]
    to_grid = [2 / side for side in sides]  # which spans 2 along every side
    grid = _by_column(shifts, to_grid)[:, None, None, None]
    for axis, (side, step) in enumerate(
        zip(sides, _by_column(matrices.mT, to_grid).unbind(1), strict=True)
    ):
        places = torch.arange(side, device=volumes.device) - (side - 1) / 2
        grid = grid + step[:, None, None, None] * places.view(-1, *[1] * (axis + 1))
    return F.grid_sample(volumes, grid, padding_mode="border", align_corners=False)


def _warp_by_kernel(volumes: Tensor, matrices: Tensor, shifts: Tensor) -> Tensor:
    """The same, several times faster on a CPU."""
    from adbench.data.batches.augment_kernel import warp  # a GPU never needs Numba

    centre = (matrices.new_tensor(volumes.shape[:1:-1]) - 1) / 2
    starts, warped = centre + shifts - matrices @ centre, volumes.new_empty(volumes.shape)
    for tensors in zip(volumes[:, 0], matrices, starts, warped[:, 0], strict=True):
        warp(*(each.contiguous().numpy() for each in tensors))
    return warped
