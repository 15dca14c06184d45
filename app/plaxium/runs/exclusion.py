"""A researcher's decision to leave someone out of the results. It deletes nothing, and can be undone."""

from sqlalchemy import ColumnElement, update

from plaxium.errors import Refused
from plaxium.runs import audit
from plaxium.runs.lookup import Found
from plaxium.runs.mentions import Mentions
from plaxium.runs.places import recount
from plaxium.store.database import Database
from plaxium.store.tables import participants

MAX_REASON_LENGTH = 500


def exclude(db: Database, who: Found, reason: str) -> None:
    reason = " ".join(reason.replace("\0", "").split())
    if not 0 < len(reason) <= MAX_REASON_LENGTH:
        raise Refused(f"An exclusion needs a reason, of at most {MAX_REASON_LENGTH} characters.")
    # Reasons go into exports and the audit log, which hold no recruiter IDs.
    reason = Mentions([who.recruiter_id]).removed_from(reason)
    if not _change(db, who, reason, participants.c.excluded.is_(None), participants.c.status != "withdrawn"):
        state = "has withdrawn" if who.status == "withdrawn" else "is excluded already"
        raise Refused(f"{who.label} {state}.")


def include(db: Database, who: Found) -> None:
    """Also overrules a rule that was declared at launch."""
    if not _change(db, who, None, participants.c.excluded.is_not(None)):
        raise Refused(f"{who.label} is not excluded.")


def _change(db: Database, who: Found, reason: str | None, *provided: ColumnElement[bool]) -> bool:
    change = update(participants).where(participants.c.id == who.id, *provided).values(excluded=reason)
    with db.write() as connection:
        if changed := bool(connection.execute(change).rowcount):
            recount(connection, who.run_id, who.cell)
            audit.record(connection, "exclude" if reason else "include", who.run, reason or "", who.label)
    return changed
