"""The files that a modeller brings: a similarity matrix, weights for the number rules, and mean ratings to fit."""

import math
from typing import BinaryIO

import numpy as np

from plaxium.errors import Refused
from plaxium.spreadsheet import Row, Table, is_number, plain_name, read_table
from plaxium.study.predictions import RatedCondition, rated_conditions
from plaxium.study.schema import Study
from plaxium_model import RULES, Condition, Curve
from plaxium_model.hypotheses.averaging import unknown_name
from plaxium_model.hypotheses.taxonomy import MAX_ITEMS

MAX_BYTES = 1_000_000
MAX_BYTES_OF_MEANS = 5_000_000
BLANKS = {"", "-", "–", "—", ".", "na", "n/a", "#n/a", "nan"}

Key = tuple[str, ...]  # A level of each factor, then the item.


def read_similarity(source: bytes | BinaryIO) -> tuple[list[str], list[list[float]]]:
    """Names head the columns and label the rows, in any order. Without row names, rows follow the columns' order.

    A blank cell is NaN, and so is a diagonal of zeros, which stands for pairs that nobody rated.
    A column of remarks is left out.
    """
    table = read_table(source, MAX_BYTES)
    labels = _label_column(table)
    columns = [i for i, name in enumerate(table.header.texts) if name and i != labels]
    rows = table.rows
    if labels is not None:
        by_name = _rows_by_name(rows, labels, [table.header.text(i) for i in columns], "column named")
        columns = [i for i in columns if table.header.text(i) in by_name or any(is_number(r.text(i)) for r in rows)]
        if missing := [table.header.text(i) for i in columns if table.header.text(i) not in by_name]:
            raise Refused(f"The matrix has a column for {missing[0]!r}, but no row.")
        rows = [by_name[table.header.text(i)] for i in columns]
    matrix = [[math.nan if row.text(i).casefold() in BLANKS else table.number(row, i) for i in columns] for row in rows]
    diagonal = range(min(len(rows), len(columns)))
    if all(matrix[i][i] == 0 or math.isnan(matrix[i][i]) for i in diagonal):
        for i in diagonal:
            matrix[i][i] = math.nan
    return [table.header.text(i) for i in columns], matrix


def _label_column(table: Table) -> int | None:
    """The column that names the rows: the one that repeats most of the headings."""
    if not table.rows:
        raise Refused("The matrix has a header, but no rows.")
    headings = [plain_name(cell) for cell in table.header.texts if cell]
    if (size := max(len(table.header.texts), len(table.rows))) > 2 * MAX_ITEMS:
        raise Refused(f"The matrix has {size:,} rows or columns, and a taxonomy takes at most {MAX_ITEMS} items.")
    values = {i: {plain_name(row.text(i)) for row in table.rows} - BLANKS for i in range(len(table.header.texts))}
    # Items may be numbered, so a headed column of numbers holds names only if there is a column to spare.
    spare = len(headings) > len(table.rows)
    if spare and all(map(is_number, table.header.texts)):
        raise Refused(f"Line {table.header.line} holds only numbers. Add a first row that names the items.")
    candidates = [
        column
        for column, cells in values.items()
        if cells and (spare or not table.header.text(column) or not any(map(is_number, cells)))
    ]
    matches = {column: len(values[column].intersection(headings)) for column in candidates}
    if matches and not any(matches.values()):
        raise Refused(
            f"No column repeats the names on line {table.header.line}. Begin each row with the name of its item."
        )
    return max(matches, key=matches.__getitem__, default=None)


def read_rule_weights(source: bytes | BinaryIO) -> dict[str, float]:
    """A table with the columns `rule` and `weight`."""
    table = read_table(source, MAX_BYTES, ["weight"])
    rule, weight = table.columns("rule", "weight")
    if not table.rows:
        raise Refused("The file has a header, but no weights.")
    return {
        name: table.number(row, weight) for name, row in _rows_by_name(table.rows, rule, list(RULES), "rule").items()
    }


def _rows_by_name(rows: list[Row], column: int, names: list[str], kind: str) -> dict[str, Row]:
    spelling = {plain_name(name): name for name in names}
    found: dict[str, Row] = {}
    for row in rows:
        name = spelling.get(plain_name(row.text(column)))
        if name is None:
            raise Refused(f"Line {row.line}: {unknown_name(kind, row.text(column), names)}")
        if name in found:
            raise Refused(f"Lines {found[name].line} and {row.line} are both for {name!r}.")
        found[name] = row
    return found


def read_cell_means(study: Study, source: bytes | BinaryIO) -> dict[str, list[Curve]]:
    """The curves of each task that the file has means for. The study says what each cell saw, and on what scale.

    One row a mean, with a column for each factor, `item` and `mean`. `n` and `sd` are needed only for intervals.
    """
    if not any(rated.condition for rated in rated_conditions(study)):
        raise Refused(f"No model predicts {study.name}, so there is nothing to fit.")
    table = read_table(source, MAX_BYTES_OF_MEANS)
    factors = [*study.factors, *study.within_factors]
    key_columns, number_columns = table.columns(*factors, "item"), table.columns("mean")
    if None not in (table.column("n"), table.column("sd")):
        number_columns += table.columns("n", "sd")
    keys_of = [
        (rated, [(*(rated.levels.get(factor, "") for factor in factors), item) for item in rated.items])
        for rated in rated_conditions(study)
        if rated.condition
    ]
    rows = _rows_by_key(study, table, key_columns, [key for _, keys in keys_of for key in keys])
    curves: dict[str, list[Curve]] = {}
    taken: dict[tuple[str, Key], Condition | None] = {}  # Counterbalanced orders share their means.
    for rated, keys in keys_of:
        own = [(at, key) for at, key in zip(rated.positions, keys, strict=True) if key in rows]
        found = [(at, rows[key]) for at, key in own if (rated.task, key) not in taken]
        for _, key in own:
            if taken.setdefault((rated.task, key), rated.condition) != rated.condition:
                fault = f"the orders of {study.name} give different evidence for {', '.join(key)}"
                raise Refused(f"Line {rows[key].line}: {fault}, so its mean cannot be fitted. Import the ratings.")
        if found and rated.condition:
            curve = _curve(rated, rated.condition, table, number_columns, found)
            curves.setdefault(rated.task, []).append(curve)
    return curves


def _rows_by_key(study: Study, table: Table, columns: list[int], keys: list[Key]) -> dict[Key, Row]:
    if not table.rows:
        raise Refused("The file has a header, but no means.")
    spellings = [
        {plain_name(typed): name for name in dict.fromkeys(names) for typed in (*study.aliases.get(name, ()), name)}
        for names in zip(*keys, strict=True)
    ]

    def name_in(row: Row, column: int, spelling: dict[str, str]) -> str:
        if (name := spelling.get(plain_name(row.text(column)))) is None:
            known = list(dict.fromkeys(spelling.values()))
            raise Refused(f"Line {row.line}: {unknown_name(table.header.text(column), row.text(column), known)}")
        return name

    rated = set(keys)
    rows: dict[Key, Row] = {}
    for row in table.rows:
        key = tuple(name_in(row, column, spelling) for column, spelling in zip(columns, spellings, strict=True))
        if key not in rated:
            raise Refused(f"Line {row.line}: nobody in {study.name} rates {', '.join(key)}.")
        if key in rows:
            raise Refused(f"Lines {rows[key].line} and {row.line} are both for {', '.join(key)}.")
        rows[key] = row
    return rows


def _curve(
    rated: RatedCondition, condition: Condition, table: Table, columns: list[int], found: list[tuple[int, Row]]
) -> Curve:
    scale = rated.scale
    limits = [(scale.min, scale.max), (1, 10_000_000), (0, scale.span)]
    means, *spread = (
        np.array([_within(table, row, column, *limit) for _, row in found])
        for column, limit in zip(columns, limits, strict=False)
    )
    n, sd = (spread[0], spread[1] / scale.span) if spread else (None, None)
    positions = [position for position, _ in found]
    label = " ".join(rated.levels.values())
    return Curve(condition, positions, (means - scale.min) / scale.span, n, sd, label, (table, rated.cell))


def _within(table: Table, row: Row, column: int, lowest: float, highest: float) -> float:
    if not lowest <= (number := table.number(row, column)) <= highest:
        raise Refused(f"{table.locate(row, column)}: {number:g} does not lie between {lowest} and {highest:,}.")
    return number
