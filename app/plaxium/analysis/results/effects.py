"""A run's Bayesian ANOVAs: one for each task, and the paper's follow-ups at each level of a factor."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from plaxium.analysis.results.anova_designs import AnovaDesign, anova_design, rated_tasks
from plaxium.analysis.results.ratings import Ratings
from plaxium.errors import Refused
from plaxium.statistics import Anova
from plaxium.study.schema import Study

MAX_QUICK_FACTORS = 4  # with five there are 7,579 models, which take seconds
MANY_CELLS = 16
MAX_FOLLOW_UPS = 10


@dataclass(frozen=True)
class TaskEffects:
    """Where there is no `anova`, the last of the `notes` says why."""

    task: str
    n: int = 0  # in the ANOVA
    anova: Anova | None = None
    as_published: Anova | None = None  # without random slopes, where that differs
    follow_ups: dict[tuple[str, str], Anova] = field(default_factory=dict)  # by the factor and level held fixed
    notes: tuple[str, ...] = ()


@lru_cache(maxsize=4)  # the same Ratings is handed out until the data change
def run_effects(ratings: Ratings, random_slopes: bool = True) -> list[TaskEffects]:
    return [_task_effects(ratings, task, random_slopes) for task in rated_tasks(ratings.study)]


def is_slow(study: Study) -> bool:
    """Whether the ANOVAs are too much work to repeat for every participant who finishes."""
    for task in rated_tasks(study):
        with suppress(Refused):
            design = anova_design(study, task)
            most = MAX_QUICK_FACTORS if len(study.cells) <= MANY_CELLS else MAX_QUICK_FACTORS - 1
            if design.terms() and len(design.factors) > most:
                return True
    return False


def _task_effects(ratings: Ratings, task: str, random_slopes: bool) -> TaskEffects:
    notes: list[str] = []
    try:
        design = anova_design(ratings.study, task)
        if design.left_out:
            notes.append(f"The ANOVA leaves out items that not every condition rates: {', '.join(design.left_out)}.")
        values, _ = design.table(ratings)
        if incomplete := int(np.isnan(values).any(axis=1).sum()):
            notes.append(f"The ANOVA leaves out participants with a missing rating: {incomplete:,}.")
        anova = design.anova(ratings, random_slopes)
    except Refused as obstacle:
        return TaskEffects(task, notes=(*notes, str(obstacle)))
    as_published = _attempt(design, ratings, random_slopes=False) if anova.random_slopes else None
    follow_ups = _follow_ups(design, ratings, random_slopes)
    return TaskEffects(task, len(values) - incomplete, anova, as_published, follow_ups, tuple(notes))


def _follow_ups(design: AnovaDesign, ratings: Ratings, random_slopes: bool) -> dict[tuple[str, str], Anova]:
    """As in the paper: where two factors cross the items, each is tested at every level of the other."""
    factors = {name: levels for name, levels in design.factors.items() if name != "item"}
    parts = [(name, level) for name, levels in factors.items() for level in levels]
    if len(factors) != 2 or len(parts) > MAX_FOLLOW_UPS:
        return {}
    return {part: anova for part in parts if (anova := _attempt(design.at(*part), ratings, random_slopes))}


def _attempt(design: AnovaDesign, ratings: Ratings, random_slopes: bool) -> Anova | None:
    with suppress(Refused):
        return design.anova(ratings, random_slopes)
    return None
