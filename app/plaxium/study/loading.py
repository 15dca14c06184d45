"""From a study file to a resolved, checked study."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from plaxium import folders
from plaxium.study import checks
from plaxium.study.blocks import BLOCK_KINDS, Block
from plaxium.study.files import FileReader, folder_reader, shipped_studies, with_shipped
from plaxium.study.levels import applies, for_cell
from plaxium.study.pictures import MAX_TOTAL_BYTES, stored_name
from plaxium.study.problems import StudyError, suggest, validated
from plaxium.study.schema import Cell, Outline, Study
from plaxium.study.source import Source, WrittenBlock, read_source
from plaxium.study.tasks import Population

MAX_CELLS = 64


@dataclass(frozen=True)
class LoadedStudy:
    study: Study
    pictures: dict[str, bytes]  # by stored name
    texts: dict[str, str]  # the files as written, by name; the study file is first


def load_study(name_or_path: str) -> LoadedStudy:
    """A study that Plaxium ships, by name, or a study file."""
    if name_or_path in shipped_studies():
        return resolve_study(f"{name_or_path}.toml", folder_reader(folders.STUDIES))
    path = Path(name_or_path)
    if not path.is_file():
        choices = [*shipped_studies(), *(str(other) for other in path.parent.glob("*.toml"))]
        raise StudyError([f"There is no study or file named `{name_or_path}`: {suggest(name_or_path, choices)}"])
    path = path.resolve()
    return resolve_study(path.name, folder_reader(path.parent))


@cache
def load_shipped() -> dict[str, LoadedStudy]:
    return {name: load_study(name) for name in shipped_studies()}


def resolve_study(file_name: str, own_files: FileReader) -> LoadedStudy:
    read = with_shipped(own_files)
    source = read_source(file_name, read)
    shared = {key: value for key, value in source.tables.items() if key != "populations"}
    outline = validated(Outline, shared, file_name, other_keys=["blocks", "populations"])
    _refuse([f"{file_name}: {problem}" for problem in checks.outline_problems(outline)])
    if (count := math.prod(map(len, outline.factors.values()))) > MAX_CELLS:
        raise StudyError([f"{file_name}: the factors make {count} cells, and the most is {MAX_CELLS}."])

    crossed = itertools.product(*outline.factors.values())
    cells = tuple(_cell(source, outline, dict(zip(outline.factors, row, strict=True)), file_name) for row in crossed)
    names, pictures = _read_pictures(outline, cells, read, file_name)
    fields = {key: getattr(outline, key) for key in Outline.model_fields}
    study = Study(**fields, name=PurePath(file_name).stem, cells=cells, pictures=names)
    _refuse([f"{file_name}: {problem}" for problem in checks.column_problems(study)])
    return LoadedStudy(study, pictures, source.texts)


def _cell(source: Source, outline: Outline, levels: dict[str, str], file_name: str) -> Cell:
    blocks, places, problems = [], [], []
    for written in source.blocks:
        try:
            if all([applies(when, levels, outline.factors, written.place) for when in written.conditions]):  # noqa: C419
                blocks.append(_block(written, outline, levels))
                places.append(written.place)
        except StudyError as error:
            problems += error.problems
    _refuse(problems)
    populations = dict(_populations(source.tables.get("populations", {}), outline, levels, file_name))
    cell = Cell(levels=levels, populations=populations, blocks=tuple(blocks))
    _refuse(
        [f"{file_name if i is None else places[i]}: {problem}" for i, problem in checks.cell_problems(outline, cell)]
    )
    return cell


def _block(written: WrittenBlock, outline: Outline, levels: dict[str, str]) -> Block:
    keys = for_cell(written.keys, levels, outline.factors, written.place)
    kind = str(keys.get("kind", ""))
    if kind not in BLOCK_KINDS:
        fault = f"`{kind}` is not a kind of block" if kind else "`kind` is missing"
        raise StudyError([f"{written.place}: {fault}: {suggest(kind, BLOCK_KINDS)}"])
    if kind == "sample" and "frame" in levels:
        keys.setdefault("frame", levels["frame"])
    return validated(BLOCK_KINDS[kind], keys, written.place, other_keys=["when", "include"])


def _populations(
    written: Any, outline: Outline, levels: dict[str, str], file_name: str
) -> Iterator[tuple[str, Population]]:
    if not isinstance(written, dict):
        raise StudyError([f"{file_name}: begin each population with [populations.NAME]."])
    for name, keys in written.items():
        place = f"{file_name}, [populations.{name}]"
        yield name, validated(Population, for_cell(keys, levels, outline.factors, place), place)


def _read_pictures(
    outline: Outline, cells: tuple[Cell, ...], read: FileReader, file_name: str
) -> tuple[dict[str, str], dict[str, bytes]]:
    of_items = (name for item in outline.items.values() for name in item.pictures)
    of_blocks = (name for cell in cells for block in cell.blocks for name in block.pictures)
    names, pictures, problems, total_bytes = {}, {}, [], 0
    for name in dict.fromkeys([*of_items, *of_blocks]):
        content = read(name)
        if content is None:
            problems.append(f"{file_name}: the picture `{name}` was not found. Put it in the study's folder.")
            continue
        total_bytes += len(content)
        if total_bytes > MAX_TOTAL_BYTES:
            raise StudyError([f"{file_name}: the pictures come to more than {MAX_TOTAL_BYTES // 1_000_000} MB."])
        names[name] = stored_name(name, content)
        pictures[names[name]] = content
    _refuse(problems)
    return names, pictures


def _refuse(problems: list[str]) -> None:
    if problems:
        raise StudyError(problems)
