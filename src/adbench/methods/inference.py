"""Scores and class probabilities from any fitted method."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from adbench.errors import DivergedError

PREDICT_BATCH = 32


@torch.no_grad()
def outputs(
    module: nn.Module, batches: Iterable[Tensor], device: torch.device | str = "cpu"
) -> Tensor:
    """Always in float32, so that a saved model gives the run's predictions on any machine."""
    module.to(device).eval()
    values = torch.cat([module(images.to(device)).cpu() for images in batches])
    module.cpu()
    if not values.isfinite().all():
        raise DivergedError("the fitted model's scores are not finite")
    return values


def predict(
    method: nn.Module, batches: Iterable[Tensor], device: torch.device | str = "cpu"
) -> np.ndarray:
    return outputs(method, batches, device).double().softmax(1).numpy()
