"""Read a table from a CSV file as people save it: any usual separator, with empty rows or a title above the header."""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, pairwise
from typing import IO

from plaxium.errors import Refused

MAX_BYTES = 64_000_000
MAX_ROWS = 1_000_000
SEPARATORS = ",;\t"
_LOOK_AHEAD = 50  # Rows from which the separator and the header are judged.
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_WHOLE = re.compile(r"^(\d+)[.,]0+$")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True, slots=True)
class Row:
    """`line` is where the row starts in the file, from 1. Cells have no surrounding spaces."""

    line: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        """The cell in `column` (from 0), which is empty if the row ends sooner."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True, eq=False)
class Table:
    header: Row
    rows: list[Row]
    separator: str

    def column(self, name: str) -> int | None:
        """The first column with this heading, however it is typed."""
        return next((i for i, cell in enumerate(self.header.cells) if plain_name(cell) == plain_name(name)), None)

    def columns(self, *names: str) -> list[int]:
        """The columns with these headings, each of which must stand exactly once."""
        headings = [plain_name(cell) for cell in self.header.cells]
        for name in names:
            if (count := headings.count(plain_name(name))) != 1:
                fault = f"has {count} columns named" if count else "has no column"
                raise Refused(f"The header on line {self.header.line} {fault} {name!r}.")
        return [headings.index(plain_name(name)) for name in names]

    def place(self, row: Row, column: int) -> str:
        """Where a cell is, for a message."""
        return f"Line {row.line}, column {self.header.cell(column) or column + 1!r}"

    def number(self, row: Row, column: int) -> float:
        """A cell as a finite number, written with a decimal point or a decimal comma."""
        text = row.cell(column).replace("−", "-")
        if (grouped := _THOUSANDS.fullmatch(text)) and grouped[1] not in self._decimal_marks:
            small, whole = float(text.replace(",", ".")), text.replace(grouped[1], "")
            raise Refused(f"{self.place(row, column)}: {text} could mean {small:g} or {whole}. Write one of those.")
        if not is_number(text) or not math.isfinite(number := float(text.replace(",", "."))):
            found = repr(text[:40]) if text else "an empty cell"
            raise Refused(f"{self.place(row, column)}: expected a number, but found {found}.")
        return number

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those of the numbers that cannot be thousands. Failing any, the one that usually goes with the separator."""
        cells = {cell for row in self.rows for cell in row.cells}
        plain = "".join(cell for cell in cells if is_number(cell) and not _THOUSANDS.fullmatch(cell))
        return {mark for mark in ".," if mark in plain} or {"," if self.separator == ";" else "."}


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def plain_name(name: str) -> str:
    """A name without what people and programs vary: letter case, spaces, underscores, and the end of 12.0."""
    return _WHOLE.sub(r"\1", " ".join(name.replace("_", " ").casefold().split()))


def read_table(source: bytes | IO[bytes], max_bytes: int = MAX_BYTES) -> Table:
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
    line, strip = 1, cache(str.strip)  # Cached, so that cells which say the same share their memory.
    try:
        for cells in reader:
            if any(stripped := tuple(map(strip, cells))):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refused(f"Line {line} cannot be read ({error}). Check its quotation marks.") from None


def _cells_left_joined(text: str, separator: str) -> int:
    """The wrong separator leaves the right one inside the cells. A decimal comma does not count."""
    others = set(SEPARATORS) - {separator}
    rows = islice(_rows(text[: csv.field_size_limit()], separator, strict=False), _LOOK_AHEAD)
    return sum(not others.isdisjoint(cell) and not is_number(cell) for row in rows for cell in row.cells)


def _header_index(rows: list[Row]) -> int:
    """A title is mostly empty, or is followed by a wider row of words."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    for index, (row, below) in enumerate(pairwise(rows)):
        header_below = _extent(below) > _extent(row) and not any(map(is_number, below.cells))
        if 2 * filled[index] > max(filled) and not header_below:
            return index
    return filled.index(max(filled))


def _extent(row: Row) -> int:
    return max(index for index, cell in enumerate(row.cells, 1) if cell)
