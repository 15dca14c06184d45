"""A study's predictions: one curve for each rate block of each cell, from the evidence that the cell has seen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from plaxium.study.evidence import Evidence, evidence_by_block
from plaxium.study.problems import StudyError, suggest
from plaxium.study.schema import Study
from plaxium.study.tasks import Scale, Task
from plaxium_model import (
    ANIMALS,
    FRAMES_MODEL,
    NUMBERS,
    Condition,
    ModelError,
    Prediction,
    Sample,
    predict_intervals,
    predict_numbers,
    predict_taxonomy,
)

# The alpha of the sampled positions where a population shows them to be rare or common: the paper's, for Experiment 4.
BASE_RATE_ALPHAS = {"alpha_rare": 0.01, "alpha_common": 20.0}


@dataclass(frozen=True)
class TaskModel:
    label: str
    parameters: tuple[str, ...]
    predict: Callable[[Condition, dict[str, Any]], Prediction]
    positions: int | None = None  # where the model's items are fixed


TASK_MODELS = {
    "frames": TaskModel(FRAMES_MODEL.label, (*FRAMES_MODEL.defaults, *BASE_RATE_ALPHAS), FRAMES_MODEL.predict),
    "interval": TaskModel(
        "Interval model", ("erlang_scale",), lambda c, values: predict_intervals(c.samples, **values)
    ),
    "numbers": TaskModel(
        "Number concepts",
        ("rule_weight", "erlang_scale"),
        lambda c, values: predict_numbers(c.samples, **values),
        len(NUMBERS),
    ),
    "animals": TaskModel(
        "Animal taxonomy", ("phi",), lambda c, values: predict_taxonomy(c.samples, **values), len(ANIMALS.names)
    ),
}


@dataclass(frozen=True)
class RatedCondition:
    """One rate block of one cell. `items`, `positions` and `probes` run in parallel."""

    cell: int
    task: str
    levels: dict[str, str]  # between and within participants
    items: tuple[str, ...]
    positions: tuple[int, ...]
    probes: tuple[int, ...]
    condition: Condition

    def at_probes(self, by_position: Any) -> list[float]:
        return [float(by_position[position - 1]) for position in self.positions]


def rated_conditions(study: Study) -> list[RatedCondition]:
    return [
        RatedCondition(
            number,
            evidence.task,
            cell.levels | evidence.block.within,
            evidence.block.items,
            tuple(int(study.items[item].position) for item in evidence.block.items),
            tuple(study.probes[study.probe(evidence.block, item)] for item in evidence.block.items),
            _condition(study.tasks[evidence.task], evidence),
        )
        for number, cell in enumerate(study.cells)
        for evidence in evidence_by_block(study, cell)
    ]


def predict_condition(study: Study, rated: RatedCondition, changed: Mapping[str, float] | None = None) -> Prediction:
    """By the task's own model and parameters, apart from any that are `changed`."""
    task = study.tasks[rated.task]
    values = {name: value for name, value in task.parameters.items() if name not in BASE_RATE_ALPHAS}
    return TASK_MODELS[task.model].predict(rated.condition, values | dict(changed or {}))


def predict_study(study: Study) -> list[list[float]]:
    """For each of `rated_conditions`, the probability at each probe. A launch stores this as the registered prediction.

    It is also the last check of a study file: a design that its model cannot predict raises StudyError.
    """
    for name, task in study.tasks.items():
        if problems := [f"{study.name}.toml, [tasks.{name}]: {problem}" for problem in _task_problems(task)]:
            raise StudyError(problems)
    try:
        return [rated.at_probes(predict_condition(study, rated).mean) for rated in rated_conditions(study)]
    except ModelError as error:
        raise StudyError([f"{study.name}.toml: the model cannot predict this design. {error}"]) from error


def on_scale(probabilities: Sequence[float], scale: Scale) -> list[float]:
    return [scale.min + probability * scale.span for probability in probabilities]


def _condition(task: Task, evidence: Evidence) -> Condition:
    alphas = BASE_RATE_ALPHAS | task.parameters
    samples = [Sample(counts.frame, counts.positive, counts.negative) for counts in evidence.samples]
    return Condition(samples, {at: alphas[f"alpha_{standing}"] for at, standing in evidence.base_rate.items()})


def _task_problems(task: Task) -> Iterable[str]:
    model = TASK_MODELS[task.model]
    for name in task.parameters:
        if name not in model.parameters:
            yield f"`{name}` is not a parameter of the {task.model} model: {suggest(name, model.parameters)}"
    if model.positions not in (None, task.positions):
        yield f"the {task.model} model needs positions = {model.positions}."
