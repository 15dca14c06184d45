"""Reads cells as ratings on the study's displayed scale."""

import re

from plaxium.errors import Refused
from plaxium.spreadsheet import Row, Table, is_number
from plaxium.study.schema import Study

MAX_RATINGS = 1_000_000
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "."})


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


class Ratings:
    """`scale` is the range on which the file stores ratings, such as 0-9, where that is not the displayed one."""

    def __init__(self, study: Study, table: Table, columns: list[int], scale: str | None) -> None:
        if len(table.rows) * len(columns) > MAX_RATINGS:
            raise Refused(f"The file has more than {MAX_RATINGS:,} ratings. Split it into several runs.")
        self._table, self._columns = table, columns
        self._stored = _parse_scale(scale) if scale else None
        self._shown = [study.tasks[probe.task].scale.points for probe in study.probes]
        self._numbers: dict[str, float] = {}
        for shown in self._shown:
            if self._stored and len(self._stored) != len(shown):
                raise Refused(
                    f"The scale {_text(self._stored)} has {len(self._stored)} points, but {study.name} is rated "
                    f"{_text(shown)}, which has {len(shown)}. Ratings can be shifted, but not stretched."
                )

    def read(self, row: Row, column: int, probe: int) -> int | None:
        if (number := self._numbers.get(text := row.cell(column))) is None:
            if is_missing(text):
                return None
            number = self._numbers[text] = self._table.number(row, column)
        shown = self._shown[probe]
        stored = self._stored or shown
        if not number.is_integer():
            raise Refused(f"{self._table.place(row, column)}: a rating is a whole number, but this is {text}.")
        if int(number) not in stored:
            place = self._table.place(row, column)
            raise Refused(f"{place}: {text} is outside the scale {_text(stored)}.{self._advice(shown)}")
        return int(number) - stored.start + shown.start

    def _advice(self, shown: range) -> str:
        """Where all of the ratings would fit a scale with as many points, the file is probably coded on that one."""
        cells = {row.cell(column) for row in self._table.rows for column in self._columns}
        numbers = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
        for start in (shown.start, 0, 1):
            if numbers and start <= min(numbers) and max(numbers) < start + len(shown):
                coding = _text(range(start, start + len(shown)))
                if start == shown.start:
                    return f" The file's ratings fit the study's own scale, {coding}: give no scale."
                return (
                    f" The file's ratings seem to be coded {coding}. If so, give that as its scale "
                    f"(--scale {coding}), and they will be shifted to {_text(shown)}."
                )
        return ""


def _parse_scale(text: str) -> range:
    ends = re.fullmatch(r"\s*(-?[0-9]{1,4})\s*(?:-|–|to|\.\.)\s*(-?[0-9]{1,4})\s*", text)
    if not ends or int(ends[1]) >= int(ends[2]):
        raise Refused(f"Give the scale as its lowest and its highest rating, such as 0-9, not {text[:40]!r}.")
    return range(int(ends[1]), int(ends[2]) + 1)


def _text(points: range) -> str:
    return f"{points[0]}{' to ' if points[0] < 0 else '-'}{points[-1]}"
