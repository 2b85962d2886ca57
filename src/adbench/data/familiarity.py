"""What a fold keeps of its training images, in order to tell later whether an image is like them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from adbench.data.rows import Rows, to_unit

_SAMPLE = 1024
_SIDE = 16
_COMPONENTS = 16


def describe_training(rows: Rows) -> dict[str, Tensor]:
    """The mean image, the main ways in which images differ from it, and how far they stray from those."""
    images = to_unit(rows[:: -(-len(rows) // _SAMPLE)][0])
    coarse = _coarse(images)
    centred = coarse - coarse.mean(0)
    directions = torch.linalg.svd(centred, full_matrices=False).Vh[
        : min(_COMPONENTS, len(images) // 16)
    ]
    described = {"typical": images.mean(0), "directions": directions}
    return described | {"usual_distance": _distances(images, described).quantile(0.99, dim=0)}


def strangeness(images: Tensor, described: dict[str, Tensor]) -> Tensor:
    """1 for an image that strays as far as the strangest hundredth of the training images."""
    return (_distances(images, described) / described["usual_distance"].clamp_min(1e-6)).amax(1)


def _coarse(images: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(images, _SIDE).flatten(1)


def _distances(images: Tensor, described: dict[str, Tensor]) -> Tensor:
    """From the mean image, and from what the main directions can make of it."""
    centred, directions = (
        _coarse(images) - _coarse(described["typical"][None]),
        described["directions"],
    )
    return torch.stack(
        [centred.norm(dim=1), (centred - centred @ directions.T @ directions).norm(dim=1)], 1
    )
