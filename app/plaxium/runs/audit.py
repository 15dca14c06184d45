"""The log of what researchers did. An entry is written in the transaction that it describes."""

import time

from sqlalchemy import Connection, insert

from plaxium.store.tables import audit_log


def record(
    connection: Connection, action: str, run: str | None, detail: str = "", participant: str | None = None
) -> None:
    """`detail` must never hold a recruiter ID or a key. `participant` is a label."""
    entry = {"at": time.time(), "action": action, "run": run, "participant": participant, "detail": detail}
    connection.execute(insert(audit_log), entry)
