"""A participant's own deletion of their answers."""

from sqlalchemy import delete, update

from plaxium.runs import audit
from plaxium.runs.places import recount
from plaxium.runs.visit import Visit
from plaxium.store.database import Database
from plaxium.store.tables import answers, participants


def withdraw(db: Database, visit: Visit) -> None:
    """The recruiter ID stays, so that the person can still be paid and cannot start again."""
    still_in = (participants.c.id == visit.id, participants.c.status != "withdrawn")
    forget = update(participants).where(*still_in).values(status="withdrawn", ratings=None, flags="", quiz_failures=0)
    with db.write() as connection:
        if label := connection.scalar(forget.returning(participants.c.label)):
            connection.execute(delete(answers).where(answers.c.participant_id == visit.id))
            recount(connection, visit.run.id, visit.cell_number)
            audit.record(connection, "withdraw", visit.run.name, participant=label)
