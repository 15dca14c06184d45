"""Writes out the blocks and populations of every cell."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from plaxium.study.block_checks import block_problems
from plaxium.study.blocks import BLOCK_KINDS, Block
from plaxium.study.checks import MISPLACED, PlacedCell, cell_problems
from plaxium.study.levels import for_cell, levels_wanted
from plaxium.study.place import Place
from plaxium.study.problems import MOST_PROBLEMS_SHOWN, StudyError, refuse, suggest, validated
from plaxium.study.schema import Cell, Outline
from plaxium.study.source import Source, WrittenBlock
from plaxium.study.tasks import Population

MAX_CELLS = 64
MAX_EXPANDED_BYTES = 4_000_000

_ADVICE = {
    key: f"it goes with {' or '.join(kind for kind, table in BLOCK_KINDS.items() if key in table.model_fields)} blocks."
    for table in BLOCK_KINDS.values()
    for key in table.model_fields
} | MISPLACED


def expand_cells(source: Source, outline: Outline) -> list[PlacedCell]:
    count, factors = math.prod(map(len, outline.factors.values())), source.place.at("factors")
    if count > MAX_CELLS:
        raise StudyError([f"{factors}: the factors make {count} cells, and the most is {MAX_CELLS}."])
    if count * source.size > MAX_EXPANDED_BYTES:
        most = f"with {count} cells, a study can be at most {MAX_EXPANDED_BYTES // count // 1000} kB"
        raise StudyError([f"{factors}: {most}, with its includes written out."])

    cells: list[PlacedCell] = []
    for row in itertools.product(*outline.factors.values()):
        try:
            cells.append(_cell(source, outline, dict(zip(outline.factors, row, strict=True))))
        except StudyError as error:
            if not cells:
                raise
            raise StudyError(f"{problem} (In the cell {', '.join(row)}.)" for problem in error.problems) from None
    return cells


def _cell(source: Source, outline: Outline, levels: dict[str, str]) -> PlacedCell:
    blocks, places, problems = [], [], list[str]()
    for written in source.blocks:
        try:
            wanted = levels_wanted(written.conditions, outline.factors)
            if "include" not in written.keys and all(levels[factor] in wanted[factor] for factor in wanted):
                blocks.append(_block(written, outline, levels))
                places.append(written.place.in_cell(levels))
        except StudyError as error:
            problems += error.problems
        if len(set(problems)) > MOST_PROBLEMS_SHOWN:
            break
    refuse(dict.fromkeys(problems))
    populations = _populations(source.tables.get("populations", {}), outline, levels, source.place.at("populations"))
    placed = PlacedCell(Cell(levels=levels, populations=dict(populations), blocks=tuple(blocks)), places)
    refuse(block_problems(outline, placed))
    refuse(cell_problems(outline, placed, source.place.in_cell(levels)))
    return placed


def _block(written: WrittenBlock, outline: Outline, levels: dict[str, str]) -> Block:
    keys = for_cell(written.keys, levels, outline.factors, written.place)
    kind = str(keys.get("kind", "")) if isinstance(keys, dict) else ""
    if kind not in BLOCK_KINDS:
        fault = f"`{kind:.60}` is not a kind of block" if kind else "`kind` is missing"
        raise StudyError([f"{written.place.at('kind')}: {fault}: {suggest(kind, BLOCK_KINDS)}"])
    if kind == "sample" and "frame" in levels:
        keys.setdefault("frame", levels["frame"])
    return validated(BLOCK_KINDS[kind], keys, written.place.in_cell(levels), ["when", "include"], _ADVICE)


def _populations(
    written: Any, outline: Outline, levels: dict[str, str], place: Place
) -> Iterator[tuple[str, Population]]:
    if not isinstance(written, dict):
        raise StudyError([f"{place}: begin each population with [populations.NAME]."])
    for name, keys in written.items():
        in_cell = for_cell(keys, levels, outline.factors, place.at(name))
        yield name, validated(Population, in_cell, place.at(name).in_cell(levels), misplaced=MISPLACED)
