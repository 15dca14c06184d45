"""What a researcher can change about a run after its launch."""

import time

from sqlalchemy import update

from plaxium.errors import Refused
from plaxium.runs import audit
from plaxium.runs.creation import check_places
from plaxium.runs.run import Run, RunStatus, list_runs
from plaxium.store.database import Database
from plaxium.store.tables import runs

_ACTIONS = {"open": "resume", "paused": "pause", "closed": "close"}


def set_status(db: Database, run: Run, status: RunStatus) -> None:
    """Only new arrivals are affected: those under way can always finish."""
    _require_link(run)
    with db.write() as connection:
        changed = connection.execute(
            update(runs).where(runs.c.id == run.id, runs.c.status != status).values(status=status)
        )
        if changed.rowcount:
            audit.record(connection, _ACTIONS[status], run.name)


def set_places(db: Database, run: Run, per_cell: int) -> None:
    _require_link(run)
    check_places(per_cell)
    with db.write() as connection:
        connection.execute(update(runs).where(runs.c.id == run.id).values(per_cell=per_cell))
        audit.record(connection, "places", run.name, f"from {run.per_cell} to {per_cell} a cell")


def unblind(db: Database, run: Run) -> None:
    if not run.is_blind:
        raise Refused(f"The run {run.name} is not blind.")
    with db.write() as connection:
        still_blind = (runs.c.id == run.id, runs.c.unblinded_at.is_(None))
        if connection.execute(update(runs).where(*still_blind).values(unblinded_at=time.time())).rowcount:
            audit.record(connection, "unblind", run.name)


def record_backup(db: Database) -> None:
    """A backup holds every rating, so each blind run's own log shows it too."""
    blind = [run.name for run in list_runs(db) if run.is_blind]
    with db.write() as connection:
        audit.record(connection, "backup", None, "the whole database")
        for name in blind:
            audit.record(connection, "backup", name, "holds the ratings of this run, which is blind")


def _require_link(run: Run) -> None:
    if not run.takes_participants:
        raise Refused(f"The run {run.name} is {run.source}, and cannot take participants.")
