"""The step that every source ends with: read what it found, and refuse or report what is unusable."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from adbench.data.classes import by_severity
from adbench.data.cohort import Cohort
from adbench.data.identity.converters import with_scans_in_order
from adbench.data.identity.ids import groups_listed, id_groups, missing_ids, with_linked
from adbench.data.io.cells import class_key, label_name, one_spelling
from adbench.data.io.files import FileTree
from adbench.data.io.parquet import PictureFiles
from adbench.data.omissions import LOW_QUALITY, UNIDENTIFIED, UNLABELLED, Omissions
from adbench.data.reading import PictureReader
from adbench.data.volumes.slicing import Slicing
from adbench.errors import InputError

Skip = Sequence[str] | str
COLUMNS = (
    "path label subject scan slice age sex site field_strength progression split size format digest"
    " quality group"
)


@dataclass
class CohortBuilder:
    """Collects a source's notes and omitted files, and builds its cohort."""

    tree: FileTree
    omissions: Omissions = field(default_factory=Omissions)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.files = PictureFiles(self.tree)

    @classmethod
    def at(cls, root: Path | None, what: str) -> CohortBuilder:
        if root is None:
            raise InputError(f"Give {what} as data.root.")
        return cls(FileTree(root))

    def leave_out(
        self, rows: pd.DataFrame, unwanted: pd.Series, kind: str, reason: str | pd.Series
    ) -> pd.DataFrame:
        return self.omissions.leave_out(rows, unwanted, kind, reason)

    def build(
        self, title: str, entries: pd.DataFrame, slicing: Slicing | None, skip: Skip, **facts: Any
    ) -> Cohort:
        """``entries`` has the manifest's columns, with a row for each image or volume.

        ``why`` may explain a missing label, ``rule`` how a subject was found, and ``tail`` is the
        path below any wrapper folders.
        """
        entries = entries.reset_index(drop=True).drop(columns="group", errors="ignore")
        why = entries.reindex(columns=["why"])["why"].astype(object).fillna("it has no label")
        entries = self.leave_out(entries, entries["label"].isna(), UNLABELLED, why)
        if "subject" in entries:
            ids = entries["subject"].astype(object)
            why = ids.map("its subject '{}' marks a missing value".format, na_action="ignore")
            why = why.astype(object).fillna("it has no subject")
            entries = self.leave_out(entries, missing_ids(entries), UNIDENTIFIED, why)
        reader = PictureReader(self.files, self.omissions, self.notes)
        rows, pictures = reader.read(entries, slicing or Slicing())
        rows["label"] = one_spelling(rows["label"].map(label_name), class_key)
        rows, facts["failed"] = self._passed_and_failed(rows)
        self.omissions.refuse_unless_skipped(skip)
        if rows.empty:
            self.omissions.refuse_unless_skipped([])
            raise InputError(
                " ".join(
                    [f"Nothing in {self.tree.root} is usable as {title}.", *self.omissions.notes()]
                )
            )
        if "subject" in rows:
            rows = self._with_people(rows, title)
            rows, facts["doubtful_converters"] = with_scans_in_order(rows, self.notes)
        manifest = rows.reindex(columns=COLUMNS.split()).dropna(axis="columns", how="all")
        if "split" in manifest:
            self.notes.append(
                "The data's own split is not used: its parts are pooled, and split anew."
            )
        cohort = Cohort(title, manifest, by_severity(manifest["label"]), pictures, **facts)
        notes = (*self.notes, *self.omissions.notes())
        return replace(cohort, notes=notes, omissions=self.omissions).with_manifest(manifest)

    def _passed_and_failed(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Failures are counted by class, since leaving out more of one would bias the result."""
        if "failure" not in rows or rows["failure"].isna().all():
            return rows, pd.DataFrame()
        scans = rows.dropna(subset="quality").drop_duplicates("volume")
        failed = scans["failure"].notna()
        self.leave_out(scans.assign(path=scans["volume"]), failed, LOW_QUALITY, scans["failure"])
        counts = failed.groupby(scans["label"]).agg(["sum", "size"]).itertuples()
        shares = ", ".join(f"{name}: {count:,} of {total:,}" for name, count, total in counts)
        self.notes.append(f"Scans that failed their quality check, by class: {shares}.")
        return rows[rows["failure"].isna()], scans[failed]

    def _with_people(self, rows: pd.DataFrame, title: str) -> pd.DataFrame:
        rows = rows.assign(subject=one_spelling(rows["subject"]))
        rule = rows["rule"].iloc[0] if "rule" in rows else f"their IDs in {title}"
        self.notes.append(f"{rows['subject'].nunique():,} subjects are told apart by {rule}.")
        groups = id_groups(rows["subject"])
        if linked := groups_listed(rows["subject"], groups):
            self.notes.append(
                f"These IDs could be one person, and are kept on one side of every split: {linked}."
            )
        return with_linked(rows, groups)
