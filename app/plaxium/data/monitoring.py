"""How a run is going: its counts by cell, its participants a page at a time, and the record of one."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, Connection, Text, case, cast, func, or_, select

from plaxium.data.columns import ENTRY, Sheets
from plaxium.data.records import HIDDEN, AnswerLine, AnswerReader, Blinding, Person, read_people, screen_names
from plaxium.errors import Refused
from plaxium.runs.enrol import count_declines
from plaxium.runs.flags import FLAGS, MANY_QUIZ_FAILURES
from plaxium.runs.places import active_since
from plaxium.runs.run import Run
from plaxium.runs.visit import read_plan
from plaxium.store.database import Database
from plaxium.store.tables import participants, plans

# Everyone who consented is in exactly one.
STATES = {
    "usable": "Usable",
    "under_way": "Under way",
    "left": "Left part-way",
    "excluded": "Excluded",
    "failed_quiz": "Failed the quiz",
    "withdrawn": "Withdrew",
}
QUIZ_FAILURES = [*map(str, range(MANY_QUIZ_FAILURES)), f"{MANY_QUIZ_FAILURES} or more"]

PAGE_SIZE = 50
FILTERS = {"all": "Everyone", **STATES, "flagged": "Any flag"} | {str(flag): f"Flag: {flag}" for flag in FLAGS}


class Minutes(NamedTuple):
    lower_quartile: float
    median: float
    upper_quartile: float


@dataclass
class CellProgress:
    cell: str
    flags: dict[str, int]  # without those that a blind run hides
    states: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATES, 0))
    quiz_failures: dict[str, int] = field(default_factory=dict)  # of those who reached an end; empty with no quiz
    left_at: dict[str, int] = field(default_factory=dict)  # by screen
    minutes: Minutes | None = None  # of finishers


@dataclass(frozen=True)
class RunProgress:
    per_cell: int | None  # the target, where the run takes participants
    declined: int
    simulated: int
    cells: list[CellProgress]
    screens_left: list[str]  # in the study's order
    is_pooled: bool  # the cells are hidden, and counted as one

    @property
    def flags(self) -> dict[str, str]:
        return {flag: about for flag, about in FLAGS.items() if flag in self.cells[0].flags}

    @property
    def totals(self) -> dict[str, int]:
        return {state: sum(cell.states[state] for cell in self.cells) for state in STATES}

    def as_json(self) -> dict[str, Any]:
        cells = [
            vars(cell)
            | {"flags": dict.fromkeys(FLAGS) | cell.flags, "minutes": cell.minutes and cell.minutes._asdict()}
            for cell in self.cells
        ]
        return {
            "per_cell": self.per_cell,
            **self.totals,
            "declined": self.declined,
            "simulated": self.simulated,
            "cells": cells,
        }


def state_of(run: Run) -> ColumnElement[str]:
    """A participant's key in STATES. Someone has left once they no longer hold a place, and can still come back."""
    columns = participants.c
    return case(
        (columns.excluded.is_not(None), "excluded"),
        (columns.status == "finished", "usable"),
        (columns.status != "active", columns.status),
        (columns.seen_at > active_since(run), "under_way"),
        else_="left",
    )


def run_progress(db: Database, run: Run) -> RunProgress:
    blinding = Blinding(run)
    labels = ["all cells"] if blinding.hides_cells else [cell.label for cell in run.study.cells]
    rows = [CellProgress(label, {flag: 0 for flag in FLAGS if flag not in blinding.flags}) for label in labels]
    cells = rows * len(run.study.cells) if blinding.hides_cells else rows  # the row that each cell is counted in
    for progress, cell in zip(cells, run.study.cells, strict=True):
        if run.takes_participants and any(block.can_be_failed for block in cell.blocks):
            progress.quiz_failures = dict.fromkeys(QUIZ_FAILURES, 0)
    with db.read() as connection:
        simulated = _count(connection, run, cells)
        _time(connection, run, cells)
        declined = count_declines(connection, run)
        screens = _find_leavers(connection, run, cells)
    return RunProgress(
        run.per_cell if run.takes_participants else None, declined, simulated, rows, screens, blinding.hides_cells
    )


def _count(connection: Connection, run: Run, cells: list[CellProgress]) -> int:
    """Returns how many are simulated."""
    alike = select(
        state_of(run).label("state"), *participants.c["cell", "status", "flags", "quiz_failures", "simulated"]
    )
    rows = alike.where(participants.c.run_id == run.id).subquery()
    all_simulated = 0
    for state, number, status, flags, failures, simulated, n in connection.execute(
        select(rows, func.count()).group_by(*rows.c)
    ):
        cell = cells[number]
        cell.states[state] += n
        all_simulated += n * simulated
        for flag in cell.flags.keys() & flags.split():
            cell.flags[flag] += n
        if cell.quiz_failures and status in ("finished", "failed_quiz"):
            cell.quiz_failures[QUIZ_FAILURES[min(failures, MANY_QUIZ_FAILURES)]] += n
    return all_simulated


def _time(connection: Connection, run: Run, cells: list[CellProgress]) -> None:
    columns = participants.c
    timed = (columns.run_id == run.id, columns.status == "finished", columns.started_at.is_not(None))
    # As one text for each cell: fetching a row for each person would hold up participants.
    taken_ms = cast(cast(1000 * (columns.finished_at - columns.started_at), BigInteger), Text)
    query = select(columns.cell, func.aggregate_strings(taken_ms, " ")).where(*timed).group_by(columns.cell)
    listed = {progress.cell: "" for progress in cells}
    for cell, text in connection.execute(query):
        listed[cells[cell].cell] += f" {text}"
    for progress in cells:
        if text := listed[progress.cell]:
            quartiles = np.percentile(np.fromstring(text, sep=" "), [25, 50, 75]) / 60_000
            progress.minutes = Minutes(*quartiles.round(2).tolist())


def _find_leavers(connection: Connection, run: Run, cells: list[CellProgress]) -> list[str]:
    """Those at one cursor of one cell are at the same screen, so one plan tells which for all of them."""
    columns = participants.c
    groups = (
        select(columns.cell, columns.cursor, func.count().label("n"), func.min(columns.id).label("one"))
        .where(columns.run_id == run.id, columns.status == "active", state_of(run) == "left")
        .group_by(columns.cell, columns.cursor)
        .subquery()
    )
    query = select(groups.c.cell, groups.c.cursor, groups.c.n, plans.c.plan).join(
        plans, plans.c.participant_id == groups.c.one
    )
    left = Counter[tuple[int, int]]()
    for cell, cursor, n, plan in connection.execute(query):
        left[read_plan(plan).steps[cursor].block, cell] += n
    names = [screen_names(cell) for cell in run.study.cells]
    for (block, cell), n in sorted(left.items()):
        left_at, screen = cells[cell].left_at, names[cell][block]
        left_at[screen] = left_at.get(screen, 0) + n
    return list(dict.fromkeys(names[cell][block] for block, cell in sorted(left)))


class Listed(NamedTuple):
    id: int
    label: str
    cell: str
    state: str
    simulated: bool
    flags: list[str]
    started_at: float | None
    minutes: float | None


@dataclass(frozen=True)
class Roster:
    total: int
    page: int
    pages: int
    rows: list[Listed]


@dataclass(frozen=True)
class ParticipantRecord:
    run: Run
    person: Person
    cell: str
    entries: list[AnswerLine]

    @property
    def consent_text(self) -> str | None:
        """A run keeps its study as it was launched, so this is what they saw."""
        return self.run.study.consent.text if self.run.takes_participants else None

    @property
    def facts(self) -> dict[str, Any]:
        """Their row of the participants export."""
        return {column.name: column.value(self.person) for column in Sheets(self.run).participants().columns}

    def as_json(self) -> dict[str, Any]:
        answers = [{column.name: column.value(entry) for column in ENTRY} for entry in self.entries]
        return self.facts | {"consent_text": self.consent_text, "answers": answers}


def filters_of(run: Run) -> dict[str, str]:
    hidden = Blinding(run).flags
    return {key: label for key, label in FILTERS.items() if key not in hidden}


def list_participants(db: Database, run: Run, show: str = "all", page: int = 1) -> Roster:
    """Newest first. `show` is one of FILTERS. A page past the end gives the last one."""
    if show not in FILTERS:
        raise Refused(f"Choose whom to show from: {', '.join(FILTERS)}.")
    columns, state, blinding = participants.c, state_of(run), Blinding(run)
    if show in blinding.flags:
        run.require_unblinded()
    where = [columns.run_id == run.id]
    if show in STATES:
        where.append(state == show)
    elif show != "all":
        where.append(or_(*map(columns.flags.contains, blinding.shown(show if show in FLAGS else " ".join(FLAGS)))))
    minutes = (columns.finished_at - columns.started_at) / 60
    query = select(*columns["id", "label", "cell"], state, *columns["simulated", "flags", "started_at"], minutes)
    with db.read() as connection:
        total = connection.execute(select(func.count()).where(*where)).scalar_one()
        pages = max(1, math.ceil(total / PAGE_SIZE))
        page = min(max(1, page), pages)
        query = query.where(*where).order_by(columns.id.desc()).limit(PAGE_SIZE).offset((page - 1) * PAGE_SIZE)
        rows = [
            Listed._make(row)._replace(cell=blinding.cell_label(row.cell), flags=blinding.shown(row.flags))
            for row in connection.execute(query)
        ]
    return Roster(total, page, pages, rows)


def read_record(db: Database, run: Run, participant_id: int) -> ParticipantRecord:
    person = next(read_people(db, [participant_id]), None)
    if person is None:
        raise Refused("That participant has just been erased.")
    blinding = Blinding(run)
    person = blinding.applied_to(person)
    entries = list(AnswerReader(run.study).entries(person))
    if blinding.hides_cells:  # which the other screens would show
        opening = run.study.survey_questions.keys() - blinding.questions
        entries = [
            e for e in entries if e.stored.kind == "consent" or (e.stored.kind == "survey" and e.question in opening)
        ]
    elif run.is_blind:
        entries = [entry._replace(answer=HIDDEN) if entry.stored.kind == "rating" else entry for entry in entries]
    return ParticipantRecord(run, person, blinding.cell_label(person.cell), entries)
