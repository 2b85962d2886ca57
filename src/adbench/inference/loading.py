"""A finished fold, back as a module that predicts."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from adbench.config.own_code import own_code
from adbench.config.own_network import held_code, require_held
from adbench.config.settings import Settings
from adbench.config.stored import require_harmless, trained_settings
from adbench.data.phantom import draw_phantom
from adbench.errors import InputError, listing
from adbench.methods.assembly import build_method
from adbench.methods.base import Method
from adbench.store.run_folder import RunFolder
from adbench.store.tensors import load_tensors
from adbench.training.scores import outputs

_ONLY_FOR_TRAINING = {"scheduler": None, "loss": None}


def load_method(run_dir: str | Path, fold: int = 0, trusted: bool = False) -> Method:
    """One fold's fitted method, on the CPU: from a batch of samples in [0, 1] to (N, classes) scores.

    A run's config names the classes to build. Only adbench's own parts and torch's layers and
    optimisers are built unless the run is ``trusted``, which a run of your own network has to be.
    """
    folder = RunFolder(Path(run_dir))
    return _fitted(unfitted_method(folder, fold, trusted), folder, fold)


def _fitted(method: Method, folder: RunFolder, fold: int) -> Method:
    method.load_state_dict(load_tensors(folder.weights(fold))[0])
    if stored := folder.fit(fold)["test_pattern_scores"]:
        now = pattern_scores(method, folder.fit(fold)["sample_shape"])
        if not np.allclose(now, stored, rtol=0, atol=1e-3 * max(np.abs(stored).max(), 1)):
            raise InputError(
                f"The network of {folder.path} no longer computes what it did when it was trained. "
                "A file or a library that its code uses has changed. Restore that, or train again."
            )
    return method.eval()


def phantom_batch(count: int, shape: list[int]) -> torch.Tensor:
    """The same invented samples on every call: (count, *shape), where a shape is (1, [D,] H, W)."""
    depth = shape[1] if len(shape) == 4 else 1
    slices = draw_phantom(np.random.default_rng(0), count * min(depth, 4), 0.5).pixels
    stacks = torch.from_numpy(slices).unflatten(0, (count, 1, -1)) / 255
    return nn.functional.interpolate(stacks, (depth, *shape[-2:]), mode="trilinear").view(
        -1, *shape
    )


def pattern_scores(method: Method, shape: list[int]) -> list[list[float]]:
    """Scores for fixed samples. They show a change in a user's code that no source file does."""
    with torch.random.fork_rng(devices=[]):  # some networks draw at random when they predict
        torch.default_generator.manual_seed(0)
        return outputs(method, [phantom_batch(2, shape)]).tolist()


def load_image_method(folder: RunFolder, fold: int, trusted: bool) -> Method:
    method = _fitted(unfitted_method(folder, fold, trusted, trainable=False), folder, fold)
    if method.needs:
        raise InputError(f"This run's method reads {' and '.join(method.needs)}, and no image.")
    return method


def chosen_folds(folder: RunFolder, fold: int | None) -> list[int]:
    folder.require_finished()
    return folder.metrics()["folds"] if fold is None else [fold]


def unfitted_method(folder: RunFolder, fold: int, trusted: bool, trainable: bool = True) -> Method:
    if not folder.fold_finished(fold):
        raise InputError(f"{folder.path} holds no finished fold {fold}.")
    tuned = trained_settings(folder).with_values(folder.fit(fold)["tuned"] | _ONLY_FOR_TRAINING)
    plain = _without_downloads(tuned.plain())
    if not trainable and plain["model"]["_target_"] == "adbench.Classifier":
        plain["model"]["_target_"] = "adbench.methods.network.Network"
        plain["model"].pop("optimizer", None)
    settings = Settings.checked(plain)
    built = [settings.model, settings.optimizer, settings.selector, settings.head]
    if not trusted:
        require_harmless(built)
    _require_same_code(folder, built)
    if code := held_code(settings.model):
        require_held(code)
    return build_method(settings, len(folder.provenance()["data"]["classes"]))


def _require_same_code(folder: RunFolder, sections: Any) -> None:
    """An installed package may be upgraded, as long as ``pattern_scores`` stay the same."""
    provenance, files = folder.provenance(), own_code(sections)
    covered = {"imported": files, "named": [file for file in files if file.named], "nothing": []}
    changed = [
        file.path
        for file in covered[provenance["code_covers"]]
        if not file.installed and file.digest not in provenance["code"]
    ]
    if changed:
        advice = "Restore the earlier version, or train again."
        if folder.code.is_dir():
            advice = f"To use the code that trained it, put {folder.code} first on PYTHONPATH."
        raise InputError(f"{listing(changed)} changed after {folder.path} was trained. {advice}")


def _without_downloads(node: Any) -> Any:
    """The run holds a fine-tuned network whole, so its starting weights are not needed."""
    if not isinstance(node, dict):
        return node
    return {
        key: False if key == "pretrained" else _without_downloads(value)
        for key, value in node.items()
    }
