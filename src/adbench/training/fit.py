"""What a fit is told, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import torch

ProgressHook = Callable[[float, str], None]  # the share that is done, and a few words


def no_progress(share: float, words: str) -> None:
    pass


@dataclass(frozen=True)
class Machine:
    """What the Trainer's arguments come to here."""

    device: torch.device
    devices: int
    precision: str


@dataclass(frozen=True)
class Training:
    """How a fold is fitted. ``key`` changes whenever a setting that affects training does."""

    trainer: dict[str, Any]
    seed: int = 0
    by_subject: bool = False  # validation rows are other people, so they choose the checkpoint
    calibrate: bool = False
    patience: int | None = None
    device: torch.device | str = "cpu"
    progress: ProgressHook = no_progress
    key: str = ""
    devices: int = 1
    cuda_graph: bool | Literal["auto"] = "auto"
    compile: bool | Literal["auto"] = "auto"
    folds: int = 1  # of the run, which share one compilation
    stage: str = "network"  # names this fit's checkpoint and log
    checkpoints: Path | None = None
    logger: Callable[[str], Any] | None = None  # from a stage's name to a Lightning logger, or None

    def part(self, start: float, end: float) -> Training:
        """The same, for a stage that fills this stretch of the progress bar."""
        return replace(
            self, progress=lambda share, words: self.progress(start + share * (end - start), words)
        )


@dataclass
class FitRecord:
    curves: list[dict[str, float | None]] = field(default_factory=list)
    chosen_epoch: int | None = None
    class_weights: list[float] | None = None  # the factors by which training reweighted the classes
    reused_seconds: float = (
        0  # what the stages and epochs that were found already done had once cost
    )
    epoch_seconds: list[float] = field(default_factory=list)
    details: dict[str, float] = field(default_factory=dict)
    candidates: list[dict[str, Any]] = field(default_factory=list)  # that the method chose among
    procedure: str = ""  # for the methods paragraph, from a method that validates in its own way
    #: From a method that trains on the validation samples too: their scores by fits that did not.
    validation_scores: torch.Tensor | None = None
