"""What a reader needs in order to trust or repeat a run."""

import os
import platform
import shlex
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from adbench.data.cohort import Cohort, subject_labels
from adbench.store.versions import FIT_VERSION, fitting_code
from adbench.training.fit import Machine

_PACKAGES = (
    "adbench",
    "torch",
    "torchvision",
    "lightning",
    "timm",
    "hydra-core",
    "numpy",
    "scikit-learn",
    "pillow",
)


def provenance(
    identity: str, command: list[str], cohort: Cohort, machine: Machine
) -> dict[str, Any]:
    device = machine.device
    return {
        "identity": identity,
        "command": shlex.join(command),
        "working_directory": str(Path.cwd()),
        "fit_version": FIT_VERSION,
        "fitting_code": fitting_code(),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
        "hardware": {
            "platform": platform.platform(),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "cpu_instructions": torch.backends.cpu.get_cpu_capability(),
            "cpus": os.cpu_count(),
            "threads": torch.get_num_threads(),
        },
        "precision": machine.precision,
        "data": _describe(cohort),
    }


def _describe(cohort: Cohort) -> dict[str, Any]:
    def by_class(labels: Any) -> dict[str, int]:
        return {name: int((labels == name).sum()) for name in cohort.classes}

    return {
        "title": cohort.title,
        "fingerprint": cohort.fingerprint(),
        "synthetic": cohort.synthetic,
        "classes": list(cohort.classes),
        "images": by_class(cohort.manifest["label"]),
        "subjects": by_class(subject_labels(cohort.manifest)) if cohort.has_subjects else None,
        "subjects_recovered": cohort.has_subjects and cohort.slices_per_subject is not None,
        "notes": list(cohort.notes),
    }
