"""A run's participants, by the ID that their recruiter knows them under."""

import hashlib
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

    @property
    def digest(self) -> str:
        """Outlives an erasure, so that someone who then takes part again is not paid a bonus twice."""
        return hashlib.sha256(self.recruiter_id.casefold().encode()).hexdigest()[:20]


def people_of(connection: Connection, run: Run) -> dict[str, Person]:
    """Keyed in lower case: spreadsheets and people change the case of IDs, and recruiters' own never differ by it."""
    facts = (participants.c.completion_code.is_not(None), participants.c.excluded.is_not(None))
    query = (
        select(identities.c.recruiter_id, *participants.c["id", "label", "status"], *facts)
        .join_from(identities, participants)
        .where(identities.c.run_id == run.id)
        .order_by(participants.c.id)
    )
    return {row.recruiter_id.lower(): Person._make(row) for row in connection.execute(query)}
