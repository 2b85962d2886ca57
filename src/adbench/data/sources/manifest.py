"""A user's own table, with a row for each image or volume."""

import posixpath
from pathlib import Path

import pandas as pd

from adbench.data.cells import (
    ABOUT_A_SCAN,
    about_scans,
    dates,
    is_absent,
    label_name,
    number,
    parsed,
    visit_order,
)
from adbench.data.dataset import Dataset
from adbench.data.files import FileTree
from adbench.data.omissions import MISSING, UNUSED
from adbench.data.sources.class_folders import split_named
from adbench.data.sources.collect import Download, Skip
from adbench.data.sources.folder import with_stated_subjects
from adbench.data.tables import Columns, read_table
from adbench.data.volumes.slicing import Slicing
from adbench.errors import InputError, listing

COLUMNS = Columns(
    {
        "path": "path filepath imagepath file filename image",
        "label": "label diagnosis class dx",
        "subject": "subject subjectid participantid participant patientid patient ptid",
        "scan": "scan visit session sessionid",
        "date": "date scandate examdate",
        "slice": "slice",
        "split": "split",
        **ABOUT_A_SCAN,
    },
    needed=["path", "label"],
)


def read_manifest(
    root: Path | None,
    subject_pattern: str | None = None,
    one_image_each: bool = False,
    date_order: str | None = None,
    slicing: Slicing | None = None,
    skip: Skip = (),
) -> Dataset:
    if root is None or not root.is_file():
        raise InputError(
            "Give a CSV, TSV or xlsx file with the columns path, label and subject as data.root"
            + (f": {root} is no file." if root else ".")
        )
    download = Download(FileTree(root.parent))
    table = read_table(download.tree, root.name, COLUMNS)
    for line in table.index[table["path"] == ""]:
        download.omissions.add(MISSING, [f"line {line}"], "it names no file")
    table = table[table["path"] != ""]
    entries = about_scans(table).assign(
        path=[posixpath.normpath(path.replace("\\", "/")) for path in table["path"]],
        label=parsed(table, "label", label_name, "a label").mask(table["label"] == "-1", "-1"),
        slice=parsed(table, "slice", number, "a number").astype(float),
        split=parsed(table, "split", lambda text: split_named(text) or text.lower(), "a split"),
        scan=_scan_order(table, date_order),
    )
    # An ID is any text, even NA, and only an empty cell lacks one.
    subjects = table.get("subject", pd.Series("", table.index))
    entries = entries.drop(columns=["subject", "date"], errors="ignore")
    if (subjects != "").any():
        if subject_pattern or one_image_each:
            raise InputError(
                f"{root.name} names its subjects, so leave data.subject_pattern and data.one_image_each out."
            )
        entries["subject"] = subjects.where(subjects != "")
    entries = download.leave_out(entries, entries.duplicated(), UNUSED, "rows that repeat another")
    if (twice := entries["path"][entries["path"].duplicated()]).size:
        raise InputError(
            f"{root.name} lists these files more than once, with different values: {listing(twice)}."
        )
    entries = with_stated_subjects(entries, subject_pattern, one_image_each)
    return download.dataset(
        root.name, entries, slicing, skip, subject_problem="the table names no subjects"
    )


def _scan_order(table: pd.DataFrame, date_order: str | None) -> pd.Series:
    for column in ("date", "scan"):
        stated = table[~table[column].map(is_absent).astype(bool)] if column in table else table[:0]
        if stated.empty:
            continue
        if (
            column == "date"
            or stated[column].str.match(r"\d{1,4}[/.-]\w+[/.-]\d+|.*\d{4}$(?<=[ ,]\d{4})").all()
        ):
            order = dates(table, column, date_order).dt.strftime("%Y-%m-%d")
        else:
            order = parsed(table, column, visit_order, "a visit")
        return order.fillna("unknown")
    return pd.Series(None, table.index, object)
