"""Fitting a LightningModule on one fold: the Trainer, the checkpoint rule and the divergence stop."""

import math
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from adbench.data.datamodule import SliceDataModule
from adbench.errors import DivergedError, InputError
from adbench.methods.base import FitRecord, Training
from adbench.runtime import fastest_precision

CURVES = ("train_loss", "train_accuracy", "val_loss", "val_accuracy", "val_auroc")


def make_trainer(arguments: dict[str, Any], callbacks: list[Callback] | None = None) -> Trainer:
    settings = dict(arguments)
    if settings.get("precision") == "auto":
        settings["precision"] = fastest_precision(settings.get("accelerator", "auto"))
    settings["callbacks"] = [*(callbacks or []), *(settings.get("callbacks") or [])]
    trainer = Trainer(**settings)
    if trainer.world_size > 1:
        raise InputError("One model trains on one device. Set trainer.devices=1.")
    return trainer


def train_network(module: LightningModule, data: SliceDataModule, training: Training) -> FitRecord:
    """Train, and leave the module with the chosen weights."""
    record = FitRecord(class_weights=data.class_weights().tolist())
    callbacks = [StopOnDivergence(), ReportProgress(training)]
    trainer = make_trainer(training.trainer, [*callbacks, KeepEpochs(record, training.by_subject)])
    trainer.fit(module, datamodule=data)
    if trainer.global_step == 0:
        raise InputError(
            "The trainer's limits allow no training step, so there is no model to test."
        )
    return record


class StopOnDivergence(Callback):
    _CHECK_EVERY = 8  # reading a value makes a GPU wait

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._total = torch.zeros((), device=module.device)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        self._total += outputs["loss"]
        if index % self._CHECK_EVERY == 0:
            self._check(trainer, "the loss", [self._total])

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._check(trainer, "the loss", [self._total])
        self._check(trainer, "a weight", list(module.parameters()))

    def _check(self, trainer: Trainer, what: str, tensors: list[Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise DivergedError(f"{what} stopped being finite in epoch {trainer.current_epoch + 1}")


class ReportProgress(Callback):
    def __init__(self, training: Training) -> None:
        self._progress = training.progress

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        share = trainer.global_step / max(trainer.estimated_stepping_batches, 1)
        self._progress(share, f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}")


class KeepEpochs(Callback):
    """Record the curves, and end on the epoch with the best validation AUROC if asked to.

    Ties go to the lower validation loss. With no validation rows the last epoch stands.
    """

    def __init__(self, record: FitRecord, choose: bool) -> None:
        self._record, self._choose = record, choose
        self._best = (-math.inf, -math.inf)
        self._validated = False
        self._weights: dict[str, Tensor] | None = None

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = trainer.callback_metrics
        self._validated = not trainer.sanity_checking
        if not self._choose or trainer.sanity_checking or "val_auroc" not in metrics:
            return
        merit = (float(metrics["val_auroc"]), -float(metrics["val_loss"]))
        if math.isfinite(sum(merit)) and merit > self._best:
            self._best = merit
            self._weights = {name: value.clone() for name, value in module.state_dict().items()}
            self._record.chosen_epoch = trainer.current_epoch + 1

    # Callbacks hear of an epoch's end before the module logs it, so read it at the next event.
    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.current_epoch > 0:
            self._add_curve_point(trainer)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._add_curve_point(trainer)
        if self._weights is None:
            self._record.chosen_epoch = len(self._record.curves)
        else:
            module.load_state_dict(self._weights)

    def _add_curve_point(self, trainer: Trainer) -> None:
        # An epoch without validation would otherwise repeat the last figures.
        fresh = ("train_", "val_") if self._validated else ("train_",)
        self._validated = False
        logged = {
            name: float(value)
            for name, value in trainer.callback_metrics.items()
            if name.startswith(fresh)
        }
        self._record.curves.append(
            {"epoch": len(self._record.curves) + 1} | {name: logged.get(name) for name in CURVES}
        )
