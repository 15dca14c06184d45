"""Pictures live in the database, under a digest of their content, so that every host has them as they were."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from plaxium.store.database import insert_if_absent
from plaxium.store.tables import pictures


def save_pictures(connection: Connection, contents: Mapping[str, bytes]) -> None:
    insert_if_absent(connection, pictures, [{"name": name, "content": contents[name]} for name in sorted(contents)])


def read_picture(connection: Connection, name: str) -> bytes | None:
    content: bytes | None = connection.scalar(select(pictures.c.content).where(pictures.c.name == name))
    return content
