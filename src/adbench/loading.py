"""A finished fold, back as a module that predicts."""

from pathlib import Path
from typing import Any

from hydra.utils import get_object
from torch import nn
from torch.optim import Optimizer

from adbench.assembly import build_method
from adbench.config import entries, with_values
from adbench.errors import InputError
from adbench.methods.base import Method
from adbench.run_folder import RunFolder
from adbench.weights import load_tensors

_BUILT = ("model", "optimizer", "selector", "head")


def load_method(run_dir: str | Path, fold: int = 0, trusted: bool = False) -> Method:
    """One fold's fitted method, on the CPU.

    A run's config names the classes to build. Only adbench's own parts and torch's layers and
    optimisers are built unless the run is ``trusted``, which a run of your own network has to be.
    """
    folder = RunFolder(Path(run_dir))
    method = unfitted_method(folder, fold, trusted)
    method.load_state_dict(load_tensors(folder.weights(fold))[0])
    return method.eval()


def load_image_method(folder: RunFolder, fold: int, trusted: bool) -> Method:
    method = load_method(folder.path, fold, trusted)
    if method.needs:
        raise InputError(f"This run's method reads {' and '.join(method.needs)}, and no image.")
    return method


def chosen_folds(folder: RunFolder, fold: int | None) -> list[int]:
    folder.require_finished()
    return folder.metrics()["folds"] if fold is None else [fold]


def unfitted_method(folder: RunFolder, fold: int, trusted: bool) -> Method:
    if not folder.fold_finished(fold):
        raise InputError(f"{folder.path} holds no finished fold {fold}.")
    if folder.config().get("outside"):
        raise InputError(f"{folder.path} holds predictions that were made elsewhere, and no model.")
    stored = with_values(folder.config(), folder.fit(fold)["tuned"])
    config = {key: _without_downloads(stored[key]) for key in (*_BUILT, "choices")}
    for key, value in entries(config):
        # An interpolation could hide a target.
        suspect = "${" in str(value) or (key == "_target_" and not _is_harmless(str(value)))
        if suspect and not trusted:
            raise InputError(
                f"This run would call {value}. If you trust it, pass --trusted, or in Python trusted=True."
            )
    return build_method(config, len(folder.provenance()["data"]["classes"]))


def _without_downloads(node: Any) -> Any:
    """The run holds a fine-tuned network whole, so its starting weights are not needed."""
    if not isinstance(node, dict):
        return node
    return {
        key: False if key == "pretrained" else _without_downloads(value)
        for key, value in node.items()
    }


def _is_harmless(target: str) -> bool:
    if not target.startswith(("adbench.", "torch.nn.", "torch.optim.")):
        return False
    found = get_object(target)
    return isinstance(found, type) and (
        issubclass(found, nn.Module | Optimizer) or found.__module__.startswith("adbench.stages.")
    )
