"""Pauses the study on Prolific when its run is paused or closed, whoever or whatever did that."""

import time

from plaxium.errors import Refused
from plaxium.payments.posting import posting_of, save_posting
from plaxium.payments.prolific import study
from plaxium.runs.run import Run, list_runs
from plaxium.store.database import Database
from plaxium.store.tables import runs

RETRY_S = 30
RECHECK_S = 600  # for a study that somebody could start again on Prolific's site


def pause_studies_of_stopped_runs(db: Database) -> None:
    for run in list_runs(db, runs.c.recruiter == "prolific", runs.c.posting.is_not(None)):
        posting = posting_of(run)
        is_over = posting["stopped"] and posting["status"] not in ("UNPUBLISHED", "PAUSED")
        if run.status == "open" or (time.time() >= posting.get("check_at", 0) and not is_over):
            follow(db, run)


def follow(db: Database, run: Run) -> str | None:
    """Says so if it paused the study. A failure is kept, to be shown. Resuming is left to the researcher."""
    if run.recruiter_name != "prolific" or not run.posting:
        return None
    if run.status == "open":
        if run.posting["stopped"] or run.posting.get("check_at"):
            save_posting(db, run, {"stopped": False, "pause_failure": None, "check_at": 0})
        return None
    save_posting(db, run, {"check_at": time.time() + (RECHECK_S if run.posting["stopped"] else RETRY_S)})
    try:
        still_recruiting = posting_of(study.refreshed(db, run))["status"] in study.RECRUITING
        said = study.pause(db, run) if still_recruiting else None
    except Refused as failure:
        save_posting(db, run, {"pause_failure": str(failure)})
        return None
    save_posting(db, run, {"pause_failure": None})
    return said
