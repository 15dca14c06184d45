"""Designs that are well formed but impossible, or that would label data wrongly."""

from collections import Counter
from collections.abc import Iterable, Iterator

from plaxium.study.blocks import BaseBlock, Page, Quiz, Rate, Sample, Survey
from plaxium.study.fields import MAX_COUNT
from plaxium.study.problems import suggest
from plaxium.study.schema import Cell, Outline, Study

MAX_SCALE_POINTS = 21
MAX_PROBES = 500
# Exports and forms have fields of these names, so a factor or a survey question cannot.
RESERVED_COLUMNS = frozenset(
    {"participant", "run", "source", "status", "usable", "excluded", "flags", "task", "item", "position", "rating"}
    | {"trial", "rt_ms", "started_at", "finished_at", "duration_s", "quiz_attempts", "completion_code", "recruiter_id"}
    | {"turn", "left_tab", "display_scale", "automated"}
)


def outline_problems(outline: Outline) -> Iterator[str]:
    for factor, levels in outline.factors.items():
        yield from _repeats(levels, f"among the levels of {factor}")
    yield from _repeats((item for task in outline.tasks.values() for item in task.items), "among the items")
    for name, task in outline.tasks.items():
        if not 2 <= len(task.scale.points) <= MAX_SCALE_POINTS:
            yield f"the scale of [tasks.{name}] needs `min` below `max`, and at most {MAX_SCALE_POINTS} points."
        for item_name, item in task.items.items():
            if item.position > task.positions:
                yield f"the item {item_name} is at position {item.position:g}, but `positions` is {task.positions}."
            if not item.label and not (item.pictures and item.alt):
                yield f"the item {item_name} needs a `label`, or `pictures` with `alt` text that describes them."


def cell_problems(outline: Outline, cell: Cell) -> Iterator[tuple[int | None, str]]:
    """Each problem with the index of its block, or None where it concerns the whole cell."""
    for name, population in cell.populations.items():
        for item in (item for group in population.groups.values() for item in group.items):
            if item not in outline.items:
                yield None, f"in [populations.{name}], `{item}` is not an item: {suggest(item, outline.items)}"
            elif not (outline.items[item].diameter_cm and outline.items[item].pictures):
                yield None, f"the item {item} needs `pictures` and `diameter_cm` to be drawn in [populations.{name}]."
        if not 1 <= sum(group.count for group in population.groups.values()) <= MAX_COUNT:
            yield None, f"the counts in [populations.{name}] must come to between 1 and {MAX_COUNT}."

    for index, block in enumerate(cell.blocks):
        yield from ((index, problem) for problem in _block_problems(outline, cell, index, block))

    rated = [
        " ".join([item, *sorted(block.within.values())])
        for block in cell.blocks
        if isinstance(block, Rate)
        for item in block.items
    ]
    if not 1 <= len(rated) <= MAX_PROBES:
        yield None, f"the cell “{cell.label}” needs between 1 and {MAX_PROBES} ratings, from blocks of kind rate."
    hint = "in one cell's ratings. Tell repeated rate blocks apart with `within`, as in within.sample_size = 6"
    questions = (question.name for block in cell.blocks if isinstance(block, Survey) for question in block.questions)
    for problem in (
        *_repeats(rated, hint),
        *_repeats(questions, "among the names of survey questions"),
        *_repeats((block.name for block in cell.blocks if block.name), "among the names of blocks"),
    ):
        yield None, problem


def column_problems(study: Study) -> Iterator[str]:
    own = [*study.factors, *study.within_factors, *study.survey_questions]
    yield from _repeats(
        [*own, *dict.fromkeys(probe.item for probe in study.probes)], "among factors, questions and items"
    )
    for name in own:
        if name.lower() in RESERVED_COLUMNS:
            yield f"`{name}` is a name that Plaxium uses for its own data. Choose another name."
    for task in study.tasks:
        if len({tuple(dict(probe.within)) for probe in study.probes if probe.task == task}) > 1:
            yield f"every rate block of the task {task} needs the same keys under `within`."


def _block_problems(outline: Outline, cell: Cell, index: int, block: BaseBlock) -> Iterator[str]:
    earlier = cell.blocks[:index]
    if block.population and block.population not in cell.populations:
        yield f"`{block.population}` is not a population: {suggest(block.population, cell.populations)}"
    if isinstance(block, Page | Rate) and block.show_sample and not any(isinstance(b, Sample) for b in earlier):
        yield "`show_sample` needs a sample block before it."
    if isinstance(block, Survey):
        yield from _survey_problems(block)
    elif isinstance(block, Quiz):
        yield from _quiz_problems(block, earlier)
    elif isinstance(block, Sample):
        yield from _sample_problems(outline, block)
    elif isinstance(block, Rate):
        yield from _item_problems(outline, block.items) or _rate_problems(outline, cell, block, earlier)


def _survey_problems(survey: Survey) -> Iterator[str]:
    for question in survey.questions:
        if (question.answer == "choice") != bool(question.options):
            yield f'the question {question.name} needs both answer = "choice" and `options`, or neither.'
        if question.min > question.max:
            yield f"the question {question.name} has `min` above `max`."


def _quiz_problems(quiz: Quiz, earlier: tuple[BaseBlock, ...]) -> Iterator[str]:
    for number, question in enumerate(quiz.questions, 1):
        yield from _repeats(question.options, f"among the options of question {number}")
        if not 1 <= question.right <= len(question.options):
            yield f"question {number} has no right answer: `right` must be from 1 to {len(question.options)}."
    names = [block.name for block in earlier]
    if quiz.back_to not in names:
        yield f"`back_to` must be the `name` of an earlier block: {suggest(quiz.back_to, filter(None, names))}"
    elif not all(isinstance(block, Page) for block in earlier[names.index(quiz.back_to) :]):
        yield "only pages can stand between `back_to` and its quiz, since a failed quiz shows them again."


def _sample_problems(outline: Outline, sample: Sample) -> Iterator[str]:
    draws = len(sample.observations)
    yield from _item_problems(outline, [*sample.positive, *sample.negative, *sample.unknown])
    if not 1 <= draws <= MAX_COUNT:
        yield f"a sample needs 1 to {MAX_COUNT} draws in all, such as positive = {{ ITEM = 3 }}; this has {draws}."
    if sample.display == "boxes" and draws > sample.boxes:
        yield f"there are more draws ({draws}) than boxes ({sample.boxes}). Raise `boxes`."


def _rate_problems(outline: Outline, cell: Cell, rate: Rate, earlier: tuple[BaseBlock, ...]) -> Iterator[str]:
    for item in rate.items:
        if not outline.items[item].position.is_integer():
            yield f"the item {item} is rated, so its position must be a whole number."
    label = (cell.levels | rate.within).get("sample_size", "")
    task = outline.task_of[rate.items[0]]
    samples = (block for block in earlier if isinstance(block, Sample))
    seen = [status for block in samples for item, status in block.observations if outline.task_of.get(item) == task]
    if label.isdecimal() and int(label) not in (len(seen), seen.count("positive")):
        yield f"these ratings would be labelled sample_size {label}, but {len(seen)} draws come before them."


def _item_problems(outline: Outline, items: Iterable[str]) -> list[str]:
    names = list(items)
    unknown = [
        f"`{name}` is not an item: {suggest(name, outline.items)}" for name in names if name not in outline.items
    ]
    if not unknown and len({outline.task_of[name] for name in names}) > 1:
        return ["the items of one block must belong to one task."]
    return unknown


def _repeats(names: Iterable[str], where: str) -> Iterator[str]:
    return (f"`{name}` stands twice {where}." for name, n in Counter(map(str.lower, names)).items() if n > 1)
