"""`plaxium backup` and `plaxium restore`."""

from pathlib import Path

import click
from sqlalchemy.exc import OperationalError

from plaxium.cli.installation import connect
from plaxium.runs import audit
from plaxium.runs.control import record_backup
from plaxium.runs.run import list_runs
from plaxium.store import backup as backups


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the whole database into a new FILE. The server can keep running."""
    db = connect()
    backups.back_up(db, file)
    click.echo(f"Saved {file} ({file.stat().st_size / 1e6:.1f} MB). It holds recruiter IDs, so keep it private.")
    try:
        record_backup(db)
    except OperationalError as error:  # a full disk is just when a backup is needed
        click.echo(f"The backup is complete, but the audit log could not record it: {error.orig}", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from the backup in FILE."""
    db = connect()
    backups.restore(file, db)
    with db.write() as connection:
        audit.record(connection, "restore", None, "the whole database")
    click.echo(f"Restored {file}. Runs: {len(list_runs(db))}. Participants' links and the password are as they were.")
