"""Small values that every host must agree on."""

from sqlalchemy import Connection, select, update

from plaxium.store.database import insert_if_absent
from plaxium.store.tables import shared_values


def get_value(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(shared_values.c.value).where(shared_values.c.name == name))
    return value


def first_value(connection: Connection, name: str, proposed: str) -> str:
    """The stored value, which is `proposed` only for the first to ask."""
    insert_if_absent(connection, shared_values, [{"name": name, "value": proposed}])
    return str(get_value(connection, name))


def set_value(connection: Connection, name: str, value: str) -> None:
    insert_if_absent(connection, shared_values, [{"name": name, "value": value}])
    connection.execute(update(shared_values).where(shared_values.c.name == name).values(value=value))
