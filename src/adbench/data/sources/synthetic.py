"""Phantom brains, made in memory from a seed."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image

from adbench.data.classes import CDR_CLASSES
from adbench.data.dataset import Dataset
from adbench.data.phantom import draw_phantom
from adbench.errors import InputError, require_whole


def read_synthetic(subjects: Sequence[int], slices: int, seed: int, root: object = None) -> Dataset:
    """``subjects`` counts the people of each class, from healthy to moderate."""
    if root is not None:
        raise InputError(
            "data.root was given, but the data source is still the synthetic default. "
            "Name the source too, as in data=kaggle."
        )
    if not isinstance(subjects, Sequence) or len(subjects) != len(CDR_CLASSES):
        raise InputError("data.subjects must count the people of four classes, as in [24,16,12,8].")
    require_whole("data.slices", slices, 1)
    require_whole("data.seed", seed, 0)
    pictures, rows = {}, []
    for stage, (label, count) in enumerate(zip(CDR_CLASSES, subjects, strict=True)):
        require_whole("Each of data.subjects", count, 0)
        for number in range(count):
            phantom = draw_phantom(np.random.default_rng([seed, stage, number]), slices, stage / 3)
            subject = f"phantom-{stage}{number:03d}"
            for index, picture in enumerate(phantom.pixels):
                path = f"synthetic/{subject}#{index:03d}"
                pictures[path] = picture
                rows.append((path, label, subject, index, hashlib.sha256(picture).hexdigest()))
    return Dataset(
        title="synthetic phantoms",
        manifest=pd.DataFrame(rows, columns=["path", "label", "subject", "slice", "digest"]),
        classes=tuple(label for label, count in zip(CDR_CLASSES, subjects, strict=True) if count),
        read=lambda path: Image.fromarray(pictures[path]),
        synthetic=True,
    )
