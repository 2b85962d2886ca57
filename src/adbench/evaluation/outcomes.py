"""A run's predictions as arrays, by image and by subject."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adbench.data.cohort import in_first_scan
from adbench.store.run_folder import probability_columns


@dataclass(frozen=True)
class Outcomes:
    """``table`` has each row's ``fold``, ``person`` and ``path``, and any ``age``, ``sex`` and ``site``.

    A person is one independent observation, so subjects who were joined as copies are one person.
    """

    table: pd.DataFrame
    labels: np.ndarray
    probabilities: np.ndarray
    prior_corrected: np.ndarray  # the probabilities at the training rows' real class shares
    by_model: Outcomes | None = None  # where rows average several folds: a row for each fold

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Any) -> Outcomes:
        chosen = np.asarray(chosen)
        table, parts = self.table[chosen], self.by_model
        return Outcomes(
            table,
            self.labels[chosen],
            self.probabilities[chosen],
            self.prior_corrected[chosen],
            None if parts is None else parts[parts.table["subject"].isin(table["subject"])],
        )

    @cached_property
    def person(self) -> np.ndarray:
        """Each row's person, counted from 0 in the order of their names."""
        return pd.factorize(self.table["person"], sort=True)[0]

    @cached_property
    def people(self) -> np.ndarray:
        """The number of people in each class."""
        has_class = np.zeros((self.person.max() + 1, self.probabilities.shape[1]), bool)
        has_class[self.person, self.labels] = True
        return has_class.sum(axis=0)

    @property
    def comparable(self) -> Outcomes:
        """Rows that were each scored by one fitted model."""
        return self if self.by_model is None else self.by_model

    @cached_property
    def folds(self) -> list[np.ndarray]:
        """The positions in ``comparable`` of each fold's rows."""
        fold = self.comparable.table["fold"].to_numpy()
        return [np.flatnonzero(fold == each) for each in np.unique(fold)]


def originals_of(paths: pd.Series, manifest: pd.DataFrame) -> pd.Series:
    """The manifest path that each row shows or was copied from."""
    is_original = pd.Index(manifest["path"]).get_indexer(paths) >= 0
    return paths if is_original.all() else paths.where(is_original, paths.str.rpartition("#")[0])


def outcomes_by_level(
    predictions: pd.DataFrame,
    manifest: pd.DataFrame,
    classes: list[str],
    class_weights: dict[int, list[float] | None],
) -> dict[str, Outcomes]:
    """``image``, and ``subject`` where subjects are known. ``class_weights`` has each fold's."""
    originals = originals_of(predictions["path"], manifest)
    rows = pd.Index(manifest["path"]).get_indexer(originals)
    if "group" in manifest:  # named after a member, so that all runs call a person the same
        manifest = manifest.assign(group=manifest.groupby("group")["subject"].transform("min"))
    known = manifest.iloc[rows].reset_index(drop=True)
    table = known[known.columns.intersection(["path", "subject", "age", "sex", "site"])].assign(
        fold=predictions["fold"], person=known.get("group", known.get("subject", originals))
    )
    probabilities = predictions[probability_columns(classes)].to_numpy(float)
    # Balanced training predicts for a world of equal classes. Calibration needs the real one.
    corrected = probabilities.copy()
    for fold, weights in class_weights.items():
        corrected[table["fold"] == fold] /= weights or 1
    corrected /= corrected.sum(axis=1, keepdims=True)
    labels = pd.Index(classes).get_indexer(predictions["label"])
    images = Outcomes(table, labels, probabilities, corrected)
    if "subject" not in manifest or not len(
        first := images[in_first_scan(manifest).to_numpy()[rows]]
    ):
        return {"image": images}
    subjects, by_model = _averaged(first, ["subject"]), _averaged(first, ["subject", "fold"])
    if len(by_model) > len(subjects):  # a split by image spreads a subject over the folds
        subjects = replace(subjects, by_model=by_model)
    return {"image": images, "subject": subjects}


def _averaged(images: Outcomes, keys: list[str]) -> Outcomes:
    number = images.table.groupby(keys).ngroup().to_numpy()
    leading = np.unique(number, return_index=True)[1]

    def mean(values: np.ndarray) -> np.ndarray:
        groups = pd.DataFrame(values).groupby(number)
        # Rounding must not rank people whose images all got the same probabilities.
        return np.clip(*(groups.agg(how).to_numpy() for how in ("mean", "min", "max")))

    return Outcomes(
        images.table.iloc[leading],
        images.labels[leading],
        mean(images.probabilities),
        mean(images.prior_corrected),
    )
