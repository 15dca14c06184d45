"""A participant's own deletion of their answers."""

from sqlalchemy import delete, update

from plaxium.runs import audit
from plaxium.runs.places import recount
from plaxium.runs.visit import Visit
from plaxium.store.database import Database
from plaxium.store.purge import empty_write_ahead_log, want_purge
from plaxium.store.tables import answers, participants


def withdraw(db: Database, visit: Visit) -> None:
    """The recruiter ID stays, so that the person can still be paid and cannot start again."""
    still_in = (participants.c.id == visit.id, participants.c.status != "withdrawn")
    blank = {"status": "withdrawn", "ratings": None, "flags": "", "quiz_failures": 0, "excluded": None}
    forget = update(participants).where(*still_in).values(blank)
    with db.write() as connection:
        if label := connection.scalar(forget.returning(participants.c.label)):
            connection.execute(delete(answers).where(answers.c.participant_id == visit.id))
            recount(connection, visit.run.id, visit.cell_number)
            audit.forget_reasons(connection, visit.run.name, label)
            audit.record(connection, "withdraw", visit.run.name, participant=label)
            want_purge(connection)  # too slow for a participant's request, so a chore does it
    if label:
        empty_write_ahead_log(db)
