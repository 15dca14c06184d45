"""A run's Bayes factors: each measure's ANOVA, its follow-ups at each level of a factor, and t-tests between cells."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, islice

import numpy as np

from plaxium.analysis.means import MeasureResults, Results
from plaxium.analysis.ratings import OVER_ITEMS, ConditionRatings, Ratings
from plaxium.errors import Refused
from plaxium.statistics import Anova, Group, TooLittleData, TTest, t_tests
from plaxium.study.anova_designs import MAX_TESTED_MEASURES, AnovaDesign, anova_design
from plaxium.study.predictions import measure_name
from plaxium.study.schema import Study
from plaxium_model.models import Array

MAX_QUICK_FACTORS = 4  # with five there are 7,579 models, which take seconds
MANY_CELLS = 16
MANY_MEASURES = 10
MAX_FOLLOW_UPS = 10

MAX_COMPARISONS = 40

AVERAGED = (
    "This ANOVA is of each person's means over their items, since the items do not cross the factors or are too many. "
    "It speaks for these items only: it takes no account of how much the items differ."
)


@dataclass(frozen=True)
class TaskEffects:
    """Where there is no `anova`, the last of the `notes` says why."""

    task: str
    measure: str
    name: str
    n: int = 0  # in the ANOVA
    anova: Anova | None = None
    as_published: Anova | None = None  # without random slopes, where that differs
    follow_ups: dict[tuple[str, str], Anova] = field(default_factory=dict)  # by the factor and level held fixed
    notes: tuple[str, ...] = ()
    averages_items: bool = False


@lru_cache(maxsize=4)  # the same Ratings is handed out until the data change
def run_effects(ratings: Ratings, random_slopes: bool = True) -> list[TaskEffects]:
    study, measures = ratings.study, list(ratings.study.measures)
    found = [_task_effects(ratings, *measure, random_slopes) for measure in measures[:MAX_TESTED_MEASURES]]
    if untested := measures[MAX_TESTED_MEASURES:]:
        note = f"Only a study's first {MAX_TESTED_MEASURES} measures are tested, so this and later ones are not."
        found.append(TaskEffects(*untested[0], measure_name(study, *untested[0]), notes=(note,)))
    return found


def is_slow(study: Study) -> bool:
    """Whether the ANOVAs are too much work to repeat for every participant who finishes."""
    if len(study.measures) > MANY_MEASURES:
        return True
    for task, measure in study.measures:
        with suppress(Refused):
            design = anova_design(study, task, measure)
            most = MAX_QUICK_FACTORS if len(study.cells) <= MANY_CELLS else MAX_QUICK_FACTORS - 1
            if design.terms() and len(design.factors) > most:
                return True
    return False


def _task_effects(ratings: Ratings, task: str, measure: str, random_slopes: bool) -> TaskEffects:
    notes, which = list[str](), (task, measure, measure_name(ratings.study, task, measure))
    try:
        design = anova_design(ratings.study, task, measure)
        if design.left_out:
            notes.append(f"The ANOVA leaves out items that not every condition rates: {', '.join(design.left_out)}.")
        if design.terms() and design.averages_items:
            notes.append(AVERAGED)
        values, _ = design.table(ratings)
        if incomplete := int(np.isnan(values).any(axis=1).sum()):
            notes.append(f"The ANOVA leaves out participants with a missing rating: {incomplete:,}.")
        anova = design.anova(ratings, random_slopes)
    except Refused as obstacle:
        return TaskEffects(*which, notes=(*notes, str(obstacle)))
    as_published = _attempt(design, ratings, random_slopes=False) if anova.random_slopes else None
    follow_ups = _follow_ups(design, ratings, random_slopes)
    return TaskEffects(
        *which, len(values) - incomplete, anova, as_published, follow_ups, tuple(notes), design.averages_items
    )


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


@dataclass(frozen=True)
class Difference:
    item: str | None  # None for each person's mean over the items
    means: tuple[float, float]
    test: TTest | None  # None where nobody's rating differs from their cell's


@dataclass(frozen=True)
class Comparison:
    """Two `levels` of a `factor`, with the other factors `at` one level each."""

    task: str
    measure: str
    name: str
    factor: str
    levels: tuple[str, str]
    at: dict[str, str]
    n: tuple[int, int]
    differences: list[Difference]
    first: ConditionRatings  # the part of a page that shows it shows the comparison too


@dataclass(frozen=True)
class Comparisons:
    listed: list[Comparison]
    more: bool  # whether the design has more than MAX_COMPARISONS


def compare_cells(results: Results) -> Comparisons:
    """Pairs with too little data are not listed. The trials of a table are compared by each person's mean alone."""
    found = list(islice(filter(None, (_compare(*pair) for pair in _pairs(results))), MAX_COMPARISONS + 1))
    return Comparisons(found[:MAX_COMPARISONS], len(found) > MAX_COMPARISONS)


def _pairs(results: Results) -> Iterator[tuple[str, MeasureResults, ConditionRatings, ConditionRatings]]:
    measures = {(one.task, one.measure): one for one in results.measures if one.kind in ("cards", "trials")}
    conditions = [one.ratings for one in results.conditions if one.condition.kind == "cards"]
    conditions += [
        one.ratings for measure in measures.values() if measure.kind == "trials" for one in measure.by_levels
    ]
    for factor in results.run.study.factors:
        alike: dict[tuple[str, str, object], list[ConditionRatings]] = {}
        for one in conditions:
            others = frozenset(pair for pair in one.condition.levels.items() if pair[0] != factor)
            alike.setdefault((one.condition.task, one.condition.measure, others), []).append(one)
        for (task, name, _), own in alike.items():
            pairs = ((a, b) for a, b in combinations(own, 2) if a.condition.levels != b.condition.levels)
            yield from ((factor, measures[task, name], a, b) for a, b in pairs)


def _compare(factor: str, of: MeasureResults, first: ConditionRatings, second: ConditionRatings) -> Comparison | None:
    items = [item for item in first.condition.items if item in second.condition.items]
    if not items:
        return None
    try:
        a, b = (Group.of(_complete_rows(one, items)) for one in (first, second))
        tests = t_tests(a, b)
    except TooLittleData:
        return None
    rows = zip([*items, None], np.asarray(a.mean).tolist(), np.asarray(b.mean).tolist(), tests, strict=True)
    differences = [
        Difference(item, (mean_a, mean_b), test) for item, mean_a, mean_b, test in rows if item != OVER_ITEMS
    ]
    levels = first.condition.levels[factor], second.condition.levels[factor]
    at = {name: level for name, level in first.condition.levels.items() if name != factor}
    shown_with = first if of.kind == "cards" else of.conditions[0].ratings
    return Comparison(of.task, of.measure, of.name, factor, levels, at, (a.n, b.n), differences, shown_with)


def _complete_rows(ratings: ConditionRatings, items: list[str]) -> Array:
    """Of those who rated all the `items`, with each person's mean as a last column."""
    values = ratings.values[:, [ratings.condition.items.index(item) for item in items]]
    values = values[np.isfinite(values).all(axis=1)]
    return np.column_stack([values, values.mean(axis=1)])
