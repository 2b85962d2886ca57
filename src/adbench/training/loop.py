"""Fitting a LightningModule on one fold, on one device or several."""

import copy
import re
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ModelCheckpoint
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch.multiprocessing.spawn import ProcessRaisedException

from adbench.accel.runtime import fastest_precision
from adbench.data.batches.datamodule import FoldDataModule
from adbench.errors import DivergedError, InputError
from adbench.training.callbacks import (
    InAWorker,
    KeepEpochs,
    ReportProgress,
    SeedEachEpoch,
    StopOnDivergence,
)
from adbench.training.checkpoints import SafeCheckpointIO, SaveEpochs, is_resumable
from adbench.training.fit import FitRecord, Training
from adbench.training.replay import Replay, can_replay

_TESTS_EVERYONE = "adbench tests every image, and outside the Trainer"
#: Arguments that would do nothing or spoil a result: the one value that they may have, and why.
_REFUSED: dict[str, tuple[object, str]] = {
    "num_nodes": (
        1,
        "one model trains on one machine. To use more, run its folds as separate jobs",
    ),
    "fast_dev_run": (False, "its scores would pass for a whole run's. Use trainer.max_steps=1"),
    "barebones": (False, "it turns off the logging by which the best epoch is chosen"),
    "limit_test_batches": (None, _TESTS_EVERYONE),
    "limit_predict_batches": (None, _TESTS_EVERYONE),
    "use_distributed_sampler": (False, "adbench shares each batch between the devices itself"),
    "model_registry": (None, "the weights are kept in the run's folder"),
}


def make_trainer(arguments: dict[str, Any], callbacks: Sequence[Callback] = ()) -> Trainer:
    settings = dict(arguments)
    for name, (unset, reason) in _REFUSED.items():
        if settings.get(name) is not None and settings[name] != unset:
            raise InputError(f"trainer.{name} cannot be used: {reason}.")
    settings["precision"] = _precision(settings)
    # Workers are spawned for each fit, so that only this process plans, tests and writes.
    strategy = settings.get("strategy", "auto")
    if isinstance(strategy, str) and settings.get("devices") not in (1, [0]):
        settings["strategy"] = re.sub(r"^(auto|ddp)(?!_spawn)", "ddp_spawn", strategy)
    # Each fit gets its own copies, or one stage's early stopping would end the next.
    own = copy.deepcopy(_as_list(settings.get("callbacks")))
    if not all(isinstance(each, Callback) for each in own):
        raise InputError("Each of trainer.callbacks needs a _target_ that names a Callback.")
    if settings.get("enable_checkpointing") and not any(isinstance(c, Checkpoint) for c in own):
        own.append(ModelCheckpoint())
    settings["callbacks"] = [*callbacks, *own]
    settings["enable_checkpointing"] = any(isinstance(c, Checkpoint) for c in settings["callbacks"])
    # Under SLURM, Lightning would take a job of a sweep for one rank of a larger fit.
    settings["plugins"] = [
        SafeCheckpointIO(),
        LightningEnvironment(),
        *_as_list(settings.get("plugins")),
    ]
    settings["use_distributed_sampler"] = False
    trainer = Trainer(**settings)
    if trainer.num_devices == 1 and settings.get("strategy", strategy) != strategy:
        return make_trainer(arguments | {"devices": 1, "strategy": strategy}, callbacks)
    return trainer


def _precision(arguments: dict[str, Any]) -> Any:
    given = arguments.get("precision")
    return fastest_precision(arguments.get("accelerator", "auto")) if given == "auto" else given


def _as_list(given: Any) -> list[Any]:
    """Configs give one object, a list of them, or a mapping by name."""
    if isinstance(given, dict):
        return [each for each in given.values() if each is not None]
    return given if isinstance(given, list) else [given] if given else []


def train_network(module: LightningModule, data: FoldDataModule, training: Training) -> FitRecord:
    """Train, going on from the checkpoint if there is one, and leave the module with the chosen weights."""
    epochs, spawns = KeepEpochs(training.by_subject, training.patience), training.devices > 1
    replays = can_replay(module, data, training, _precision(training.trainer))
    with tempfile.TemporaryDirectory() as scratch:
        # The two ways count their batches differently, so neither can go on from the other.
        name = f"{training.stage}-replayed" if replays else training.stage
        path = Path(training.checkpoints or scratch, f"{name}.ckpt")
        callbacks = [
            SeedEachEpoch(training.seed),
            StopOnDivergence(),
            InAWorker() if spawns else ReportProgress(training.progress),
            epochs,
        ]
        if training.checkpoints or spawns:
            callbacks.append(SaveEpochs(path))
        logger = training.logger and training.logger(training.stage)
        arguments = {"default_root_dir": scratch} | training.trainer
        if replays:
            arguments |= {"strategy": Replay(data, training), "limit_train_batches": None}
        trainer = make_trainer(arguments | ({"logger": logger} if logger else {}), callbacks)
        earlier = _stored_epochs(path, epochs)["seconds"] if is_resumable(path) else []
        automatic = module.automatic_optimization
        module.automatic_optimization = automatic and not replays
        _fit(trainer, module, data, path if earlier else None)
        module.automatic_optimization = automatic
        # What the workers' callbacks learnt comes back only through the checkpoint.
        state = _stored_epochs(path, epochs) if spawns and path.exists() else epochs.state
    if not state["curves"]:
        raise InputError(
            "The trainer's limits allow no training step, so there is no model to test."
        )
    module.float()  # whatever precision it trained in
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
    trainer: Trainer, module: LightningModule, data: FoldDataModule, checkpoint: Path | None
) -> None:
    try:
        trainer.fit(module, datamodule=data, ckpt_path=checkpoint)
    except SIGTERMException:  # which would exit with 0
        sys.exit(143)
    except ProcessRaisedException as error:
        if diverged := re.search(r"\.DivergedError: (.*)", str(error)):
            raise DivergedError(diverged[1]) from None
        raise
    except (
        MisconfigurationException,
        ArithmeticError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        # Lightning checks many arguments only once it has the data, and with no class of its own.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"].startswith("lightning."):
            raise InputError(f"The trainer settings cannot be used: {error}") from error
        raise
    finally:
        if isinstance(trainer.logger, WandbLogger):  # or the next fold would join this one's run
            trainer.logger.experiment.finish()
