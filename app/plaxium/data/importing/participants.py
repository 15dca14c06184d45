"""Reads what a row says about a participant, apart from trials: their cell, their answers and whether they count."""

import re
from collections.abc import Callable
from typing import NamedTuple, get_args

from plaxium.data.importing.headings import Choices, Headings
from plaxium.data.importing.programs import is_own_export, qualtrics_status
from plaxium.data.importing.ratings import is_blank, is_missing
from plaxium.errors import Refused
from plaxium.runs.bulk import NewParticipant
from plaxium.runs.flags import FLAGS
from plaxium.runs.run import RunSource
from plaxium.runs.visit import ParticipantStatus
from plaxium.spreadsheet import Row, from_cell, plain_name
from plaxium.study.schema import Study

# Yes/no, and Excel's TRUE/FALSE, in the languages in which it translates them.
_PAIRS = """
    1/0 true/false t/f yes/no y/n j/n x/n wahr/falsch ja/nein vrai/faux oui/non verdadero/falso sí/no verdadeiro/falso
    sim/não vero/falso sì/no si/nao cert/fals waar/onwaar ja/nee sant/falskt ja/nej sand/falsk sann/usann ja/nei
    tosi/epätosi kyllä/ei prawda/fałsz tak/nie pravda/nepravda ano/ne igaz/hamis igen/nem adevărat/fals da/nu
    истина/ложь да/нет істина/хибність так/ні doğru/yanliş doğru/yanlış evet/hayır evet/hayir αληθες/ψευδες
    αληθές/ψευδές ναι/όχι ναι/οχι 是/否 はい/いいえ 예/아니요 כן/לא نعم/لا
"""
_YES_NO = {plain_name(word): not at for pair in _PAIRS.split() for at, word in enumerate(pair.split("/"))}
_KEPT = dict.fromkeys(("include", "included", "keep", "ok", "not excluded"), True) | {"exclude": False}
_USABLE = _YES_NO | _KEPT | {"excluded": False}
_EXCLUDED = _YES_NO | {word: not kept for word, kept in _USABLE.items() if word not in _YES_NO}

# Ours, and those of Prolific, Gorilla, MTurk and Qualtrics.
_STATUSES: dict[str, ParticipantStatus] = {plain_name(status): status for status in get_args(ParticipantStatus)}
for _word in ("complete", "completed", "approved", "awaiting review", "submitted", "ip address", "imported", "offline"):
    _STATUSES[_word] = "finished"
for _word in ("incomplete", "unfinished", "partial", "in progress", "started", "live"):
    _STATUSES[_word] = "active"
_EXCLUDING = re.compile(r"returned|timed.out|screened.out|rejected.*|excluded|(.* )?spam")

MAX_PARTICIPANTS = 100_000
MAX_LABEL_LENGTH = 200
_SOURCES = get_args(RunSource)


class Standing(NamedTuple):
    status: ParticipantStatus
    excluded: str | None
    flags: str
    source: str
    is_stated: bool  # whether the file says if they finished


class StandingReader:
    """Another program's column may only share a name with one of ours. If no cell fits our meaning, it is ignored."""

    def __init__(self, headings: Headings) -> None:
        self._headings, self._table = headings, headings.table
        self._is_own = is_own_export(self._table)
        self._screens_out = any(block.ends_as for block in headings.study.distinct_blocks)
        self._qualtrics = qualtrics_status(self._table)
        self._status = self._column("status", lambda cell: self._is_status(cell) or plain_name(cell) in _YES_NO)
        self._finished = None
        if not self._is_own and "finished" not in (*headings.study.survey_questions, *headings.study.factors):
            self._finished = self._column("finished", lambda cell: plain_name(cell) in _YES_NO)
        self._source = self._column("source", lambda cell: plain_name(cell) in _SOURCES)
        self._flags = self._column("flags", _flags_in)
        self._usable, self._excluded = headings.optional("usable"), headings.optional("excluded")
        self._holds_reasons = self._is_own or _are_reasons(self._cells(self._excluded))
        self._marks_usable = any(_USABLE.get(plain_name(cell)) for cell in self._cells(self._usable))
        found = (self._status, self._finished, self._source, self._flags, self._usable, self._excluded)
        self.columns = [column for column in found if column is not None]

    def read(self, row: Row) -> Standing:
        status, excluded = self._read_status(row)
        finished = self._yes_or_no(row, self._finished, _YES_NO) if status == "finished" else None
        if finished is False:
            status = "active"
        # Beside a yes, an empty cell may mean no.
        unusable = self._yes_or_no(row, self._usable, _USABLE, self._marks_usable and status == "finished") is False
        reason = _cell(row, self._excluded)
        is_text = not is_blank(reason) and plain_name(reason) not in _EXCLUDED
        # In our own export, even "no" is what the researcher gave as the reason.
        must_be_reason = self._is_own and reason and unusable and status == "finished"
        if must_be_reason or (is_text and (self._holds_reasons or unusable)):
            excluded = from_cell(reason)
        elif self._yes_or_no(row, self._excluded, _EXCLUDED):
            excluded = reason if self._is_own else "Marked as excluded in the imported file"
        elif unusable and status == "finished":
            excluded = excluded or "Marked as not usable in the imported file"
        if "CONSENT_REVOKED" in row.texts and not self._is_own:
            excluded = "Revoked their consent on Prolific"
        is_stated = self._status is not None or finished is not None
        return Standing(status, excluded, _flags_in(_cell(row, self._flags)), self._read_source(row), is_stated)

    def _read_status(self, row: Row) -> tuple[ParticipantStatus, str | None]:
        if self._status is None:
            return "finished", None
        cell = row.text(self._status)
        if not self._is_status(cell):
            fault = f"{cell[:40]!r} does not say whether they finished" if cell else "the cell is empty"
            raise Refused(
                f"{self._table.locate(row, self._status)}: {fault}. Write one of "
                f"{', '.join(get_args(ParticipantStatus))}. If the column means something else, rename it."
            )
        word = self._status_word(cell)
        if (status := _STATUSES.get(word)) is None or (status == "screened_out" and not self._screens_out):
            return "finished", f"Marked as {word} in the imported file"
        return status, None

    def _status_word(self, cell: str) -> str:
        return self._qualtrics.get(plain_name(cell), plain_name(cell.replace("-", " ")))

    def _is_status(self, cell: str) -> bool:
        return (word := self._status_word(cell)) in _STATUSES or _EXCLUDING.fullmatch(word) is not None

    def _read_source(self, row: Row) -> str:
        if self._is_own and self._source is not None and row.text(self._source):
            return Choices(self._headings.study, self._table, self._source, _SOURCES).read(row)
        return plain_name(_cell(row, self._source))

    def _yes_or_no(self, row: Row, column: int | None, words: dict[str, bool], needed: bool = False) -> bool | None:
        if column is None or (is_blank(cell := row.text(column)) and not needed):
            return None
        if plain_name(cell) not in words:
            reasons = " A column of reasons is empty for everyone who is kept." if column == self._excluded else ""
            found = repr(cell[:40]) if cell else "an empty cell"
            raise Refused(f"{self._table.locate(row, column)}: does {found} mean yes or no? Write 1 or 0.{reasons}")
        return words[plain_name(cell)]

    def _column(self, name: str, fits: Callable[[str], object]) -> int | None:
        column = self._headings.optional(name)
        if column is None or self._is_own or any(map(fits, self._cells(column))):
            return column
        self._headings.ignore(column)
        return None

    def _cells(self, column: int | None) -> set[str]:
        return {_cell(row, column) for row in self._table.rows}


def _cell(row: Row, column: int | None) -> str:
    return "" if column is None else row.text(column)


def _are_reasons(cells: set[str]) -> bool:
    """Among yes and no, or where it would exclude everybody, an unknown word may well mean no."""
    return any(map(is_blank, cells)) and _EXCLUDED.keys().isdisjoint(map(plain_name, cells))


def _flags_in(cell: str) -> str:
    return " ".join(flag for flag in re.findall(r"\w+", cell.lower()) if flag in FLAGS)


class Person(NamedTuple):
    """Someone whose trials are still to be read."""

    record: NewParticipant
    cells: tuple[int, ...]  # those that fit their levels, and their orders as far as the file gives them
    has_status: bool


def _orders(study: Study, headings: Headings, name: str) -> Choices | None:
    """An order can also be written with commas or arrows, or as its first level where that settles it."""
    if (column := headings.optional(name)) is None:
        return None
    orders = {order: order.split(" then ") for order in (cell.orders[name] for cell in study.cells)}
    also = {sign.join(levels): order for order, levels in orders.items() for sign in (" ", ",", ", ", ">", " > ")}
    if len({levels[0] for levels in orders.values()}) == len(orders):
        forms = ("{}", "{} first", "list {}", "list{}")
        also |= {form.format(levels[0]): order for order, levels in orders.items() for form in forms}
    return Choices(study, headings.table, column, orders, also)


class PersonReader:
    def __init__(self, headings: Headings) -> None:
        self._study, self._table = headings.study, headings.table
        study = self._study
        self._count = 0
        self._label = headings.optional("participant")
        self._factors = [headings.choices(factor, levels) for factor, levels in study.factors.items()]
        self._orders = {name: found for name in study.cells[0].orders if (found := _orders(study, headings, name))}
        self._cells: dict[tuple[str, ...], tuple[int, ...]] = {}
        for number, cell in enumerate(study.cells):
            levels = tuple(cell.levels[factor] for factor in study.factors)
            self._cells[levels] = (*self._cells.get(levels, ()), number)
        self._standing, self._is_own = StandingReader(headings), is_own_export(self._table)
        self.sources: set[str] = set()
        # What must be the same in all of a participant's rows.
        self.columns = [one.column for one in (*self._factors, *self._orders.values())] + self._standing.columns

    def has_no_cell(self, row: Row) -> bool:
        """True of someone who left another program before it had assigned them."""
        return any(is_missing(row.text(factor.column)) and not factor.find(row) for factor in self._factors)

    def _label_in(self, row: Row) -> str:
        """Empty where the row has none."""
        if self._label is None:
            return ""
        label = from_cell(row.text(self._label))
        if len(label) > MAX_LABEL_LENGTH or not label.isprintable():
            fault = f"a label is one line of at most {MAX_LABEL_LENGTH} characters"
            raise Refused(f"{self._table.locate(row, self._label)}: {fault}.")
        return label

    def read(self, row: Row) -> Person:
        """Call once for each participant."""
        self._count += 1
        if self._count > MAX_PARTICIPANTS:
            raise Refused(f"The file has more than {MAX_PARTICIPANTS:,} participants. Split it into several runs.")
        standing = self._standing.read(row)
        self.sources.add(standing.source)
        cells = self._cells[tuple(factor.read(row) for factor in self._factors)]
        for name, orders in self._orders.items():
            if not is_missing(row.text(orders.column)):
                cells = tuple(cell for cell in cells if self._study.cells[cell].orders[name] == orders.read(row))
        record = NewParticipant(
            label=self._label_in(row),
            cell=cells[0],
            trials=[],
            status=standing.status,
            simulated=standing.source == "simulated",
            flags=standing.flags,
            excluded=standing.excluded,
            is_judged=self._is_own,
        )
        return Person(record, cells, standing.is_stated)
