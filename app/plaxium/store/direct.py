"""Statements that run on every screen. SQLAlchemy writes their SQL once, and after that only the driver is called."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler


class _Compiled(NamedTuple):
    sql: str
    order: list[str] | None  # where the driver takes values by position
    converters: dict[str, Callable[[Any], Any]]


def run_directly(connection: Connection, statement: ClauseElement, values: Mapping[str, Any]) -> Any:
    """Returns the driver's cursor, whose rows are plain tuples. Every value in the statement must be a bindparam."""
    dialect = connection.dialect
    sql, order, converters = _compile(dialect, statement, tuple(values))
    given = {**values, **{name: convert(values[name]) for name, convert in converters.items()}}
    driver_error = dialect.loaded_dbapi.Error
    try:
        cursor = connection.connection.cursor()
        cursor.execute(sql, given if order is None else [given[name] for name in order])
    except driver_error as error:
        if dialect.is_disconnect(error, connection.connection, None):
            connection.invalidate()
        raise DBAPIError.instance(sql, None, error, driver_error, dialect=dialect) from error
    return cursor


@cache
def _compile(dialect: Dialect, statement: ClauseElement, names: tuple[str, ...]) -> _Compiled:
    compiled = statement.compile(dialect=dialect, column_keys=list(names))
    assert isinstance(compiled, SQLCompiler)
    converters = {name: compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names}
    return _Compiled(compiled.string, compiled.positiontup, {name: f for name, f in converters.items() if f})
