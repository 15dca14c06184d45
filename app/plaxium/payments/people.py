"""A run's participants, by the ID that their recruiter knows them under."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from plaxium.runs.run import Run
from plaxium.runs.visit import ParticipantStatus
from plaxium.store.tables import identities, participants


class Person(NamedTuple):
    recruiter_id: str
    id: int
    label: str
    status: ParticipantStatus
    finished: bool  # also true of someone who withdrew afterwards
    excluded: bool


def people_of(connection: Connection, run: Run) -> dict[str, Person]:
    """Keyed in lower case: spreadsheets and people change the case of IDs, and recruiters' own never differ by it."""
    facts = (participants.c.completion_code.is_not(None), participants.c.excluded.is_not(None))
    query = (
        select(identities.c.recruiter_id, *participants.c["id", "label", "status"], *facts)
        .join_from(identities, participants)
        .where(identities.c.run_id == run.id)
        .order_by(facts[0], participants.c.id)  # so that, of two spellings of one ID, a finisher's is kept
    )
    return {row.recruiter_id.lower(): Person._make(row) for row in connection.execute(query)}
