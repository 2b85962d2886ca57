"""One data set for training joined with another for testing."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from PIL import Image

from adbench.data.cache import Pictures
from adbench.data.classes import class_named
from adbench.data.dataset import Dataset
from adbench.data.omissions import UNUSED, Omissions
from adbench.errors import InputError, listing

PREFIX = "external/"
_STUDY_ID = re.compile(
    r"(?:sub-)?(?:adni)?\d{3}_?s_?(\d{4,5})|(?:sub-)?(aibl|oas)(?:is)?(?:1_?|-)?(\d+)"
)


def is_external(rows: pd.DataFrame) -> pd.Series:
    return rows["cohort"] == "external"


def with_external(own: Dataset, other: Dataset, classes: Mapping[object, object] | None) -> Dataset:
    """``classes`` maps each class of the other data to one of ours, or to None to leave it out."""
    _refuse_shared_people(own, other)
    names = _class_names(own, other, classes)
    labels = other.manifest["label"].map(names)
    omissions = Omissions(
        [*own.omissions.entries, *((k, PREFIX + p, r) for k, p, r in other.omissions.entries)]
    )
    omissions.add(
        UNUSED, PREFIX + other.manifest["path"][labels.isna()], "external.classes maps it to null"
    )
    tested = other.manifest.assign(label=labels, cohort="external")[labels.notna()]
    tested = tested.assign(path=PREFIX + tested["path"], subject=PREFIX + tested["subject"])
    if tested.empty:
        raise InputError("external.classes leaves nobody to test.")
    if tested["path"].isin(own.manifest["path"]).any():
        raise InputError(f"The training data has files under {PREFIX} too. Rename that folder.")
    manifest = pd.concat([own.manifest.assign(cohort="own"), tested], ignore_index=True)
    if "scan" in manifest:
        manifest["scan"] = manifest["scan"].fillna("0")
    theirs = set(tested["path"])

    def read(path: str) -> Image.Image:
        return (
            other.pictures.read(path.removeprefix(PREFIX))
            if path in theirs
            else own.pictures.read(path)
        )

    mapping = listing(f"{name} as {ours or 'left out'}" for name, ours in names.items())
    return replace(
        own,
        title=f"{own.title}, tested on {other.title}",
        pictures=Pictures(manifest, read),
        synthetic=own.synthetic or other.synthetic,
        notes=(
            *own.notes,
            *(f"External data: {note}" for note in other.notes),
            f"External classes: {mapping}.",
        ),
        omissions=omissions,
    ).with_manifest(manifest)


def _class_names(
    own: Dataset, other: Dataset, classes: Mapping[object, object] | None
) -> dict[str, str | None]:
    if classes is None and set(other.classes) <= set(own.classes):
        return {name: name for name in other.classes}
    names: dict[str, str | None] = {}
    for theirs, ours in classes.items() if isinstance(classes, Mapping) else ():
        target = None if ours is None else class_named(ours, own.classes)[0]
        names |= dict.fromkeys(class_named(theirs, other.classes), target)
    if unmapped := [name for name in other.classes if name not in names]:
        example = ",".join(f"{name}:CLASS" for name in other.classes)
        raise InputError(
            f"Say what the external {listing(unmapped)} should count as, with "
            f"external.classes='{{{example}}}'. "
            f"Each CLASS is one of {listing(own.classes)}, or null to leave those people out."
        )
    return names


def _refuse_shared_people(own: Dataset, other: Dataset) -> None:
    if own.cohort and own.cohort == other.cohort and not (_study_ids(own) and _study_ids(other)):
        raise InputError(
            f"{own.title} and {other.title} both show people from {own.cohort}, and their IDs cannot be "
            "matched, so one is no external test for the other."
        )
    ours, theirs = (_study_ids(each) for each in (own, other))
    shared = [theirs[key] for key in theirs if key in ours]
    if own.slices_per_subject is None and other.slices_per_subject is None:
        subjects = other.manifest["subject"].drop_duplicates()
        shared += subjects[
            subjects.str.casefold().isin(own.manifest["subject"].str.casefold())
        ].tolist()
    if shared:
        raise InputError(
            f"These subjects are in both data sets: {listing(sorted(set(shared)))}. Remove them from one, "
            "or rename them if they are different people."
        )


def _study_ids(dataset: Dataset) -> dict[tuple[str, int], str]:
    """IDs that mean the same person in every layout, such as 999_S_9001 and sub-ADNI999S9001."""
    found = (
        (_STUDY_ID.fullmatch(name.lower()), name) for name in dataset.manifest["subject"].unique()
    )
    return {(match[2] or "adni", int(match[1] or match[3])): name for match, name in found if match}
