"""Gaussian smoothing as two matrix products, which has a gradient and exports to ONNX."""

import torch
import torch.nn.functional as F
from torch import Tensor


def blurred(pictures: Tensor, sigma: float, size: int | None = None) -> Tensor:
    """Square pictures, resampled to ``size``. ``sigma`` is a share of their side."""
    side = pictures.shape[-1]

    def centres(count: int) -> Tensor:
        return (torch.arange(count, dtype=pictures.dtype, device=pictures.device) + 0.5) / count

    weights = F.softmax(-0.5 * ((centres(size or side)[:, None] - centres(side)) / sigma) ** 2, 1)
    weights = weights * (weights > 1e-9)  # or products turn denormal, which is slow
    return weights @ pictures @ weights.T
