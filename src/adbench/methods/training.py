"""Fitting a LightningModule on one fold, on one device or several."""

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch.multiprocessing.spawn import ProcessRaisedException

from adbench.data.datamodule import SliceDataModule
from adbench.errors import DivergedError, InputError
from adbench.methods.base import FitRecord, Training
from adbench.methods.callbacks import (
    InAWorker,
    KeepEpochs,
    ReportProgress,
    SeedEachEpoch,
    StopOnDivergence,
)
from adbench.methods.checkpoints import SafeCheckpointIO, SaveEpochs, is_resumable
from adbench.runtime import fastest_precision


def make_trainer(arguments: dict[str, Any], callbacks: Sequence[Callback] = ()) -> Trainer:
    settings = dict(arguments)
    if settings.get("precision") == "auto":
        settings["precision"] = fastest_precision(settings.get("accelerator", "auto"))
    if settings.get("num_nodes", 1) != 1:
        raise InputError(
            "One model trains on one machine. To use more, run its folds as separate jobs."
        )
    # Workers are spawned for each fit, so that only this process plans, tests and writes.
    strategy = settings.get("strategy", "auto")
    if isinstance(strategy, str) and settings.get("devices") not in (1, [0]):
        settings["strategy"] = re.sub(r"^(auto|ddp)(?!_spawn)", "ddp_spawn", strategy)
    settings["callbacks"] = [*callbacks, *(settings.get("callbacks") or [])]
    settings["enable_checkpointing"] = bool(callbacks) or settings.get(
        "enable_checkpointing", False
    )
    # Under SLURM, Lightning would take a job of a sweep for one rank of a larger fit.
    settings["plugins"] = [
        SafeCheckpointIO(),
        LightningEnvironment(),
        *(settings.get("plugins") or []),
    ]
    settings["use_distributed_sampler"] = False
    trainer = Trainer(**settings)
    if trainer.num_devices == 1 and settings.get("strategy", strategy) != strategy:
        return make_trainer(arguments | {"devices": 1, "strategy": strategy}, callbacks)
    return trainer


def train_network(module: LightningModule, data: SliceDataModule, training: Training) -> FitRecord:
    """Train, going on from the checkpoint if there is one, and leave the module with the chosen weights."""
    epochs, spawns = KeepEpochs(training.by_subject), training.devices > 1
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(training.checkpoints or scratch, f"{training.stage}.ckpt")
        callbacks = [
            SeedEachEpoch(training.seed),
            StopOnDivergence(),
            InAWorker() if spawns else ReportProgress(training.progress),
            epochs,
            *[SaveEpochs(path)] * bool(training.checkpoints or spawns),
        ]
        logger = training.logger and training.logger(training.stage)
        trainer = make_trainer(training.trainer | ({"logger": logger} if logger else {}), callbacks)
        earlier = _stored_epochs(path, epochs)["seconds"] if is_resumable(path) else []
        _fit(trainer, module, data, path if earlier else None)
        # What the workers' callbacks learnt comes back only through the checkpoint.
        state = _stored_epochs(path, epochs) if spawns and path.exists() else epochs.state
    if not state["curves"]:
        raise InputError(
            "The trainer's limits allow no training step, so there is no model to test."
        )
    if state["weights"] is not None:
        module.load_state_dict(state["weights"])
    return FitRecord(
        curves=state["curves"],
        chosen_epoch=state["epoch"] or len(state["curves"]),
        class_weights=data.class_weights().tolist(),
        reused_seconds=sum(earlier),
        epoch_seconds=state["seconds"],
    )


def _stored_epochs(path: Path, epochs: KeepEpochs) -> dict[str, Any]:
    return SafeCheckpointIO().load_checkpoint(path)["callbacks"][epochs.state_key]


def _fit(
    trainer: Trainer, module: LightningModule, data: SliceDataModule, checkpoint: Path | None
) -> None:
    try:
        trainer.fit(module, datamodule=data, ckpt_path=checkpoint)
    except SIGTERMException:  # which would exit with 0
        sys.exit(143)
    except ProcessRaisedException as error:
        if diverged := re.search(r"\.DivergedError: (.*)", str(error)):
            raise DivergedError(diverged[1]) from None
        raise
    finally:
        if isinstance(trainer.logger, WandbLogger):  # or the next fold would join this one's run
            trainer.logger.experiment.finish()
