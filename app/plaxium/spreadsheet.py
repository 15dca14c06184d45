"""Read a table from a CSV file as people save it: any usual separator, with empty rows or a title above the header."""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import BinaryIO

from plaxium.errors import Refused

MAX_BYTES = 64_000_000
MAX_ROWS = 1_000_000
SEPARATORS = ",;\t"
_LOOK_AHEAD = 50  # Rows from which the separator and the header are judged.
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    """`line` is where the row starts in the file, from 1. Cells have no surrounding spaces."""

    line: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        """The cell in `column` (from 0), which is empty if the row ends sooner."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]
    separator: str

    def column(self, name: str) -> int | None:
        """The first column with this heading, in any letter case."""
        return next((i for i, cell in enumerate(self.header.cells) if cell.casefold() == name.casefold()), None)

    def place(self, row: Row, column: int) -> str:
        """Where a cell is, for a message."""
        return f"Line {row.line}, column {self.header.cell(column) or column + 1!r}"

    def number(self, row: Row, column: int) -> float:
        """A cell as a finite number, written with a decimal point or a decimal comma."""
        text = row.cell(column).replace("−", "-")
        if self.separator != ";" and _THOUSANDS.fullmatch(text):
            point, whole = text.replace(",", "."), text.replace(",", "")
            raise Refused(f"{self.place(row, column)}: {text} could mean {point} or {whole}. Write one of those.")
        if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
            found = repr(text[:40]) if text else "an empty cell"
            raise Refused(f"{self.place(row, column)}: expected a number, but found {found}.")
        return number


def read_table(source: bytes | BinaryIO, max_bytes: int = MAX_BYTES) -> Table:
    """The header and the rows below it. Empty rows, and empty columns on the left, are dropped."""
    text = _text(source if isinstance(source, bytes) else source.read(max_bytes + 1), max_bytes)
    separator = min(SEPARATORS, key=lambda candidate: _cells_left_joined(text, candidate))
    rows = list(islice(_rows(text, separator), MAX_ROWS + 1))
    if not rows:
        raise Refused("The file is empty.")
    if len(rows) > MAX_ROWS:
        raise Refused(f"The file has more than {MAX_ROWS:,} rows.")
    rows = rows[_header_index(rows[:_LOOK_AHEAD]) :]
    if margin := min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows):
        rows = [Row(row.line, row.cells[margin:]) for row in rows]
    header = rows[0]
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise Refused(
                f"Line {row.line} has {_extent(row)} cells, but the header on line {header.line} has "
                f"{len(header.cells)}. Give every column a heading, and quote any cell that holds {separator!r}."
            )
    return Table(header, rows[1:], separator)


def _text(data: bytes, max_bytes: int) -> str:
    if len(data) > max_bytes:
        raise Refused(f"The file is larger than the limit of {max_bytes / 1e6:g} MB.")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    raise Refused('The file is not UTF-8 text. In your spreadsheet, choose Save As and the type "CSV UTF-8".')


def _rows(text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(stripped := tuple(map(str.strip, cells))):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refused(f"Line {line} cannot be read ({error}). Check its quotation marks.") from None


def _cells_left_joined(text: str, separator: str) -> int:
    """The wrong separator leaves the right one inside the cells. A decimal comma does not count."""
    others = set(SEPARATORS) - {separator}
    rows = islice(_rows(text[: csv.field_size_limit()], separator, strict=False), _LOOK_AHEAD)
    return sum(not others.isdisjoint(cell) and not _NUMBER.fullmatch(cell) for row in rows for cell in row.cells)


def _header_index(rows: list[Row]) -> int:
    """A title is mostly empty, or is followed by a wider row of words."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    for index, (row, below) in enumerate(pairwise(rows)):
        header_below = _extent(below) > _extent(row) and not any(_NUMBER.fullmatch(cell) for cell in below.cells)
        if 2 * filled[index] > max(filled) and not header_below:
            return index
    return filled.index(max(filled))


def _extent(row: Row) -> int:
    return max(index for index, cell in enumerate(row.cells, 1) if cell)
