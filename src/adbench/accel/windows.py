"""A grey image's first convolution as one matrix product, for a GPU.

cuDNN is slow on one or three channels. Here each pooling window's pixels, with their border, are a row.
"""

from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

_ALIGNMENT = 8  # values, for the tensor cores


def convolve_windows(
    images: Tensor, weight: Tensor, bias: Tensor | None, pool: int, padding: int
) -> Tensor:
    """A 3×3 or 3×3×3 convolution of equal channels, as (N, *pooled sides, places in a window, filters)."""
    axes = images.dim() - 2
    rows = F.pad(images[:, 0], [padding] * 2 * axes)
    if torch.is_autocast_enabled(images.device.type):
        rows = rows.to(torch.get_autocast_dtype(images.device.type))
    for axis in range(1, axes + 1):
        rows = rows.unfold(axis, pool + 2, pool)
    kernel = weight.sum(1)
    shifted = [
        F.pad(kernel, [side for at in reversed(place) for side in (at, pool - 1 - at)])
        for place in product(range(pool), repeat=axes)
    ]
    rows, columns = rows.flatten(axes + 1), torch.cat(shifted).flatten(1)
    if lacking := -rows.shape[-1] % _ALIGNMENT:
        rows, columns = (F.pad(each, (0, lacking)) for each in (rows, columns))
    biases = None if bias is None else bias.repeat(len(shifted))
    return F.linear(rows, columns, biases).unflatten(-1, (len(shifted), -1))


def pooled(windows: Tensor) -> Tensor:
    """Each window's largest value, as (N, filters, *sides)."""
    return windows.max(-2).values.movedim(-1, 1)
