"""Values on a grid of millimetres, and resampling from one grid to another."""

import itertools
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, from_matvec, voxel_sizes
from scipy import ndimage


@dataclass(frozen=True)
class Grid:
    """``affine`` maps the indices of an array of this shape to millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        return voxel_sizes(self.affine)

    def moved(self, transform: np.ndarray) -> Grid:
        return Grid(self.shape, transform @ self.affine)

    def points(self, mask: np.ndarray) -> np.ndarray:
        """The millimetres of a mask's voxels, one to a row."""
        return apply_affine(self.affine, np.argwhere(mask))

    def indices(self, points: np.ndarray) -> np.ndarray:
        return apply_affine(np.linalg.inv(self.affine), points)

    def holds(self, points: np.ndarray) -> np.ndarray:
        indices = self.indices(points)
        return ((indices >= -0.5) & (indices <= np.array(self.shape) - 0.5)).all(1)

    def corners(self) -> np.ndarray:
        ends = itertools.product(*((0, side - 1) for side in self.shape))
        return apply_affine(self.affine, list(ends))


@dataclass(frozen=True)
class Image:
    values: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.values.shape, self.affine)

    def moved(self, transform: np.ndarray) -> Image:
        return Image(self.values, transform @ self.affine)

    def on(self, grid: Grid, outside: float = 0) -> np.ndarray:
        """Linear interpolation at a grid's voxels, as float32."""
        return ndimage.affine_transform(
            self.values,
            np.linalg.solve(self.affine, grid.affine)[:3],
            output_shape=grid.shape,
            output=np.float32,
            order=1,
            mode="grid-constant",
            cval=outside,
        )

    def at(self, points: np.ndarray) -> np.ndarray:
        """Linear interpolation at points in millimetres. The edge's values continue outside."""
        indices = self.grid.indices(points).T
        return ndimage.map_coordinates(self.values, indices, np.float32, order=1, mode="nearest")

    def binned(self, spacing: float) -> Image:
        """Means over blocks of at most this many millimetres, so that sampling does not alias."""
        sizes = np.clip((spacing / self.grid.spacing + 0.01).astype(int), 1, self.values.shape)
        if (sizes == 1).all():
            return self
        shape = self.values.shape // sizes
        total = np.zeros(shape, np.float32)
        for start in np.ndindex(*sizes):
            total += self.values[tuple(map(slice, start, shape * sizes, sizes, strict=True))]
        total /= sizes.prod()
        return Image(total, self.affine @ from_matvec(np.diag(sizes * 1.0), (sizes - 1) / 2))


def box(points: np.ndarray, spacing: float, margin: float = 0) -> Grid:
    """An upright grid of cubes that is centred on the points' bounds and covers them."""
    low, high = points.min(0), points.max(0)
    steps = 2 * np.ceil(((high - low) / 2 + margin) / spacing - 1e-6)
    corner = np.round((low + high) / 2) - steps * spacing / 2
    return Grid(tuple(int(step) + 1 for step in steps), from_matvec(spacing * np.eye(3), corner))


def cube(points: np.ndarray, side: int, margin: float = 0) -> Grid:
    """An upright grid of side³ voxels over the points' bounds. ``margin`` is a share of those."""
    extent = np.ptp(points, axis=0)
    steps = extent * (1 + 2 * margin) / (side - 1)
    return Grid((side,) * 3, from_matvec(np.diag(steps), points.min(0) - margin * extent))


def smoothed_within(values: np.ndarray, mask: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian mean of the mask's voxels alone. ``sigma`` is in voxels."""
    weight = ndimage.gaussian_filter(mask.astype(np.float32), sigma)
    return ndimage.gaussian_filter(values * mask, sigma) / np.maximum(weight, 1e-6)
