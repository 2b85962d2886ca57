"""The real images of the Kaggle copy whose train folder is filled up with unmarked GAN images."""

from dataclasses import replace

import numpy as np
import pandas as pd

from adbench.data.dataset import Dataset
from adbench.data.duplicates import look_alikes
from adbench.data.neighbours import components
from adbench.data.omissions import UNUSED, Omissions
from adbench.data.subjects import WEAKEST_LINK, with_recovered_subjects
from adbench.errors import InputError


def only_real_images(dataset: Dataset, length: int) -> Dataset:
    """Keep the test folder, which is real, and the other slices of people whom nothing else resembles.

    A person's slices resemble each other. Where exactly ``length`` images do, none can be generated.
    """
    rows = dataset.manifest
    certain = rows.reindex(columns=["split"])["split"] == "test"
    if not certain.any():
        raise InputError(
            "This copy's train folder mixes real and generated images, and only its test folder tells "
            "them apart. Give the folder that holds both as data.root."
        )
    person = pd.Series(_same_brain(dataset), rows.index)
    size = rows["digest"].groupby(person).transform("nunique")
    # Fewer slices mean a person in pieces, who could end up on both sides.
    real = (certain & (size >= length)) | (
        certain.groupby(person).transform("any") & (size == length)
    )
    if not real.any():
        raise InputError(
            "No whole person could be found among this copy's images. Use another copy."
        )
    omitted = Omissions()
    omitted.add(UNUSED, rows["path"][~real], "images that may be generated")
    dataset = replace(
        dataset,
        notes=(*dataset.notes, *omitted.notes()),
        omissions=Omissions(dataset.omissions.entries + omitted.entries),
    ).with_manifest(rows[real])
    if (recovered := with_recovered_subjects(dataset)).has_subjects:
        return recovered
    names = pd.factorize(rows["digest"].groupby(person).transform("min")[real], sort=True)[0]
    return dataset.with_manifest(rows[real].assign(subject=[f"s{n:03d}" for n in names])).with_note(
        f"Subjects were recovered from the pixels: {names.max() + 1:,} groups, each of one or more "
        "whole people."
    )


def _same_brain(dataset: Dataset) -> np.ndarray:
    """Join look-alikes of one class, in rounds, since many copies of a slice can hide its neighbours."""
    labels, links = dataset.manifest["label"].to_numpy(), np.empty((0, 2), int)
    while True:
        group = components(links, len(labels))
        pairs = look_alikes(
            replace(dataset, manifest=dataset.manifest.assign(group=group)), "group"
        )
        found = pairs[pairs["likeness"] >= WEAKEST_LINK][["one", "other"]].to_numpy()
        found = found[labels[found[:, 0]] == labels[found[:, 1]]]
        if not len(found):
            return group
        links = np.concatenate([links, found])
