"""A study's predictions, and people simulated round them. The model is given just what the screens show."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from plaxium.errors import Refused
from plaxium.study.blocks import Block
from plaxium.study.problems import StudyError, suggest
from plaxium.study.schema import Cell, Probe, Study
from plaxium.study.tables import Evidence, Trial
from plaxium.study.tasks import Scale, Task
from plaxium.text import spell_out
from plaxium_model import Condition, Frame, ModelError, Sample
from plaxium_model.models import Array
from plaxium_model.people import Raters


@dataclass(frozen=True)
class RatedCondition:
    """The probes of one cell that share a block, a measure, their levels and their evidence.

    `items`, `positions` and `probes` run in parallel. Where nothing is predicted, `condition` is None.
    """

    cell: int
    block: int
    task: str
    measure: str
    scale: Scale
    levels: dict[str, str]  # between and within participants
    items: tuple[str, ...]
    positions: tuple[int, ...]
    probes: tuple[int, ...]
    condition: Condition | None

    @property
    def name(self) -> str:
        """What its prediction is stored under, such as "rocks: frame = category, sample_size = 2"."""
        return f"{self.task}: {spell_out(dict(sorted(self.levels.items())))}"

    def at_probes(self, by_position: Any) -> list[float]:
        return [float(by_position[position - 1]) for position in self.positions]


def rated_conditions(study: Study) -> list[RatedCondition]:
    return [
        rated
        for number, cell in enumerate(study.cells)
        for index in range(len(cell.blocks))
        for rated in _conditions_of(study, number, index)
    ]


def _conditions_of(study: Study, number: int, index: int) -> Iterator[RatedCondition]:
    cell, groups = study.cells[number], dict[Any, list[tuple[Probe, Trial]]]()
    for probe, trial, _ in study.probes_in(cell.blocks[index]):
        groups.setdefault((probe.task, probe.measure, trial.within, trial.evidence), []).append((probe, trial))
    predicted = next((name for question in cell.blocks[index].asks(study) for name in question.scales), None)
    for (task, measure, within, evidence), group in groups.items():
        is_predicted = task in study.modelled_tasks and measure == predicted
        yield RatedCondition(
            number,
            index,
            task,
            measure,
            study.measures[task, measure],
            cell.levels | dict(within),
            tuple(probe.item for probe, _ in group),
            tuple(int(trial.position or 0) for _, trial in group),
            tuple(study.probes[probe] for probe, _ in group),
            _condition(study, task, cell, index, evidence) if is_predicted else None,
        )


def parameters_in_words(task: Task) -> str:
    return spell_out(task.predictor.in_words(task.parameters)) or "no parameters"


def check_tasks(study: Study) -> None:
    for name, task in study.modelled_tasks.items():
        if problems := [f"{study.name}.toml, [tasks.{name}]: {problem}" for problem in _task_problems(task)]:
            raise StudyError(problems)


def predict_study(study: Study, within_s: float = math.inf) -> list[list[float]]:
    """For each of `rated_conditions`, the probability at each probe. A new run stores this.

    It is also the last check of a study file: a design that its model cannot predict raises StudyError.
    After `within_s` of processor time, a condition is left empty unless it is its task's first.
    """
    check_tasks(study)
    deadline, begun, predictions = time.thread_time() + within_s, set(), []

    @cache  # Cells often differ in ways that the model does not see.
    def predict(task_name: str, condition: Condition) -> Array:
        task = study.tasks[task_name]
        return task.predictor.predict(condition, task.predictor.own_values(task.parameters)).mean

    try:
        for rated in rated_conditions(study):
            is_late = rated.task in begun and time.thread_time() > deadline
            condition = None if is_late else rated.condition
            predictions.append(rated.at_probes(predict(rated.task, condition)) if condition else [])
            begun.add(rated.task)
    except ModelError as error:
        raise StudyError([f"{study.name}.toml: the model cannot predict this design. {error}"]) from error
    return predictions


def by_name(study: Study, prediction: Sequence[Sequence[float]]) -> dict[str, dict[str, float]]:
    """The result of `predict_study` as a run stores it: by condition, then by item."""
    named: dict[str, dict[str, float]] = {}
    for rated, probabilities in zip(rated_conditions(study), prediction, strict=True):
        if rated.condition:
            named.setdefault(rated.name, {}).update(zip(rated.items, probabilities, strict=True))
    return named


def on_scale(probabilities: Sequence[float], scale: Scale) -> list[float]:
    return [scale.min + probability * scale.span for probability in probabilities]


def _condition(study: Study, task: str, cell: Cell, index: int, own: Evidence | None) -> Condition | None:
    """None where people reach the block with different evidence."""
    size, earlier = study.tasks[task].positions, cell.blocks[:index]
    shown = tuple(block for _, block in cell.evidence_before(index, task, study))
    if own:
        samples: tuple[Sample, ...] = (Sample(own.frame, *(_by_position(Counter(at), size) for at in own[1:])),)
    elif any(block.show_if not in ((), cell.blocks[index].show_if) or not block.observations for block in shown):
        return None
    else:
        samples = _samples(study, task, shown)
    base_rates, parameters = _base_rate(study, task, cell, earlier, samples), study.tasks[task].parameters
    # Only a model that uses base rates has these settings.
    alphas = {at: parameters.get(f"alpha_{standing}") for at, standing in base_rates.items()}
    return Condition(samples, {at: alpha for at, alpha in alphas.items() if alpha is not None})


def _samples(study: Study, task: str, blocks: tuple[Block, ...]) -> tuple[Sample, ...]:
    """One for each frame used. Observations of unknown status say nothing."""
    tallies: dict[Frame, dict[str, Counter[float]]] = {}
    for block in blocks:
        for (item, status, frame), count in block.observations.items():
            if study.task_of[item] == task and status != "unknown":
                tally = tallies.setdefault(frame, {"positive": Counter(), "negative": Counter()})
                tally[status][study.items[item].position] += count
    size = study.tasks[task].positions
    counts = tuple(
        Sample(frame, _by_position(tally["positive"], size), _by_position(tally["negative"], size))
        for frame, tally in tallies.items()
    )
    return counts or (Sample("random", (0,) * size, (0,) * size),)


def _by_position(tally: Counter[float], size: int) -> tuple[int, ...]:
    """Things halfway between two positions are shared between them, the odd one going up, as in the paper."""
    counts = [0] * size
    for position, count in tally.items():
        counts[math.floor(position) - 1] += count // 2
        counts[math.ceil(position) - 1] += count - count // 2
    return tuple(counts)


def _base_rate(
    study: Study, task: str, cell: Cell, blocks: tuple[Block, ...], samples: tuple[Sample, ...]
) -> dict[int, Literal["common", "rare"]]:
    """The standing, in the population shown last, of each group that the positive observations came from."""
    sampled = {position for sample in samples for position, count in enumerate(sample.positive, 1) if count}
    for block in reversed(blocks):
        population = cell.populations.get(block.population or "")
        groups = {
            name: {int(study.items[item].position) for item in group.items if study.task_of[item] == task}
            for name, group in (population.groups.items() if population else ())
        }
        if population and any(groups.values()):
            standings = ((population.standing(name), at) for name, at in groups.items() if at & sampled)
            return {position: standing for standing, at in standings if standing for position in sorted(at)}
    return {}


def _task_problems(task: Task) -> Iterable[str]:
    model = task.predictor
    known = [*model.defaults, *model.settings]
    for name in task.parameters:
        if name not in known:
            yield f"`{name}` is not a parameter of the {task.model} model: {suggest(name, known)}"
    if model.items and len(model.items) != task.positions:
        yield f"the {task.model} model needs positions = {len(model.items)}."


class SimulatedPeople:
    """`prediction` holds the probabilities at the probes of each of `rated_conditions`."""

    def __init__(self, study: Study, prediction: Sequence[Sequence[float]]) -> None:
        self._shape = len(study.cells), len(study.probes)
        self._cells: list[tuple[list[int], Raters, list[int]]] = []
        conditions = list(
            zip(
                rated_conditions(study),
                (
                    np.array(own or [0.5] * len(r.items))
                    for r, own in zip(rated_conditions(study), prediction, strict=True)
                ),
                strict=True,
            )
        )
        for cell in range(len(study.cells)):
            own = [(rated, rated.scale, means) for rated, means in conditions if rated.cell == cell]
            probes = [probe for rated, _, _ in own for probe in rated.probes]
            raters = Raters([means for _, _, means in own], [scale.steps for _, scale, _ in own])
            self._cells.append((probes, raters, [scale.min for _, scale, means in own for _ in means]))

    def ratings(self, per_cell: int, rng: np.random.Generator) -> Array:
        """(cells, per_cell, probes) as displayed, with NaN where a cell does not rate a probe."""
        ratings = np.full((self._shape[0], per_cell, self._shape[1]), np.nan)
        for people, (probes, raters, lowest) in zip(ratings, self._cells, strict=True):
            people[:, probes] = raters.ratings(per_cell, rng) + lowest
        return ratings


@contextmanager
def refusing_model_errors() -> Iterator[None]:
    """Use as `with refusing_model_errors():` or as the decorator `@refusing_model_errors()`."""
    try:
        yield
    except ModelError as error:
        raise Refused(str(error)) from error
