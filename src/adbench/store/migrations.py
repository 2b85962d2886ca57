"""The one place that knows earlier run formats. Everything else sees a run as of today's format.

Each function upgrades one file's content as it is read, and leaves today's content as it is. The
stored files are never rewritten for it.
"""

from typing import Any

Content = dict[str, Any]

#: Modules that format 1 names in its ``_target_``s, and where they are now.
_MOVED = {
    "adbench.data.augment": "adbench.data.batches.augment",
    "adbench.data.protocols": "adbench.data.splitting.protocols",
}
_UNCHOSEN = dict.fromkeys(("external", "xai", "scheduler", "pooling"), "none") | {"loss": "default"}
_UNALIGNED = {"preprocess": "none", "region": "whole"}
#: How volumes were sliced before any of it was a setting, and 16-bit slices scaled until 0.3.1.
_FIRST_SLICING = {
    "_target_": "adbench.data.volumes.slicing.Slicing",
    "plane": "axial",
    "count": 32,
    "centre": 0,
    "span": 0.4,
    "voxel_mm": 1,
    "template": None,
    "mask_brain": False,
    "allow_partial": True,
    "scaling": "bit_depth",
}
_PLAIN_SPEED = {"folds_at_once": 1, "cuda_graph": False, "compile": False}


def upgrade_config(config: Content) -> Content:
    config = _with_moved_targets(config)
    if config["job"] != "train":
        return config
    config = {"covariates": [], "prevalence": 0.1} | config
    config["speed"] = _PLAIN_SPEED | config.get("speed", {})
    if config["protocol"]["name"] != "paper":
        config["protocol"].setdefault("train_share", 1)
    config = dict.fromkeys(("external", "logger", "fold", "scheduler", "loss", "pooling")) | config
    config["choices"] = _UNCHOSEN | _UNALIGNED | config["choices"]
    config["slicing"] = _FIRST_SLICING | _UNALIGNED | config.get("slicing", {})
    config["xai"] = {"_target_": "adbench.explain.effort.Explaining"} | config.get("xai", {})
    if config.get("model", {}).get("_target_") == "adbench.methods.reference.Reference":
        config["model"].setdefault("input", "scan")
    for source in (config["data"], config["external"] or {}):
        if "slicing" in source:
            source["slicing"] = config["slicing"]
    return config


def _with_moved_targets(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    node = {key: _with_moved_targets(value) for key, value in node.items()}
    module, _, name = str(node.get("_target_")).rpartition(".")
    return node | {"_target_": f"{_MOVED[module]}.{name}"} if module in _MOVED else node


def upgrade_provenance(provenance: Content) -> Content:
    """Until 0.3.1, ``code`` covered only the files that a config names, and 0.1 had none."""
    earlier: Content = {
        "fit_version": 1,
        "fitting_code": None,
        "working_directory": ".",
        "code": [],
        "code_covers": "named" if "code" in provenance else "nothing",
    }
    if "data" in provenance:  # only a note said so
        recovered = any("were recovered" in note for note in provenance["data"]["notes"])
        provenance["data"].setdefault("subjects_recovered", recovered)
    return earlier | provenance


def upgrade_metrics(metrics: Content) -> Content:
    return {"scoring": 1} | metrics


def upgrade_fit(fit: Content) -> Content:
    return {"procedure": "", "threads": None, "test_pattern_scores": None} | fit


def upgrade_explanations(explanations: Content) -> Content:
    cases = [
        {"predicted" if key == "called" else key: value for key, value in case.items()}
        for case in explanations["cases"]
    ]
    return {"settings": None, "drawing": "slice"} | explanations | {"cases": cases}
