"""A user's table, however it was saved, as text under the column names that a source asks for."""

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

import charset_normalizer
import pandas as pd

from adbench.data.archives import Zip
from adbench.data.files import FileTree
from adbench.errors import InputError, listing
from adbench.spreadsheets import from_cell

MAX_TABLE_BYTES = 256 << 20
_HEADER_WITHIN = 50  # rows
_SEPARATORS = ",;\t|"

Row = tuple[int, list[str]]


class OtherTableError(InputError):
    """The file lacks the columns that were asked for."""


def is_table(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in (".csv", ".tsv", ".xlsx")


def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Columns:
    """Each of our names has its simplified spellings, the preferred one first.

    Each entry of ``needed`` is a name, or several with spaces between, of which one must be there.
    """

    spellings: Mapping[str, str]
    needed: Sequence[str]

    def wanted(self) -> str:
        return "the columns " + " and ".join(each.replace(" ", " or ") for each in self.needed)

    def find(self, header: list[str]) -> dict[str, list[int]] | None:
        names = [simplified(cell) for cell in header]
        found = {}
        for column, spellings in self.spellings.items():
            if spelling := next((each for each in spellings.split() if each in names), None):
                found[column] = [index for index, name in enumerate(names) if name == spelling]
        return found if all(set(choice.split()) & set(found) for choice in self.needed) else None


def read_table(tree: FileTree, path: str, columns: Columns) -> pd.DataFrame:
    """Stripped text, indexed by line. Titles above the header and empty rows are passed over."""
    try:
        content = tree.read(path, MAX_TABLE_BYTES)
        is_workbook = content.startswith(b"PK\x03\x04")
        tables = [
            table
            for rows in (_sheets(content, path) if is_workbook else _readings(content, path))
            if (table := _below_header(rows, columns, path)) is not None
        ]
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read the table {path}: {error}.") from error
    if not tables:
        raise OtherTableError(f"{path} has no header row with {columns.wanted()}.")
    if is_workbook and len(tables) > 1:
        raise InputError(f"Several sheets of {path} have these columns. Keep one, or join them.")
    tables[0].attrs["file"] = path
    return tables[0]


def _below_header(rows: Iterable[Row], columns: Columns, path: str) -> pd.DataFrame | None:
    cleaned = (
        (line, [from_cell(cell.strip().strip("\ufeff\u200b\x1a")) for cell in cells])
        for line, cells in rows
    )
    for _, header in islice(cleaned, _HEADER_WITHIN):
        if found := columns.find(header):
            break
    else:
        return None
    if twice := [header[places[0]] for places in found.values() if len(places) > 1]:
        raise InputError(f"{path} has more than one column named {listing(twice)}.")
    records = {}
    for line, cells in cleaned:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has more cells than the header. Put quotes round a value "
                "that holds the separator."
            )
        if any(cells) and cells != header:
            records[line] = [cells[at] if at < len(cells) else "" for (at,) in found.values()]
    return pd.DataFrame(list(records.values()), list(records), list(found), dtype=str)


def _readings(content: bytes, path: str) -> Iterator[Iterable[Row]]:
    """The rows under each separator. Only the right one shows the header."""
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None:
        raise OtherTableError(
            f"{path} is neither text nor an xlsx workbook. Save it as CSV in UTF-8."
        )
    for separator in _SEPARATORS:
        lines = io.StringIO(str(text), newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        yield _whole_lines(((reader.line_num, cells) for cells in reader), separator, path)


def _whole_lines(rows: Iterable[Row], separator: str, path: str) -> Iterator[Row]:
    """A quote that is never closed would swallow the rows below it."""
    width = 0
    for line, cells in rows:
        swallowed = chain.from_iterable(cell.splitlines()[1:] for cell in cells if "\n" in cell)
        if width > 1 and any(part.count(separator) >= width - 1 for part in swallowed):
            raise InputError(f"A quote above line {line} of {path} is not closed on its own line.")
        width = max(width, len(cells))
        yield line, cells


def _sheets(content: bytes, path: str) -> Iterator[Iterable[Row]]:
    import openpyxl

    Zip(content, path)  # refuses one that expands too far
    try:
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (KeyError, ValueError, SyntaxError) as error:
        raise OSError("it is not an xlsx workbook") from error
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        yield enumerate(([_as_shown(cell) for cell in row] for row in sheet.iter_rows()), start=1)


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d")
    if isinstance(value, int | float) and value == int(value):
        digits = cell.number_format if set(cell.number_format) == {"0"} else ""
        return str(int(value)).zfill(len(digits))
    return "" if value is None else str(value)
