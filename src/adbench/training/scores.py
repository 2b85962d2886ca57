"""Scores and class probabilities from any fitted method."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from adbench.errors import DivergedError

PREDICT_BATCH = 32


@contextmanager
def evaluating(
    module: nn.Module, device: torch.device | str
) -> Iterator[Callable[[Tensor], Tensor]]:
    """Yield the module as a function between CPU tensors that computes on the device.

    It runs in float32, so that a saved model gives the run's predictions on any machine.
    """

    @torch.no_grad()
    def call(images: Tensor) -> Tensor:
        # By default, a GPU's convolutions keep only 10 bits of each value.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            values = module(images.to(device)).cpu()
        if not values.isfinite().all():
            raise DivergedError("the fitted model's scores are not finite")
        return values

    module.to(device).eval()
    try:
        yield call
    finally:
        module.cpu()


def outputs(
    module: nn.Module, batches: Iterable[Tensor], device: torch.device | str = "cpu"
) -> Tensor:
    with evaluating(module, device) as call:
        return torch.cat([call(images) for images in batches])


def to_probabilities(scores: Tensor) -> np.ndarray:
    return scores.double().softmax(1).numpy()


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"
