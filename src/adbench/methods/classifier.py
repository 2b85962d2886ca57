"""The one LightningModule that every network shares."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from adbench.data.batches.datamodule import FoldDataModule
from adbench.errors import InputError
from adbench.evaluation.metrics import macro_auroc
from adbench.methods.network import Network
from adbench.methods.reuse import Reuse
from adbench.training.fit import FitRecord, Training
from adbench.training.loop import train_network
from adbench.training.scores import to_probabilities

OptimizerFactory = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]
SchedulerFactory = Callable[[torch.optim.Optimizer], LRScheduler]


class Classifier(Network, LightningModule):
    """Trains ``net``, a plain module from values in [0, 1] to (N, classes) scores before softmax.

    By the model's ``input``, the network gets slices (N, 3, H, W), scans (N, slices, 3, H, W) or
    volumes (N, 1, D, H, W). Batches are (samples, labels), and slices may have one channel or three.
    A head takes vectors. Each epoch logs ``train_loss``, ``train_accuracy``, ``val_loss``,
    ``val_accuracy`` and ``val_auroc``.
    """

    def __init__(self, net: nn.Module, optimizer: OptimizerFactory = torch.optim.Adam) -> None:
        super().__init__(net)
        self.make_optimizer = optimizer
        self.make_scheduler: SchedulerFactory | None = None
        self.loss_function: Callable[[Tensor, Tensor], Tensor] = self.own_loss
        self._seen: dict[str, list[tuple[Tensor, Tensor]]] = {"train": [], "val": []}

    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        if data.augment or (steps := self._steps()) is None:
            record = train_network(self, data, training)
        else:
            (frozen, trained), reuse = steps, Reuse()
            features = frozen.of_fold(data, training.part(0, 0.1), reuse)
            rest = type(self)(trained, self.make_optimizer)
            rest.make_scheduler, rest.loss_function = self.make_scheduler, self.loss_function
            record = train_network(rest, data.with_features(*features), training.part(0.1, 1))
            record.reused_seconds += reuse.saved_seconds
        if training.calibrate and len(data.val):
            self.calibration.fit(self.score_samples(data.val, training.device), data.val)
        return record

    @torch.no_grad()
    def check(self, batch: Tensor, num_classes: int) -> None:
        shape = tuple(self.eval()(batch).shape)
        if shape != (len(batch), num_classes):
            raise InputError(
                f"For {len(batch)} samples and {num_classes} classes the network gives scores of shape "
                f"{shape}. Leave its num_classes null in the config, and adbench fills it in."
            )

    @staticmethod
    def own_loss(scores: Tensor, labels: Tensor) -> Tensor:
        """What trains this kind of network, unless the setting ``loss`` names another."""
        return F.cross_entropy(scores, labels)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return self.loss_function(
            scores.to(torch.promote_types(scores.dtype, torch.float32)), labels
        )

    def configure_optimizers(self) -> Any:
        optimizer = self._optimizer()
        if self.make_scheduler is None:
            return optimizer
        schedule: dict[str, Any] = {"scheduler": self.make_scheduler(optimizer)}
        if self.automatic_optimization:
            schedule["monitor"] = "train_loss"
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        """Lightning would step a plateau after the epoch's checkpoint, which a resumed fit would miss."""

    def _optimizer(self) -> torch.optim.Optimizer:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        make = self.make_optimizer
        # Under mixed precision, Lightning cannot clip a fused optimiser's gradients.
        clips = self._trainer is not None and self.trainer.gradient_clip_val
        if clips and isinstance(make, partial) and make.keywords.get("fused"):
            return make(weights, fused=False)
        return make(weights)

    def training_step(self, batch: tuple[Tensor, Tensor], index: int) -> Tensor:
        return self.loss(self._score("train", *batch), batch[1])

    def validation_step(self, batch: tuple[Tensor, Tensor], index: int) -> None:
        self._score("val", *batch)

    def predict_step(self, batch: tuple[Tensor, Tensor] | Tensor, index: int = 0) -> Tensor:
        return self(batch if isinstance(batch, Tensor) else batch[0]).float().softmax(1)

    def on_train_epoch_end(self) -> None:
        self._log_epoch("train")
        self.log("learning_rate", self.trainer.optimizers[0].param_groups[0]["lr"], sync_dist=True)
        scheduler: Any = self.lr_schedulers()
        if isinstance(scheduler, ReduceLROnPlateau):
            losses = self.trainer.callback_metrics
            scheduler.step(float(losses.get("val_loss", losses["train_loss"])))
        elif scheduler:
            scheduler.step()

    def on_validation_epoch_end(self) -> None:
        self._log_epoch("val")

    def note(self, stage: str, scores: Tensor, labels: Tensor) -> None:
        """Count a batch towards this epoch's figures."""
        self._seen[stage].append((scores.detach(), labels))

    def _score(self, stage: str, images: Tensor, labels: Tensor) -> Tensor:
        scores = self(images)
        self.note(stage, scores, labels)
        return scores

    def _log_epoch(self, stage: str) -> None:
        if not self._seen[stage]:
            return
        scores, labels = (torch.cat(parts) for parts in zip(*self._seen[stage], strict=True))
        self._seen[stage].clear()
        self.log(f"{stage}_loss", self.loss(scores, labels), sync_dist=True)
        self.log(f"{stage}_accuracy", (scores.argmax(1) == labels).float().mean(), sync_dist=True)
        if stage == "val" and len(labels.unique()) > 1:
            area = macro_auroc(labels.numpy(force=True), to_probabilities(scores.cpu()))
            self.log("val_auroc", area, sync_dist=True)
