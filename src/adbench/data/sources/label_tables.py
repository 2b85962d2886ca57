"""Finding the tables that come with a download."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from adbench.data.files import ARCHIVE, FileTree
from adbench.data.sources.collect import Download
from adbench.data.tables import Columns, OtherTableError, is_table, read_table
from adbench.errors import InputError, listing


def given_tables(given: Path | None) -> list[tuple[FileTree, str]]:
    """``data.table`` names one table, or a folder or zip of them."""
    if given is None:
        return []
    if not given.exists():
        raise InputError(f"data.table names {given}, which does not exist.")
    if given.is_file() and not ARCHIVE.search(given.name):
        return [(FileTree(given.parent), given.name)]
    tree = FileTree(given)
    return [(tree, path) for path in tree.paths if is_table(path)]


def find_tables(download: Download, given: Path | None, columns: Columns) -> list[pd.DataFrame]:
    """Those with these columns among the given ones and in the download, or else beside it."""
    tree = download.tree
    tables = list(_matching(given_tables(given), columns))
    if given and not tables:
        raise InputError(f"data.table names {given}, which has no table with {columns.wanted()}.")
    tables += _matching([(tree, path) for path in tree.paths if is_table(path)], columns)
    if not tables:
        beside = FileTree(tree.root.resolve().parent)
        names = sorted(
            path.name for path in beside.root.iterdir() if is_table(path.name) and path.is_file()
        )
        tables += _matching(
            [(beside, name) for name in names if not name.startswith((".", "~$"))], columns
        )
    if tables:
        download.notes.append(
            f"Tables read: {listing(dict.fromkeys(each.attrs['file'] for each in tables), 8)}."
        )
    return tables


def _matching(places: list[tuple[FileTree, str]], columns: Columns) -> Iterator[pd.DataFrame]:
    for tree, path in places:
        try:
            yield read_table(tree, path, columns)
        except OtherTableError:
            continue
