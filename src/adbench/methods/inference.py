"""Class probabilities from any fitted method."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from adbench.errors import DivergedError

PREDICT_BATCH = 32


@torch.no_grad()
def predict(
    method: nn.Module, batches: Iterable[Tensor], device: torch.device | str = "cpu"
) -> np.ndarray:
    """Always in float32, so that a saved model gives the run's predictions on any machine."""
    method.to(device).eval()
    scores = torch.cat([method(images.to(device)).cpu() for images in batches])
    chances = scores.double().softmax(1)
    if not chances.isfinite().all():
        raise DivergedError("the fitted model's scores are not finite")
    return chances.numpy()
