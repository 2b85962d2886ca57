"""Lightning's checkpoint after every epoch, written atomically and read without running code."""

import io
import math
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from adbench.store.files import atomic

_GPU_SECONDS_BETWEEN = 10  # an epoch there can take less time than its checkpoint


class SafeCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer moves the file from another file system, which a kill can interrupt."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        content = (
            io.BytesIO()
        )  # writing to a file, torch hides a full disk or a signal behind its own error
        torch.save(checkpoint, content)
        with atomic(Path(path)) as partial:
            partial.write_bytes(content.getbuffer())

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = True
    ) -> dict[str, Any]:
        return torch.load(path, map_location="cpu", weights_only=True)


class SaveEpochs(Checkpoint):
    def __init__(self, path: Path) -> None:
        self._path, self._saved = path, -math.inf

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        on_one_gpu = module.device.type == "cuda" and trainer.world_size == 1
        if not on_one_gpu or time.monotonic() - self._saved >= _GPU_SECONDS_BETWEEN:
            trainer.save_checkpoint(self._path, weights_only=False)
            self._saved = time.monotonic()

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["should_stop"] = trainer.should_stop

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        trainer.should_stop = checkpoint["should_stop"]


def is_resumable(path: Path) -> bool:
    """torch stores a checksum for every tensor, but does not test it."""
    if not path.exists():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is None:
                return True
    except zipfile.BadZipFile, OSError, EOFError, RuntimeError, ValueError:
        pass
    print(f"adbench: {path} is damaged, so this fit starts again.", file=sys.stderr)
    path.unlink()
    return False
