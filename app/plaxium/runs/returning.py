"""Someone who comes back under the same recruiter ID."""

from sqlalchemy import update

from plaxium.recruiters.base import Arrival
from plaxium.runs.visit import arrival_of
from plaxium.store.database import Database
from plaxium.store.tables import identities


def note_return(db: Database, participant_id: int, arrival: Arrival) -> None:
    """They may have a new assignment or session, and only the newest can still be handed in and paid."""
    if not arrival.details:
        return
    with db.read() as connection:
        if arrival_of(connection, participant_id) == arrival:
            return
    with db.write() as connection:
        theirs = identities.c.participant_id == participant_id
        connection.execute(update(identities).where(theirs).values(details=arrival.details))
