"""Clears the database's files of what has been deleted from its tables.

A deleted row lives on in SQLite's write-ahead log, in copies that a split page left behind (even with secure_delete),
and in PostgreSQL's dead rows and column statistics. Only rewriting the tables removes those.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, update
from sqlalchemy.exc import OperationalError

from plaxium.store.database import Database
from plaxium.store.shared_values import first_value, get_value, set_value
from plaxium.store.tables import answers, audit_log, identities, participants, payments, shared_values

# Participants wait behind us while we wait for a reader, such as a backup. So we soon give up, and try again later.
LOCK_WAIT_MS = 1000
# A rewrite holds up participants for a moment, so withdrawals must not be able to cause one after another.
PURGE_EVERY_S = 300
_WANTED, _TRIED = "purge_wanted_at", "purge_tried_at"


def want_purge(connection: Connection) -> None:
    """Call in the transaction that deletes, so that a crash cannot leave the purge undone."""
    set_value(connection, _WANTED, repr(time.time()))


def purge(db: Database) -> bool:
    """False if the database was too busy. The purge is then still wanted."""
    with db.read() as connection:
        wanted = get_value(connection, _WANTED)
    tables = ", ".join(table.name for table in (identities, participants, answers, audit_log, payments))
    try:
        with _impatient(db) as connection:
            connection.exec_driver_sql("VACUUM" if db.is_sqlite else f"VACUUM (FULL, ANALYZE) {tables}")
    except OperationalError:
        return False
    if not empty_write_ahead_log(db):
        return False
    with db.write() as connection:
        connection.execute(
            delete(shared_values).where(shared_values.c.name == _WANTED, shared_values.c.value == wanted)
        )
    return True


def purge_when_due(db: Database) -> None:
    with db.read() as connection:
        wanted, tried = get_value(connection, _WANTED), get_value(connection, _TRIED) or "0"
    if wanted is None or time.time() < float(tried) + PURGE_EVERY_S:
        return
    claim = update(shared_values).where(shared_values.c.name == _TRIED, shared_values.c.value == tried)
    with db.write() as connection:
        first_value(connection, _TRIED, tried)
        is_ours = connection.execute(claim.values(value=repr(time.time()))).rowcount
    if is_ours:
        purge(db)


def empty_write_ahead_log(db: Database) -> bool:
    """False if a reader still needs it. PostgreSQL's log is not ours to empty."""
    if not db.is_sqlite:
        return True
    with _impatient(db) as connection:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy


@contextmanager
def _impatient(db: Database) -> Iterator[Connection]:
    with db.read().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.detach()  # so that no other work inherits the short wait
        setting = "PRAGMA busy_timeout" if db.is_sqlite else "SET lock_timeout"
        connection.exec_driver_sql(f"{setting} = {LOCK_WAIT_MS}")
        yield connection
