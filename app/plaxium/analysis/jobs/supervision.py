"""Starts a job's process, and copies what it reports into the database.

The child never touches the database: at the lowest priority it could be made to wait while holding a lock that
participants need.
"""

import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any

from sqlalchemy.exc import OperationalError

from plaxium.analysis.jobs.records import DIED, add_job, update_job
from plaxium.store.database import Database
from plaxium_model import Progress

Work = Callable[[Progress], dict[str, Any]]

MARK_EVERY_S = 1
MAX_MINUTES = 30
TOO_LONG = f"The computation was stopped after {MAX_MINUTES} minutes. The command line has no such limit."
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def start_job(db: Database, kind: str, work: Work, arguments: dict[str, Any], run_id: int | None = None) -> int:
    """Returns the job's id at once. `work` is pickled with its data; `arguments` only describes it, for a page."""
    pickled = pickle.dumps(work)
    job_id = add_job(db, kind, run_id, arguments)
    Thread(target=_supervise, args=[db, job_id, pickled], name=f"job-{job_id}", daemon=True).start()
    return job_id


def _supervise(db: Database, job_id: int, pickled: bytes) -> None:
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "plaxium.analysis.jobs"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD,
        creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
    )
    reported: dict[str, Any] = {"progress": 0}
    listener = Thread(target=_listen, args=[child, pickled, reported], daemon=True)
    listener.start()
    deadline = time.monotonic() + 60 * MAX_MINUTES
    try:
        while listener.is_alive() and time.monotonic() < deadline:
            with suppress(OperationalError):  # The work can go on while the database is away.
                if not update_job(db, job_id, {"progress": reported["progress"]}):
                    return
            listener.join(MARK_EVERY_S)
        failure = TOO_LONG if listener.is_alive() else DIED
        update_job(db, job_id, {"status": "failed", "result": {"failure": failure}} | reported)
    finally:
        child.kill()
        listener.join()


def _listen(child: subprocess.Popen[bytes], pickled: bytes, reported: dict[str, Any]) -> None:
    # A child that dies breaks the pipe, or leaves half a line.
    with suppress(OSError, json.JSONDecodeError), child:
        assert child.stdin
        assert child.stdout
        child.stdin.write(pickled)
        child.stdin.close()
        for line in child.stdout:
            reported |= json.loads(line)
