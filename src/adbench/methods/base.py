"""What every method promises, whether it is a network, a pipeline or a baseline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from adbench.data.datamodule import SliceDataModule
from adbench.data.dataset import scan_numbers
from adbench.data.rows import Rows
from adbench.methods.inference import PREDICT_BATCH, outputs

ProgressHook = Callable[[float, str], None]  # the share that is done, and a few words


def no_progress(share: float, words: str) -> None:
    pass


@dataclass(frozen=True)
class Training:
    """How a fold is fitted. ``key`` changes whenever a setting that affects training does."""

    trainer: dict[str, Any]
    seed: int = 0
    by_subject: bool = False  # validation rows are other people, so they choose the checkpoint
    calibrate: bool = False
    device: torch.device | str = "cpu"
    progress: ProgressHook = no_progress
    key: str = ""
    devices: int = 1
    stage: str = "network"  # names this fit's checkpoint and log
    checkpoints: Path | None = None
    logger: Callable[[str], Any] | None = None  # from a stage's name to a Lightning logger, or None

    def part(self, start: float, end: float) -> "Training":
        """The same, for a stage that fills this stretch of the progress bar."""
        return replace(
            self, progress=lambda share, words: self.progress(start + share * (end - start), words)
        )


@dataclass
class FitRecord:
    curves: list[dict[str, float | None]] = field(default_factory=list)
    chosen_epoch: int | None = None
    class_weights: list[float] | None = None  # the factors by which training tilted the classes
    reused_seconds: float = (
        0  # what the stages and epochs that were found already done had once cost
    )
    epoch_seconds: list[float] = field(default_factory=list)
    details: dict[str, float] = field(default_factory=dict)
    candidates: list[dict[str, Any]] = field(default_factory=list)  # that the method chose among
    procedure: str = ""  # for the methods paragraph, from a method that validates in its own way


class Method(nn.Module):
    """Maps grey images (N, 1, H, W) in [0, 1] to scores whose softmax is the class probabilities.

    A head is a method too, on (N, features). Everything that ``fit`` learns is in the state dict.
    """

    reads_images = True
    #: Whether the slices of a scan are judged together, by ``whole_scan``.
    reads_scans = False
    #: The manifest's columns that this method reads instead of images.
    needs: tuple[str, ...] = ()

    def fit(self, data: SliceDataModule, training: Training) -> FitRecord:
        raise TypeError(f"{type(self).__name__} must define fit")

    def check(self, images: Tensor, num_classes: int) -> None:
        """Before any training, raise if the method could not work on such images."""

    def inputs(self, rows: Rows, batch_size: int) -> Iterator[Tensor]:
        return rows.batches(batch_size)

    def score_rows(self, rows: Rows, device: torch.device | str = "cpu") -> Tensor:
        scores = outputs(self, self.inputs(rows, PREDICT_BATCH), device)
        return self.in_context(scores, scan_numbers(rows.table))

    def whole_scan(self, scores: Tensor) -> Tensor:
        """One scan's scores, from those of its slices."""
        raise TypeError(f"{type(self).__name__} judges each slice alone")

    def in_context(self, scores: Tensor, scans: np.ndarray) -> Tensor:
        """The slices' final scores, which for a method that reads scans are those of their scan."""
        if not self.reads_scans:
            return scores
        final = torch.empty_like(scores)
        for members in pd.Series(scans).groupby(scans).indices.values():
            final[members] = self.whole_scan(scores[members])
        return final


class DataSized(nn.Module):
    """A module whose own buffers take their shape from the data, and so from a state dict."""

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        for name, buffer in self.named_buffers(recurse=False):
            if prefix + name in state:
                setattr(self, name, torch.empty_like(state[prefix + name], device=buffer.device))
        super()._load_from_state_dict(state, prefix, *args)


RULED_OUT = -1e4  # a finite score that softmax turns into exactly 0
