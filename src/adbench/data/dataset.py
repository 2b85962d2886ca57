"""What every source returns: a manifest, and a way to read each row's picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd
from PIL import Image

from adbench.storage import fingerprint


@dataclass(frozen=True)
class Dataset:
    """The manifest has a row for each image.

    Its columns are ``path``, ``label``, ``digest`` (which changes whenever the picture does) and,
    where known, ``subject``, ``scan`` (text that sorts a person's scans by time) and ``slice``.
    """

    title: str
    manifest: pd.DataFrame
    classes: tuple[str, ...]
    read: Callable[[str], Image.Image]
    synthetic: bool = False
    slices_per_subject: int | None = None  # set by a source whose subjects must come from pixels
    subject_problem: str = "the data names no subjects"
    notes: tuple[str, ...] = ()

    @property
    def has_subjects(self) -> bool:
        return "subject" in self.manifest

    def with_manifest(self, manifest: pd.DataFrame) -> "Dataset":
        return replace(self, manifest=manifest.sort_values("path", ignore_index=True))

    def with_note(self, note: str) -> "Dataset":
        return replace(self, notes=(*self.notes, note))

    def fingerprint(self) -> str:
        return fingerprint(
            self.manifest.sort_values("path").to_csv(index=False, lineterminator="\n")
        )


def in_first_scan(rows: pd.DataFrame) -> pd.Series:
    """Which rows belong to their subject's first scan."""
    if "scan" not in rows:
        return pd.Series(True, index=rows.index)
    order = pd.Series(pd.factorize(rows["scan"], sort=True)[0], index=rows.index)
    return order == order.groupby(rows["subject"]).transform("min")


def subject_labels(rows: pd.DataFrame) -> pd.Series:
    """Each subject's diagnosis at their first scan, sorted by subject."""
    return rows[in_first_scan(rows)].groupby("subject")["label"].first()
