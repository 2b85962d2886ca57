"""The cohort that every source returns: a manifest, and each row's picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from adbench.data.omissions import Omissions
from adbench.data.pictures import Pictures, Pixels
from adbench.data.stacks import Alignment, Shape, scan_columns
from adbench.store.files import fingerprint


@dataclass(frozen=True)
class Cohort:
    """The manifest has a row for each image. docs/run-format.md lists its columns.

    It always has ``path``, ``label`` and ``digest``, which changes whenever the picture does.
    ``scan`` is text that sorts a person's scans by time.
    """

    title: str
    manifest: pd.DataFrame
    classes: tuple[str, ...]
    pictures: Pictures
    synthetic: bool = False
    study: str | None = None  # cohorts of one study show the same people
    slices_per_subject: int | None = None  # set by a source whose subjects must come from pixels
    subject_problem: str = "the data names no subjects"
    #: Subjects in several classes whom the data does not show to be converters with a known first scan.
    doubtful_converters: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    planted: Mapping[str, np.ndarray] = field(default_factory=dict)  # a phantom's atrophy, by path
    omissions: Omissions = field(default_factory=Omissions)
    #: A row for each scan that was left out because it failed its quality check.
    failed: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def has_subjects(self) -> bool:
        return "subject" in self.manifest

    def pixels(self, size: int) -> Pixels:
        """Each row's picture, as (pictures, size, size) bytes."""
        return self.pictures.pixels(self.manifest["digest"], size)

    def volumes(self, shape: Shape) -> Pixels:
        """Each row's whole scan at a shape of (depth, height, width)."""
        return self.pictures.volumes(self.manifest, shape)

    def alignments(self) -> dict[str, Alignment]:
        """By their paths, the manifest's aligned scans and those that failed their check."""
        used = set(stored_in(self.manifest))
        return {
            path: each
            for path, each in self.pictures.alignments.items()
            if path in used or each.reason
        }

    def with_manifest(self, manifest: pd.DataFrame) -> Cohort:
        return replace(self, manifest=manifest.sort_values("path", ignore_index=True))

    def with_note(self, note: str) -> Cohort:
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


def scan_numbers(rows: pd.DataFrame) -> np.ndarray:
    """Each row's scan, counted from 0. Where subjects are unknown, every row is a scan of its own."""
    if "subject" not in rows:
        return np.arange(len(rows))
    return rows.groupby(scan_columns(rows), dropna=False).ngroup().to_numpy(copy=True)


def subject_labels(rows: pd.DataFrame, unit: str = "subject") -> pd.Series:
    """Each subject's diagnosis at their first scan, sorted by subject."""
    return rows[in_first_scan(rows)].groupby(unit)["label"].first()


def conflicting_scans(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of scans that have more than one label."""
    return rows[rows.groupby(scan_columns(rows))["label"].transform("nunique") > 1]


def person_column(rows: pd.DataFrame) -> str:
    """The column whose values a split keeps whole. ``group`` joins subjects that could be one person."""
    return next(name for name in ("group", "subject", "row") if name in rows)


def stored_in(rows: pd.DataFrame) -> pd.Series:
    """Each row's path, or for a slice that of its volume. A parquet row is a picture of its own."""
    return rows["path"].str.replace(r"(?<!\.parquet)#\d+$", "", regex=True)
