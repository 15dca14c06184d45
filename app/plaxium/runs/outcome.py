"""What one person's trials come to: the numbers that analysis reads, and their scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from plaxium.runs.flags import Flag, rating_flags
from plaxium.study.blocks import Block
from plaxium.study.responses import Question
from plaxium.study.schema import Study
from plaxium.study.scoring import UNRECORDED, Memory


class Answered(NamedTuple):
    """A trial, or one screen of it."""

    trial: int  # its number in the study
    responses: Mapping[str, Any]  # by question. None is a blank
    rt_ms: int | None = None
    details: dict[str, Any] | None = None


class Summary(NamedTuple):
    ratings: list[list[float]]  # as `participants` stores them
    flags: list[Flag]


def _questions(study: Study, cell: int, answered: Iterable[Answered]) -> Iterator[tuple[int, Block, Question, Any]]:
    trials = study.trials_in(cell)
    for one in answered:
        block, trial = trials[one.trial]
        for question in block.asks(study):
            if question.name in one.responses:
                yield one.trial, block, question.form_for(trial.row), one.responses[question.name]


class Measured(NamedTuple):
    responses: Mapping[str, Any]  # held, so that no others can take their `id`
    by_probe: list[tuple[int, float]]
    ratings: list[float]


def _measured(study: Study, cell: int, one: Answered) -> Measured:
    found, probes = Measured(one.responses, [], []), study.probes_by_trial.get(one.trial, {})
    for _, _, question, value in _questions(study, cell, [one]):
        for name, number in question.measured(value).items():
            if name in probes:
                found.by_probe.append((probes[name], number))
            if question.is_rating and name != question.accuracy_name:
                found.ratings.append(number)
    return found


def summarise(
    study: Study, cell: int, answered: Iterable[Answered], known: dict[object, Measured] | None = None
) -> Summary:
    """A trial that was repeated counts by its mean. `known` saves work where people share objects of responses."""
    given, rated, known = defaultdict[int, list[float]](list), list[float](), {} if known is None else known
    for one in answered:
        key = cell, one.trial, id(one.responses)
        _, by_probe, ratings = known.get(key) or known.setdefault(key, _measured(study, cell, one))
        rated += ratings
        for probe, number in by_probe:
            given[probe].append(number)
    numbers = sorted(given)
    means = [own[0] if len(own := given[probe]) == 1 else sum(own) / len(own) for probe in numbers]
    return Summary([list(numbers), means], rating_flags(rated))


def scored(
    study: Study, cell: int, survey: Mapping[str, Any], answered: Iterable[Answered], finished: bool = True
) -> Memory:
    """For someone who did not come through the pages. A question that their record lacks is not a wrong answer."""
    memory = Memory()
    if not (study.scores or study.recalled):
        return memory
    for one in study.cells[cell].blocks:
        if (finished and not one.show_if) or any(survey.get(q.name) is not None for q in one.survey_questions):
            given = [(q, survey.get(q.name)) for q in one.survey_questions]
            given = [(q, UNRECORDED if value is None and q.required else value) for q, value in given]
            memory = memory.after(given, one.name, study.scores, study.recalled)
    for _, block, question, value in _questions(study, cell, answered):
        memory = memory.after([(question, value)], block.name, study.scores, study.recalled)
    return replace(memory, bonus_cents=study.bonus.cents(study.scores, memory)) if study.bonus and finished else memory
