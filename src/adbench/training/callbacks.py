"""What happens around each batch and epoch of a fit."""

import math
import sys
import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from torch import Tensor, nn

from adbench.accel.runtime import keep_freed_memory, quieten_lightning
from adbench.errors import DivergedError
from adbench.store.files import derive_seed
from adbench.training.fit import ProgressHook

CURVES = ("train_loss", "train_accuracy", "val_loss", "val_accuracy", "val_auroc", "learning_rate")


class SeedEachEpoch(Callback):
    """A checkpoint holds no random state, so an epoch must not depend on what was drawn before it."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def on_train_epoch_start(self, trainer: Any, module: LightningModule) -> None:
        trainer.datamodule.order.manual_seed(
            derive_seed("order", self._seed, trainer.current_epoch)
        )
        torch.manual_seed(
            derive_seed("epoch", self._seed, trainer.current_epoch, trainer.global_rank)
        )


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
        # The largest magnitude is finite only if every value is.
        if not nn.utils.get_total_norm(tensors, math.inf).isfinite():
            raise DivergedError(f"{what} stopped being finite in epoch {trainer.current_epoch + 1}")


class ReportProgress(Callback):
    def __init__(self, progress: ProgressHook) -> None:
        self._progress = progress

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        epochs = trainer.current_epoch + (index + 1) / trainer.num_training_batches
        share = max(epochs / (trainer.max_epochs or 1), trainer.global_step / trainer.max_steps)
        self._progress(share, f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}")


class InAWorker(Callback):
    """A spawned process has none of the command's settings, and cannot reach its progress bar."""

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        keep_freed_memory()
        quieten_lightning()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            print(f"\repoch {trainer.current_epoch + 1}/{trainer.max_epochs} done", file=sys.stderr)


class KeepEpochs(Checkpoint):
    """Records the curves, and if asked to, the weights of the epoch with the best validation AUROC.

    Ties go to the lower validation loss. Training stops once ``patience`` epochs have brought no better
    one. As a Checkpoint, it hears of an epoch's end after the module.
    """

    def __init__(self, choose: bool, patience: int | None = None) -> None:
        self._patience = patience
        self._choose, self._validated = choose, False
        self.state: dict[str, Any] = {
            "curves": [],
            "seconds": [],
            "val_score": (-math.inf,) * 2,
            "epoch": None,
            "weights": None,
        }

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = state_dict

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = trainer.callback_metrics
        self._validated = not trainer.sanity_checking
        if not self._choose or trainer.sanity_checking or "val_auroc" not in metrics:
            return
        val_score = (float(metrics["val_auroc"]), -float(metrics["val_loss"]))
        if math.isfinite(sum(val_score)) and val_score > self.state["val_score"]:
            weights = {
                name: value.to("cpu", copy=True) for name, value in module.state_dict().items()
            }
            self.state |= {
                "val_score": val_score,
                "epoch": trainer.current_epoch + 1,
                "weights": weights,
            }

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        # An epoch without validation would otherwise repeat the last figures.
        fresh = ("train_", "learning_", "val_") if self._validated else ("train_", "learning_")
        self._validated = False
        logged = {
            name: float(value)
            for name, value in trainer.callback_metrics.items()
            if name.startswith(fresh)
        }
        self.state["curves"].append(
            {"epoch": trainer.current_epoch + 1} | {name: logged.get(name) for name in CURVES}
        )
        self.state["seconds"].append(time.perf_counter() - self._started)
        best = self.state["epoch"]
        if self._patience and best and trainer.current_epoch + 1 - best >= self._patience:
            trainer.should_stop = True
