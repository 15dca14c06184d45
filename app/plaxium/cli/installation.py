"""The database that commands work on."""

import click

from plaxium.settings import Settings
from plaxium.store.database import Database, open_database


def connect() -> Database:
    """Names the database on standard error, so that nobody works on the wrong one unawares."""
    db = open_database(Settings.from_environment())
    click.get_current_context().call_on_close(db.engine.dispose)
    click.echo(f"Database: {db.name}", err=True)
    return db
