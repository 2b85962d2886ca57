"""The step that every source ends with: read what it found, and refuse or report what is unusable."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from adbench.data.cache import Pictures
from adbench.data.cells import class_key, label_name, one_spelling
from adbench.data.classes import by_severity
from adbench.data.dataset import Dataset
from adbench.data.files import FileTree
from adbench.data.images import decode_grey, is_image
from adbench.data.omissions import MISSING, UNIDENTIFIED, UNLABELLED, UNREADABLE, UNUSED, Omissions
from adbench.data.parquet import PARQUET_ROW, PictureFiles
from adbench.data.volumes.scans import Scans
from adbench.data.volumes.slicing import Slicing
from adbench.errors import InputError

Skip = Sequence[str] | str
_COLUMNS = (
    "path label subject scan slice age sex site field_strength progression split size format digest"
)


@dataclass
class Download:
    """What a source has found out so far."""

    tree: FileTree
    omissions: Omissions = field(default_factory=Omissions)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.files = PictureFiles(self.tree)

    @classmethod
    def at(cls, root: Path | None, what: str) -> "Download":
        if root is None:
            raise InputError(f"Give {what} as data.root.")
        return cls(FileTree(root))

    def leave_out(
        self, rows: pd.DataFrame, unwanted: pd.Series, kind: str, reason: str | pd.Series
    ) -> pd.DataFrame:
        reasons = pd.Series(reason, rows.index)[unwanted]
        for text, paths in rows["path"][unwanted].groupby(reasons):
            self.omissions.add(kind, paths, text)
        return rows[~unwanted]

    def dataset(
        self, title: str, entries: pd.DataFrame, slicing: Slicing | None, skip: Skip, **facts: Any
    ) -> Dataset:
        """``entries`` has the manifest's columns, with a row for each image or volume.

        ``why`` may explain a missing label, and ``tail`` is the path below any wrapper folders.
        """
        entries = entries.reset_index(drop=True)
        why = entries.reindex(columns=["why"])["why"].astype(object).fillna("it has no label")
        entries = self.leave_out(entries, entries["label"].isna(), UNLABELLED, why)
        if "subject" in entries:
            entries = self.leave_out(
                entries, entries["subject"].isna(), UNIDENTIFIED, "it has no subject"
            )
        rows, pictures = self.read(entries, slicing or Slicing())
        self.omissions.refuse_unless_skipped(skip)
        if rows.empty:
            self.omissions.refuse_unless_skipped([])
            raise InputError(
                " ".join(
                    [f"Nothing in {self.tree.root} is usable as {title}.", *self.omissions.notes()]
                )
            )
        rows["label"] = one_spelling(rows["label"].map(label_name), class_key)
        if "subject" in rows:
            rows["subject"] = one_spelling(rows["subject"])
            rows = self._with_a_scan_for_each_label(rows)
        manifest = rows.reindex(columns=_COLUMNS.split()).dropna(axis="columns", how="all")
        if "split" in manifest:
            self.notes.append(
                "The data's own split is not used: its parts are pooled, and split anew."
            )
        dataset = Dataset(title, manifest, by_severity(manifest["label"]), pictures, **facts)
        notes = (*self.notes, *self.omissions.notes())
        return replace(dataset, notes=notes, omissions=self.omissions).with_manifest(manifest)

    def read(self, entries: pd.DataFrame, slicing: Slicing) -> tuple[pd.DataFrame, Pictures]:
        """A row for each readable image and each slice of a volume."""
        flat = (
            entries["path"]
            .map(lambda path: is_image(path) or bool(PARQUET_ROW.fullmatch(path)))
            .astype(bool)
        )
        scans = Scans(self.tree, slicing)
        slices = self._slices(entries[~flat], scans)
        images = self._with_digests(entries[flat])
        rows = pd.concat(
            [each for each in (images, slices) if len(each)] or [images], ignore_index=True
        )
        if "tail" in rows:
            rows = rows.sort_values("path", key=lambda paths: paths.str.len(), kind="stable")
            twice = rows.duplicated(["tail", "digest", *rows.columns.intersection(["slice"])])
            rows = self.leave_out(rows, twice, UNUSED, "a second copy of the same files")
        sliced = set(slices["path"])

        def read(path: str) -> Image.Image:
            return scans.picture(path) if path in sliced else decode_grey(self.files.read(path))

        pictures = Pictures(rows, read)
        if rows.empty:
            return rows, pictures
        survey = pictures.survey().loc[rows["digest"]].set_axis(rows.index)
        rows = rows.combine_first(survey[["size", "format"]])
        return self.leave_out(
            rows, survey["problem"] != "", UNREADABLE, survey["problem"]
        ).copy(), pictures

    def _with_digests(self, images: pd.DataFrame) -> pd.DataFrame:
        digests = {}
        for path in images["path"]:
            try:
                digests[path] = hashlib.sha256(self.files.read(path)).hexdigest()
            except (FileNotFoundError, NotADirectoryError):
                self.omissions.add(MISSING, [path], "there is no such file")
            except OSError as error:
                self.omissions.add(UNREADABLE, [path], error.strerror or str(error))
        return images[images["path"].isin(digests)].assign(
            digest=images["path"].map(digests).dropna()
        )

    def _slices(self, volumes: pd.DataFrame, scans: Scans) -> pd.DataFrame:
        absent = volumes["path"].map(lambda path: not scans.exists(path)).astype(bool)
        volumes = self.leave_out(volumes, absent, MISSING, "there is no such file")
        slices, problems, notes = scans.slice_all(volumes["path"].tolist())
        self.notes += notes
        for path, problem in problems.items():
            self.omissions.add(UNREADABLE, [path], problem)
        stated = volumes.set_index("path").reindex(slices["volume"]).reset_index(drop=True)
        # A scanner's own field strength is surer than a table's.
        rows = slices.combine_first(stated)
        return rows.assign(
            path=[
                f"{path}#{index:03d}"
                for path, index in zip(slices["volume"], slices["slice"], strict=True)
            ]
        )

    def _with_a_scan_for_each_label(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Where visits are not named, a person in two classes is taken to have got worse between scans."""
        if "scan" in rows and rows["scan"].notna().any():
            return rows
        changing = (rows.groupby("subject")["label"].nunique() > 1).sum()
        volumes = rows.reindex(columns=["volume"])["volume"].astype(object).fillna("")
        if not changing and (volumes.groupby(rows["subject"]).nunique() == 1).all():
            return rows
        if changing:
            self.notes.append(
                f"{changing:,} people are in more than one class. Their mildest counts as their first scan."
            )
        rank = {name: f"{rank:03d}" for rank, name in enumerate(by_severity(rows["label"]))}
        return rows.assign(scan=(rows["label"].map(rank) + " " + volumes).str.strip())
