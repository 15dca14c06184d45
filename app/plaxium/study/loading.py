"""From a study file to a resolved, checked study."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path, PurePath
from typing import Any

from plaxium import folders
from plaxium.study import checks
from plaxium.study.cells import MAX_CELLS, expand_cells, for_cell
from plaxium.study.document import Location
from plaxium.study.files import Files, StudyFiles, in_folder, shipped_studies
from plaxium.study.flow_checks import bonus_problems, exclusion_problems, score_problems
from plaxium.study.pictures import MAX_TOTAL_BYTES, prepared, stored_name
from plaxium.study.problems import MOST_PROBLEMS_SHOWN, StudyError, refuse, suggest, validated
from plaxium.study.schema import Materials, Outline, Study
from plaxium.study.source import Source, read_source, varying_by
from plaxium.study.tables import TrialTable, is_written_out, read_trial_table

# What a cover story can change in a task. The model and the analysis see none of it.
_ITEM_LOOK = {"__all__": {"label", "pictures", "mirror", "alt", "diameter_cm"}}
_LOOK: Any = {"tasks": {"__all__": {"items": _ITEM_LOOK, "captions": True, "scale": {"low", "high", "labels"}}}}


@dataclass(frozen=True)
class LoadedStudy:
    study: Study
    pictures: dict[str, bytes]  # by stored name
    texts: dict[str, str]  # the files as written, by name; the study file is first


def load_study(name_or_path: str) -> LoadedStudy:
    """A study that Plaxium ships, by name, or a study file."""
    return resolve_study(*locate_study(name_or_path))


def locate_study(name_or_path: str, other_names: Iterable[str] = ()) -> tuple[str, Files]:
    """The study file's name, and the files beside it. A misspelling may have meant one of `other_names`."""
    if name_or_path in shipped_studies():
        return f"{name_or_path}.toml", in_folder(folders.LIBRARY)
    path = Path(name_or_path)
    if not path.is_file():
        choices = [*other_names, *shipped_studies(), *(str(other) for other in path.parent.glob("*.toml*"))]
        raise StudyError([f"There is no study or file named `{name_or_path}`: {suggest(name_or_path, choices)}"])
    path = path.resolve()
    return path.name, in_folder(path.parent)


def resolve_study(file_name: str, own_files: Files) -> LoadedStudy:
    files = StudyFiles(own_files)
    source = read_source(file_name, files)
    if not source.tables and not source.blocks:
        raise StudyError([f"{source.location}: the file is empty. Begin with a copy of another study."])
    materials = _read_materials(source)
    cells = expand_cells(source, materials, partial(_read_table, files))
    names, pictures = _read_pictures(dict(_pictures_used(source.location, materials, cells)), files)
    fields = {key: getattr(materials, key) for key in Materials.model_fields}
    study = Study(**fields, name=PurePath(file_name).stem, cells=tuple(cell for cell, _ in cells), pictures=names)
    refuse(checks.column_problems(study, source.location, cells))
    refuse(score_problems(study, source.location))
    refuse(exclusion_problems(study, source.location.at("exclude_if")))
    refuse(bonus_problems(study, source.location.at("bonus")))
    return LoadedStudy(study, pictures, {document.name: document.text for document in source.documents})


def _read_materials(source: Source) -> Materials:
    top, shared = source.location, {key: value for key, value in source.tables.items() if key != "populations"}

    def outline_with(tasks: Any, location: Location) -> Outline:
        outline = validated(Outline, shared | {"tasks": tasks}, location, ["blocks", "populations"], checks.MISPLACED)
        refuse(checks.outline_problems(outline, location))
        return outline

    tasks, varying = shared.get("tasks", {}), varying_by(shared.get("tasks"))
    outline, looks = outline_with({} if varying else tasks, top), dict[str, Outline]()
    factors = outline.factors | outline.counterbalance
    named = {factor: levels for factor, levels in factors.items() if factor in varying}
    if math.prod(map(len, named.values())) > MAX_CELLS:
        raise StudyError([f"{top.at('tasks')}: the tasks can take at most {MAX_CELLS} forms."])
    for row in product(*named.values()) if varying else ():
        levels = dict(zip(named, row, strict=True))
        looks[" ".join(row)] = outline_with(for_cell(tasks, levels, factors, top.at("tasks")), top.in_cell(levels))
    outline = next(iter(looks.values()), outline)
    if len({look.model_dump_json(include={"tasks"}, exclude=_LOOK) for look in looks.values()}) > 1:
        can_vary = "an item's label, pictures, mirror, alt and diameter_cm, the captions and the scale's words"
        raise StudyError([f"{top.at('tasks')}: a task must be the same in every cell, but for {can_vary}."])
    fields = {key: getattr(outline, key) for key in Outline.model_fields}
    return Materials(**fields, look_factors=tuple(named), looks={key: look.tasks for key, look in looks.items()})


def _read_table(files: StudyFiles, name: str, location: Location) -> TrialTable:
    if is_written_out(name):
        return read_trial_table(f"{location}, the table", name.encode())
    if (content := files.read(name)) is None:
        raise StudyError([f"{location}: the table `{name:.200}` was not found. {files.advice_for(name[:200])}"])
    return read_trial_table(name, content)


def _pictures_used(
    top: Location, materials: Materials, cells: list[checks.LocatedCell]
) -> Iterator[tuple[str, Location]]:
    for name, item in materials.items_in_every_look:
        location = top.at("tasks", materials.task_of[name], "items", name, "pictures")
        yield from ((picture, location) for picture in item.pictures)
    for cell in cells:
        for block, location in cell.blocks:
            yield from product(block.picture_names(materials), [location.at("pictures")])


def _read_pictures(used: dict[str, Location], files: StudyFiles) -> tuple[dict[str, str], dict[str, bytes]]:
    names, pictures, problems, total_bytes = {}, {}, list[str](), 0
    for name, location in used.items():
        try:
            content = files.read(name)
            if content is None:
                raise StudyError([f"the picture `{name}` was not found. {files.advice_for(name)}"])
            content = prepared(name, content)
            total_bytes += len(content)
            if total_bytes > MAX_TOTAL_BYTES:
                problems.append(f"{location}: the pictures come to more than {MAX_TOTAL_BYTES // 1_000_000} MB.")
                break
            names[name] = stored_name(name, content)
            pictures[names[name]] = content
        except StudyError as error:
            problems.append(f"{location}: {error}")
        if len(problems) > MOST_PROBLEMS_SHOWN:
            break
    refuse(problems)
    return names, pictures
