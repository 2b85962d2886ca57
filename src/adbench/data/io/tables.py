"""A user's table, however it was saved, as text under the column names that a source asks for."""

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

import ftfy
import pandas as pd

from adbench.data.io.archives import Zip
from adbench.data.io.files import FileTree
from adbench.errors import InputError, listing
from adbench.store.spreadsheets import from_cell

MAX_TABLE_BYTES = 256 << 20
_HEADER_WITHIN = 50  # rows
_SEPARATORS = ",;\t|"

Row = tuple[int, list[str]]


class OtherTableError(InputError):
    """The file lacks the columns that were asked for."""


class UnopenedTableError(InputError):
    """The file cannot be opened, or is empty, so nothing shows whether it is needed."""


def is_table(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in (".csv", ".tsv", ".xlsx")


def simplified(name: str) -> str:
    """A header's letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Columns:
    """Each of our names has its simplified spellings, the preferred one first.

    A slash between spellings ranks those before it above those after it. Where two columns of one
    rank disagree and ``settings`` has an entry for the name, the user must choose with that setting.
    Each entry of ``needed`` is a name, or several with spaces between, of which one must be there.
    """

    spellings: Mapping[str, str]
    needed: Sequence[str]
    settings: Mapping[str, str] = field(default_factory=dict)
    #: To keep the other columns too: our names for what one line describes.
    others_by: Sequence[str] = ()

    def wanted(self) -> str:
        def header(name: str) -> str:
            spellings = self.spellings[name].split()
            return name if name in spellings else spellings[0]

        choices = (" or ".join(map(header, each.split())) for each in self.needed)
        return f"the columns {' and '.join(choices)}"

    def find(self, header: list[str]) -> dict[str, list[tuple[int, int]]] | None:
        """The rank and position of each candidate for each of our names, the preferred one first."""
        names = [simplified(cell) for cell in header]
        found: dict[str, list[tuple[int, int]]] = {}
        for column, ranks in self.spellings.items():
            for rank, spellings in enumerate(ranks.split("/")):
                for spelling in filter(names.__contains__, spellings.split()):
                    places = [(rank, at) for at, name in enumerate(names) if name == spelling]
                    found.setdefault(column, []).extend(places)
        return found if all(set(choice.split()) & set(found) for choice in self.needed) else None


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """The text of the columns that were not asked for, by line and under their own headers.

    Where lines that describe the same thing disagree, their cells are empty.
    """

    cells: pd.DataFrame

    def __deepcopy__(self, memo: object) -> OtherColumns:
        return self  # pandas copies a table's attrs at every step


def read_table(tree: FileTree, path: str, columns: Columns) -> pd.DataFrame:
    """Stripped text, indexed by line. Titles above the header and empty rows are passed over.

    ``attrs`` has the ``file``, and under ``headers`` each column's header, then those of its rivals.
    With ``others_by``, it has the ``OtherColumns`` as ``others``.
    """
    try:
        content = tree.read(path, MAX_TABLE_BYTES)
        is_workbook = content.startswith(b"PK\x03\x04")
        sheets = [
            (header, rows)
            for rows in map(_cleaned, (_sheets if is_workbook else _readings)(content, path))
            if (header := _header_in(rows, columns))
        ]
    except (OSError, UnicodeError, csv.Error) as error:
        raise UnopenedTableError(f"Cannot read the table {path}: {error}.") from error
    except InputError as error:
        raise UnopenedTableError(str(error)) from error
    if not sheets:
        settings = " or ".join(
            key for name, key in columns.settings.items() if name in columns.needed
        )
        advice = f" Name another column as {settings}." if settings else ""
        raise OtherTableError(f"{path} has no header row with {columns.wanted()}.{advice}")
    if is_workbook and len(sheets) > 1:
        raise InputError(f"Several sheets of {path} have these columns. Keep one, or join them.")
    try:
        return _below_header(*sheets[0], columns, path)
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read the table {path}: {error}.") from error


def origin(tables: Iterable[pd.DataFrame], *columns: str) -> str:
    """For a note: the headers and files that these columns were read from."""
    files: dict[str, list[str]] = {}
    for table in tables:
        found = [each for name in columns if (each := table.attrs["headers"].get(name))]
        if found:
            others = [header for each in found for header in each[1:]]
            words = "the column" if len(found) == 1 else "the columns"
            words += f" {listing(each[0] for each in found)}"
            words += f" (not {listing(others)})" if others else ""
            files.setdefault(words, []).append(table.attrs["file"])
    return " and ".join(f"{words} of {listing(names, 2)}" for words, names in files.items())


def _cleaned(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        yield line, [from_cell(cell.strip().strip("\ufeff\u200b\x1a\0")) for cell in cells]


def _header_in(rows: Iterator[Row], columns: Columns) -> list[str] | None:
    return next((cells for _, cells in islice(rows, _HEADER_WITHIN) if columns.find(cells)), None)


def _below_header(
    header: list[str], rows: Iterable[Row], columns: Columns, path: str
) -> pd.DataFrame:
    found = columns.find(header) or {}
    chosen = {name: places[0][1] for name, places in found.items()}
    names = [simplified(cell) for cell in header]
    if twice := [header[at] for at in chosen.values() if names.count(names[at]) > 1]:
        raise InputError(f"{path} has more than one column named {listing(twice)}.")
    kept = sorted({at for places in found.values() for _, at in places})
    others = [
        at
        for at, name in enumerate(header)
        if columns.others_by and name and at not in kept and header.count(name) == 1
    ]
    kept += others
    records = {}
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has more cells than the header. Put quotes round a value "
                "that holds the separator."
            )
        if any(cells) and cells != header:
            records[line] = [cells[at] if at < len(cells) else "" for at in kept]
    table = pd.DataFrame(list(records.values()), list(records), kept, dtype=str)
    for name in columns.settings.keys() & found.keys():
        rivals = [at for rank, at in found[name] if rank == found[name][0][0]]
        if len(table[rivals].drop_duplicates()) > table[rivals].nunique().min():
            raise InputError(
                f"The columns {listing(header[at] for at in rivals)} of {path} could each give the "
                f"{name}, and they disagree. Choose one, as in {columns.settings[name]}={header[rivals[0]]}."
            )
    rest = table[others].set_axis([header[at] for at in others], axis="columns")
    table = table[list(chosen.values())].set_axis(list(chosen), axis="columns")
    table.attrs = {
        "file": path,
        "headers": {name: [header[at] for _, at in places] for name, places in found.items()},
    }
    if others:
        alike = rest.groupby([table[name] for name in columns.others_by if name in table])
        table.attrs["others"] = OtherColumns(rest.where(alike.transform("nunique") == 1, ""))
    return table


def _readings(content: bytes, path: str) -> Iterator[Iterable[Row]]:
    """The rows under each separator. Only the right one shows the header."""
    text = ftfy.guess_bytes(content)[0].removeprefix("\ufeff")
    if "\0" in text[:16]:
        raise OSError("it is neither text nor an xlsx workbook. Save it as CSV in UTF-8")
    for separator in _SEPARATORS:
        yield _whole_lines(_split(text, separator), separator, path)


def _split(text: str, separator: str) -> Iterator[Row]:
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, cells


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
