"""A study in plain words: what each cell sees, what the model is given, and what it predicts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from plaxium.study.blocks import Block
from plaxium.study.blocks.base import Stage
from plaxium.study.checks import placeholders
from plaxium.study.fields import Section
from plaxium.study.plan import make_plan
from plaxium.study.predictions import RatedCondition, on_scale, parameters_in_words, predict_study, rated_conditions
from plaxium.study.schema import Cell, Study
from plaxium.study.tasks import Task
from plaxium.text import counted, spell_out

PREDICTING_S = 1.0

Predicted = list[tuple[RatedCondition, Sequence[float]]]


@dataclass(frozen=True)
class CellSummary:
    label: str
    screens: int  # from consent to debriefing, with no quiz failed
    stages: list[Stage]


@dataclass(frozen=True)
class DesignSummary:
    facts: list[str]
    cells: list[CellSummary]
    notes: list[str]  # what is allowed, but may not be meant


def check_design(study: Study) -> DesignSummary:
    """The last checks of a study file, and its summary. Hundreds of hard predictions would take minutes."""
    return summarise_design(study, predict_study(study, PREDICTING_S))


def summarise_design(study: Study, prediction: Sequence[Sequence[float]]) -> DesignSummary:
    predicted = list(zip(rated_conditions(study), prediction, strict=True))
    cells = [
        CellSummary(
            spell_out(cell.levels) or cell.label,
            2 + len(make_plan(study, cell, 0).steps) - sum(block.can_be_failed for block in cell.blocks),
            list(_stages(study, cell, [one for one in predicted if one[0].cell == number])),
        )
        for number, cell in enumerate(study.cells)
    ]
    facts = [
        *(f"Between participants: {name} ({', '.join(levels)})" for name, levels in study.factors.items()),
        *(f"Within participants: {name} ({', '.join(levels)})" for name, levels in study.within_factors.items()),
        *(_task(name, task) for name, task in study.tasks.items()),
    ]
    return DesignSummary(facts, cells, list(_notes(study)))


def _task(name: str, task: Task) -> str:
    if not task.has_model:
        return f"Task {name}: no model."
    model = f"{task.predictor.label}, {task.positions} positions, {parameters_in_words(task)}"
    return f"Task {name}: rated from {task.scale.min} to {task.scale.max}. {model}. {task.model_note}".strip()


def _stages(study: Study, cell: Cell, predicted: Predicted) -> Iterator[Stage]:
    for are_pages, group in groupby(cell.blocks, key=lambda block: block.is_instruction):
        blocks = list(group)
        if are_pages:
            yield Stage(counted(len(blocks), "page"), tuple(_populations(cell, blocks)))
        for block in blocks:
            own = [one for one in predicted if cell.blocks[one[0].block] is block and one[0].condition]
            for stage in block.stages():
                yield stage._replace(details=_prediction(study, *own[0])) if own else stage


def _populations(cell: Cell, blocks: Iterable[Block]) -> Iterator[str]:
    for name in dict.fromkeys(block.population for block in blocks if block.population):
        groups = cell.populations[name].groups
        yield f"Population {name}: {', '.join(f'{group.count} {label}' for label, group in groups.items())}"


def _prediction(study: Study, rated: RatedCondition, probabilities: Sequence[float]) -> tuple[str, ...]:
    given = [
        f"Given to the model: {sample.frame} frame, {status} "
        + ", ".join(f"{count} at position {at}" for at, count in enumerate(counts, 1) if count)
        for sample in rated.condition.samples
        for status, counts in (("positive", sample.positive), ("negative", sample.negative))
        if any(counts)
    ] or ["Given to the model: no evidence, so it predicts from its prior"]
    if alphas := rated.condition.fixed_alpha:
        given.append(f"Base rates: {', '.join(f'alpha {alpha:g} at position {at}' for at, alpha in alphas.items())}")
    if not probabilities:
        return *given, "Not predicted here, to keep the check quick. A launch predicts it, and refuses it if it cannot."
    ratings = zip(rated.items, on_scale(probabilities, study.tasks[rated.task].scale), strict=True)
    given.append(f"Predicted: {', '.join(f'{item} {rating:.1f}' for item, rating in ratings)}")
    return tuple(given)


def _notes(study: Study) -> Iterator[str]:
    if blanks := placeholders(study.consent.text + study.debrief.text):
        yield f"Before a real run, fill in {', '.join(blanks)}. A pilot can run as it is."
    first_like: dict[str, Cell] = {}
    for cell in study.cells:
        first = first_like.setdefault(cell.model_dump_json(exclude={"levels"}), cell)
        if first is not cell:
            yield f"The cells “{first.label}” and “{cell.label}” see the same screens. Use `when` or by_FACTOR."
    if not study.language.lower().startswith("en") and (english := list(dict.fromkeys(_left_in_english(study)))):
        yield f"The language is {study.language}, but these still have their English text: {', '.join(english)}."


def _left_in_english(study: Study) -> Iterator[str]:
    tables: list[tuple[str, Section, Iterable[str]]] = [
        ("consent", study.consent, ("title", "agree", "decline")),
        ("debrief", study.debrief, ("title",)),
        ("wording", study.wording, type(study.wording).model_fields),
    ]
    tables += [one for cell in study.cells for block in cell.blocks for one in block.english_defaults(study)]
    return (f"{name}.{key}" for name, table, keys in tables for key in keys if key not in table.model_fields_set)
