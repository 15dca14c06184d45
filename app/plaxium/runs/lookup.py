"""Finds participants by what a researcher has to hand: a label, a completion code or a recruiter ID."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, or_, select

from plaxium.errors import Refused
from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.store.tables import identities, participants, runs


class Found(NamedTuple):
    id: int
    label: str
    cell: int
    status: str
    started_at: float | None
    completion_code: str | None
    recruiter_id: str | None
    run_id: int
    run: str
    source: str
    recruiter: str


_FOUND = (
    select(
        *participants.c["id", "label", "cell", "status", "started_at", "completion_code"],
        identities.c.recruiter_id,
        *runs.c["id", "name", "source", "recruiter"],
    )
    .select_from(participants.join(runs).outerjoin(identities, identities.c.participant_id == participants.c.id))
    .order_by(participants.c.id)
)
_NAMES = (participants.c.label, participants.c.completion_code, identities.c.recruiter_id)


def records_where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Found]:
    return [Found(*row) for row in connection.execute(_FOUND.where(*conditions))]


def records_named(connection: Connection, name: str, *conditions: ColumnElement[bool]) -> list[Found]:
    """Letter case is ignored only where nobody has the name just as it was typed."""
    name = name.strip()
    if not name or not name.isprintable():
        return []
    exact = records_where(connection, or_(*(column == name for column in _NAMES)), *conditions)
    return exact or records_where(connection, or_(*(func.lower(c) == name.lower() for c in _NAMES)), *conditions)


def find_participant(db: Database, run: Run, name: str) -> Found:
    with db.read() as connection:
        found = records_named(connection, name, participants.c.run_id == run.id)
    if not found:
        raise Refused(f"Nobody in the run {run.name} has that label, completion code or recruiter ID.")
    if len(found) > 1:
        raise Refused(f"That fits several participants. Give one of their labels: {', '.join(f.label for f in found)}.")
    return found[0]
