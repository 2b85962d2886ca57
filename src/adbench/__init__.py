"""Alzheimer's staging from MRI: five papers, reproduced and tested on unseen people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adbench.assembly import build_method
    from adbench.config import compose
    from adbench.loading import load_method
    from adbench.methods.classifier import Classifier
    from adbench.optim.gfsgd import GFSGD

__all__ = ["GFSGD", "Classifier", "build_method", "compose", "load_method"]

# Imported on first use, so that `adbench --help` does not wait for torch.
_HOMES = {
    "GFSGD": "adbench.optim.gfsgd",
    "Classifier": "adbench.methods.classifier",
    "build_method": "adbench.assembly",
    "compose": "adbench.config",
    "load_method": "adbench.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'adbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
