"""Brings a database's tables up to date. Safe when several servers start together."""

from sqlalchemy import Connection, Engine, inspect, text

from plaxium import folders
from plaxium.errors import Refused

ADVISORY_LOCK = 0x706C6178


def migrate(engine: Engine) -> None:
    known = sorted(path.name.partition("_")[0] for path in (folders.MIGRATIONS / "versions").glob("*.py"))
    with engine.connect() as connection:
        current = _revision(connection)
        if current == known[-1]:
            return
        if current is not None and current not in known:
            raise Refused("This database was written by a newer Plaxium. Upgrade Plaxium to open it.")
        # Whoever waits for this lock finds the work done, since Alembic reads the revision again.
        is_sqlite = engine.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({ADVISORY_LOCK})")
        _upgrade(connection)
        connection.commit()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and nearly every command finds nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folders.MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
