"""What every method promises, whether it is a network, a pipeline or a baseline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from adbench.data.datamodule import SliceDataModule

ProgressHook = Callable[[float, str], None]


@dataclass(frozen=True)
class Training:
    """How a fold is fitted. ``progress`` takes the share that is done and a few words."""

    trainer: dict[str, Any]
    seed: int = 0
    choose_checkpoint: bool = False
    calibrate: bool = False
    device: torch.device | str = "cpu"
    progress: ProgressHook = lambda share, words: None


@dataclass
class FitRecord:
    """``class_weights`` are the factors by which training tilted the classes, if it did."""

    curves: list[dict[str, float | None]] = field(default_factory=list)
    chosen_epoch: int | None = None
    class_weights: list[float] | None = None
    details: dict[str, Any] = field(default_factory=dict)


class Method(nn.Module):
    """Maps grey images (N, 1, H, W) in [0, 1] to scores whose softmax is the class probabilities.

    Everything that ``fit`` learns is in the state dict.
    """

    def fit(self, data: SliceDataModule, training: Training) -> FitRecord:
        raise TypeError(f"{type(self).__name__} must define fit")

    def check(self, images: Tensor, num_classes: int) -> None:
        """Before any training, raise if the method could not work on such images."""


class DataSized(nn.Module):
    """A module whose own buffers take their shape from the data, and so from a state dict."""

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        for name, buffer in self.named_buffers(recurse=False):
            if prefix + name in state:
                setattr(self, name, torch.empty_like(state[prefix + name], device=buffer.device))
        super()._load_from_state_dict(state, prefix, *args)


RULED_OUT = -1e4  # a finite score that softmax turns into exactly 0
