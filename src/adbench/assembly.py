"""From the settings model, optimizer, selector and head to one method."""

import hashlib
import inspect
from pathlib import Path
from typing import Any

from hydra.utils import get_object

from adbench.config import Config, build, entries
from adbench.errors import InputError
from adbench.methods.base import Method
from adbench.methods.classifier import Classifier
from adbench.methods.pipeline import LearntFeatures, Pipeline
from adbench.stages.extractors import FixedFeatures
from adbench.storage import fingerprint

# These keys describe a section to other settings, and are no arguments of its class.
_DESCRIPTIVE = ("name", "schedule")


def build_method(config: Config, num_classes: int) -> Method:
    """An unfitted method. For a network without a head, it is a LightningModule."""
    model = _build_part(config, "model", num_classes=num_classes)
    if config["head"] is None:
        if isinstance(model, FixedFeatures) or config["selector"] is not None:
            raise InputError(
                "Features and a selector need a classifier after them, such as head=swnn."
            )
        if not isinstance(model, Method):
            raise InputError(
                f"model._target_ must be an adbench method, not {type(model).__name__}. "
                "For a network, name adbench.Classifier there and the network in model.net._target_."
            )
        return model
    if not isinstance(model, Classifier | FixedFeatures):
        raise InputError(
            f"head={config['choices']['head']} needs features, and {config['choices']['model']} makes none."
        )
    return Pipeline(
        features=LearntFeatures(model) if isinstance(model, Classifier) else model,
        features_key=fingerprint(config["model"], own_code(config)),
        selector=build(config, "selector"),
        make_head=lambda width: _build_part(
            config, "head", num_classes=num_classes, in_features=width
        ),
    )


def _build_part(config: Config, key: str, **facts: int) -> Any:
    section = {name: value for name, value in config[key].items() if name not in _DESCRIPTIVE}
    part = build({key: section}, key, **facts)
    if isinstance(part, Classifier):
        part.make_optimizer = build(config, "optimizer")
    return part


def own_code(config: Config) -> list[str]:
    """Digests of the user's files that the settings name, so that an edit makes a new run."""
    targets = [str(value) for key, value in entries(config | {"logger": None}) if key == "_target_"]
    try:
        files = [
            inspect.getfile(get_object(name))
            for name in targets
            if not name.startswith(("adbench.", "torch."))
        ]
    except ImportError as error:
        raise InputError(f"{error} Is its folder on PYTHONPATH?") from error
    return [
        hashlib.sha256(Path(file).read_bytes()).hexdigest()
        for file in files
        if Path(file).is_file()
    ]
