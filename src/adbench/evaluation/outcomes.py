"""A run's predictions as arrays, by image and by subject."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from adbench.data.dataset import in_first_scan
from adbench.run_folder import probability_columns


@dataclass(frozen=True)
class Outcomes:
    """``table`` has each row's ``fold`` and ``person``, and ``age`` and ``sex`` where they are known."""

    table: pd.DataFrame
    labels: np.ndarray
    chances: np.ndarray
    natural: np.ndarray  # the chances at the training rows' real class shares

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Any) -> "Outcomes":
        chosen = np.asarray(chosen)
        return Outcomes(
            self.table[chosen], self.labels[chosen], self.chances[chosen], self.natural[chosen]
        )

    @property
    def person(self) -> np.ndarray:
        return pd.factorize(self.table["person"], sort=True)[0]


def originals_of(paths: pd.Series, manifest: pd.DataFrame) -> pd.Series:
    """The manifest path that each row shows or was copied from."""
    is_original = pd.Index(manifest["path"]).get_indexer(paths) >= 0
    return paths if is_original.all() else paths.where(is_original, paths.str.rpartition("#")[0])


def outcomes_by_level(
    predictions: pd.DataFrame,
    manifest: pd.DataFrame,
    classes: list[str],
    tilts: dict[int, list[float] | None],
) -> dict[str, Outcomes]:
    """``image``, and ``subject`` where subjects are known. ``tilts`` has each fold's class weights."""
    originals = originals_of(predictions["path"], manifest)
    rows = pd.Index(manifest["path"]).get_indexer(originals)
    known = manifest.iloc[rows].reset_index(drop=True)
    table = known[known.columns.intersection(["age", "sex"])].assign(
        fold=predictions["fold"], person=known.get("subject", originals)
    )
    chances = predictions[probability_columns(classes)].to_numpy()
    # Balanced training predicts for a world of equal classes. Calibration needs the real one.
    natural = chances.copy()
    for fold, weights in tilts.items():
        natural[table["fold"] == fold] /= weights or 1
    natural /= natural.sum(axis=1, keepdims=True)
    images = Outcomes(table, pd.Index(classes).get_indexer(predictions["label"]), chances, natural)
    if "subject" not in manifest or not len(
        first := images[in_first_scan(manifest).to_numpy()[rows]]
    ):
        return {"image": images}
    person = first.person
    leading = np.unique(person, return_index=True)[1]
    averages = [
        pd.DataFrame(each).groupby(person).mean().to_numpy()
        for each in (first.chances, first.natural)
    ]
    return {
        "image": images,
        "subject": Outcomes(first.table.iloc[leading], first.labels[leading], *averages),
    }
