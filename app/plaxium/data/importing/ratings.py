"""Reads cells as ratings on the study's displayed scale."""

import re
from collections.abc import Collection

from plaxium.errors import Refused
from plaxium.spreadsheet import Row, Table, is_number
from plaxium.study.schema import Study

MAX_RATINGS = 1_000_000
AS_DISPLAYED = "displayed"
# As R, Excel, SPSS, SAS, Python, JavaScript and Prolific write it.
_MISSING = frozenset(
    {"", "na", "n/a", "<na>", "#n/a", "#nv", "#null!", "nan", "none", "null", "undefined", ".", "-", "–", "—"}
    | {"consent_revoked", "data_expired"}
)
# Qualtrics writes -99 for a question that was seen and skipped. 99 and -9 could be slips of the finger.
MISSING_CODES = frozenset({-99, -999, -9999, 999, 9999})


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


class RatingReader:
    """`scale` is the range on which the file stores ratings, such as 0-9, if the researcher has said."""

    def __init__(self, study: Study, table: Table, columns: list[int], scale: str | None) -> None:
        if len(table.rows) * len(columns) > MAX_RATINGS:
            raise Refused(f"The file has more than {MAX_RATINGS:,} ratings. Split it into several runs.")
        self._table, self._columns = table, columns
        self._stored = _parse_scale(scale) if scale and scale.lower() != AS_DISPLAYED else None
        self._shown = [
            range(int(s.min), int(s.max) + 1) for s in (study.measures[p.task, p.measure] for p in study.probes)
        ]
        self._numbers: dict[str, float] = {}
        self._given: dict[range, set[int]] = {shown: set() for shown in self._shown}
        for shown in self._shown:
            if self._stored and len(self._stored) != len(shown):
                raise Refused(
                    f"The scale {_text(self._stored)} has {len(self._stored)} points, but {study.name} is rated "
                    f"{_text(shown)}, which has {len(shown)}. Ratings can be shifted, but not stretched."
                )

    def read(self, row: Row, column: int, probe: int) -> int | None:
        if (number := self._numbers.get(text := row.text(column))) is None:
            if is_missing(text):
                return None
            number = self._numbers[text] = self._number(row, column)
        shown = self._shown[probe]
        stored = self._stored or shown
        if not number.is_integer():
            raise Refused(f"{self._table.locate(row, column)}: a rating is a whole number, but this is {text}.")
        if int(number) not in stored:
            if number in MISSING_CODES:
                return None
            place = self._table.locate(row, column)
            raise Refused(f"{place}: {text} is outside the scale {_text(stored)}.{self._advice(shown)}")
        self._given[shown].add(int(number))
        return int(number) - stored.start + shown.start

    def require_one_coding(self) -> None:
        """After reading. Programs number a scale's points from 0 or from 1, whatever participants saw."""
        for shown, given in self._given.items():
            if others := [_text(coding) for coding in _codings(given, shown) if _is_rival(coding, shown, given)]:
                answer = _text(shown) if len(self._given) == 1 else AS_DISPLAYED
                raise Refused(
                    f"How does the file code its ratings? They run from {min(given)} to {max(given)}, which fits "
                    f"{_text(shown)}, as participants saw it, but also {' or '.join(others)}. Give the file's scale: "
                    f"{_option(answer)} keeps the ratings as they are, and {_option(others[0])} shifts them."
                )

    def _number(self, row: Row, column: int) -> float:
        try:
            return self._table.number(row, column)
        except Refused as fault:
            raise Refused(f"{fault} Export ratings as numbers, not labels, and leave a missing one empty.") from None

    def _advice(self, shown: range) -> str:
        """Where all of the ratings would fit a scale with as many points, the file is probably coded on that one."""
        cells = {row.text(column) for row in self._table.rows for column in self._columns}
        numbers = {float(cell.replace(",", ".")) for cell in cells if is_number(cell)} - MISSING_CODES
        if not (codings := _codings(numbers, shown)):
            return " If it stands for a missing rating, leave the cell empty."
        if shown in codings:
            return f" The file's ratings fit the study's own scale, {_text(shown)}."
        return (
            f" The file's ratings seem to be coded {' or '.join(map(_text, codings))}. If so, give that as its scale "
            f"({_option(_text(codings[0]))}), and they will be shifted to {_text(shown)}."
        )


def _codings(numbers: Collection[float], shown: range) -> list[range]:
    """The usual ways to number the points of a scale that would hold all of these."""
    usual = (range(start, start + len(shown)) for start in dict.fromkeys((shown.start, 0, 1)))
    return [coding for coding in usual if numbers and coding[0] <= min(numbers) and max(numbers) <= coding[-1]]


def _is_rival(coding: range, shown: range, given: set[int]) -> bool:
    """A count from 0 always is. For ratings of 1 to 9, 1-11 is no rival to 0-10: it puts them further off centre."""

    def unused(points: range) -> int:
        return max(min(given) - points[0], points[-1] - max(given))

    return coding != shown and (coding.start == 0 or unused(coding) <= unused(shown))


def _option(scale: str) -> str:
    return f'--scale "{scale}"' if " " in scale else f"--scale {scale}"


def _parse_scale(text: str) -> range:
    ends = re.fullmatch(r"\s*(-?[0-9]{1,4})\s*(?:-|–|to|\.\.)\s*(-?[0-9]{1,4})\s*", text)
    if not ends or int(ends[1]) >= int(ends[2]):
        raise Refused(f"Give the scale as its lowest and its highest rating, such as 0-9, not {text[:40]!r}.")
    return range(int(ends[1]), int(ends[2]) + 1)


def _text(points: range) -> str:
    return f"{points[0]}{' to ' if points[0] < 0 else '-'}{points[-1]}"
