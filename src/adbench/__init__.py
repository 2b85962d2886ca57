"""Alzheimer's staging from MRI: five papers, reproduced and tested on unseen people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adbench.methods.classifier import Classifier
    from adbench.optim.gfsgd import GFSGD

__all__ = ["GFSGD", "Classifier"]

# Imported on first use, so that `adbench --help` does not wait for torch.
_HOMES = {"GFSGD": "adbench.optim.gfsgd", "Classifier": "adbench.methods.classifier"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'adbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
