"""Fitted methods on disk, in a format that holds numbers and no code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.utils import get_object
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import Optimizer

from adbench.config import build
from adbench.errors import InputError
from adbench.methods.base import Method
from adbench.run_folder import RunFolder
from adbench.storage import atomic


def save_weights(method: Method, target: Path) -> None:
    with atomic(target) as partial:
        save_file(
            {name: value.contiguous().clone() for name, value in method.state_dict().items()},
            partial,
        )


def load_method(run_dir: str | Path, fold: int = 0, trusted: bool = False) -> Method:
    """One fold's fitted method, ready to predict.

    A run's config names the classes to build. Only adbench's and torch's modules and optimisers are
    built unless the run is ``trusted``, which a run of your own network has to be.
    """
    folder = RunFolder(Path(run_dir))
    if not folder.fold_finished(fold):
        raise InputError(f"{run_dir} holds no finished fold {fold}.")
    config = folder.config()
    if not trusted:
        for target in _targets(config["model"]):
            if not _is_harmless(target):
                raise InputError(
                    f"This run would call {target}. If you trust it, pass trusted=True."
                )
    method = build(config, "model", num_classes=len(folder.provenance()["data"]["classes"]))
    method.load_state_dict(load_file(folder.weights(fold)))
    return method.eval()


def _targets(node: Any) -> Iterator[str]:
    """Every class that Hydra would call. A string with an interpolation could hide one."""
    if isinstance(node, dict):
        for name, value in node.items():
            yield from [str(value)] if name == "_target_" else _targets(value)
    elif isinstance(node, list):
        for item in node:
            yield from _targets(item)
    elif isinstance(node, str) and "${" in node:
        yield node


def _is_harmless(target: str) -> bool:
    if not target.startswith(("adbench.", "torch.nn.", "torch.optim.")):
        return False
    found = get_object(target)
    return isinstance(found, type) and issubclass(found, nn.Module | Optimizer)
