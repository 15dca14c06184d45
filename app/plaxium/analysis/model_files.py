"""The files that a modeller brings: a similarity matrix, and weights for the number rules."""

import math
from typing import BinaryIO

from plaxium.errors import Refused
from plaxium.spreadsheet import Row, Table, read_table
from plaxium_model import RULES
from plaxium_model.hypotheses.examples import unknown_name

MAX_BYTES = 1_000_000
BLANKS = {"", "-", "–", "—", ".", "na", "n/a", "#n/a", "nan"}


def read_similarity(source: bytes | BinaryIO) -> tuple[list[str], list[list[float]]]:
    """Names head the columns, and begin the rows in any order. Without row names, rows follow the columns' order.

    A blank cell is NaN.
    """
    table = read_table(source, MAX_BYTES)
    named_rows = not table.header.cells[0] or len(table.rows) != sum(map(bool, table.header.cells))
    columns = [i for i, name in enumerate(table.header.cells) if name and (i or not named_rows)]
    names = [table.header.cells[i] for i in columns]
    rows = _in_order_of(names, table) if named_rows else table.rows
    return names, [
        [math.nan if row.cell(i).casefold() in BLANKS else table.number(row, i) for i in columns] for row in rows
    ]


def _in_order_of(names: list[str], table: Table) -> list[Row]:
    rows = _rows_by_name(table.rows, 0, names, "column named")
    if missing := [name for name in names if name not in rows]:
        raise Refused(f"The matrix has a column for {missing[0]!r}, but no row.")
    return [rows[name] for name in names]


def read_rule_weights(source: bytes | BinaryIO) -> dict[str, float]:
    """A table with the columns `rule` and `weight`."""
    table = read_table(source, MAX_BYTES)
    rule, weight = table.column("rule"), table.column("weight")
    if rule is None or weight is None:
        raise Refused(f"Line {table.header.line} must be a header with the columns 'rule' and 'weight'.")
    return {
        name: table.number(row, weight) for name, row in _rows_by_name(table.rows, rule, list(RULES), "rule").items()
    }


def _rows_by_name(rows: list[Row], column: int, names: list[str], kind: str) -> dict[str, Row]:
    spelling = {" ".join(name.casefold().split()): name for name in names}
    found: dict[str, Row] = {}
    for row in rows:
        name = spelling.get(" ".join(row.cell(column).casefold().split()))
        if name is None:
            raise Refused(f"Line {row.line}: {unknown_name(kind, row.cell(column), names)}")
        if name in found:
            raise Refused(f"Lines {found[name].line} and {row.line} are both for {name!r}.")
        found[name] = row
    return found
