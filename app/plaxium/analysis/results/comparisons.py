"""Bayesian t-tests between cells that differ in one factor: for each item, and for people's means over the items."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from plaxium.analysis.results.ratings import ConditionRatings, Ratings
from plaxium.statistics import Group, TooLittleData, TTest, t_tests
from plaxium_model.prediction import Array

MAX_COMPARISONS = 40


@dataclass(frozen=True)
class Difference:
    item: str | None  # None for each person's mean over the items
    means: tuple[float, float]
    test: TTest | None  # None where nobody's rating differs from their cell's


@dataclass(frozen=True)
class Comparison:
    """Two `levels` of a `factor`, with the other factors `at` one level each."""

    task: str
    factor: str
    levels: tuple[str, str]
    at: dict[str, str]
    n: tuple[int, int]
    differences: list[Difference]


@dataclass(frozen=True)
class Comparisons:
    listed: list[Comparison]
    more: bool  # whether the design has more than MAX_COMPARISONS


def compare_cells(ratings: Ratings) -> Comparisons:
    """Pairs with too little data are not listed."""
    found = list(islice(filter(None, (_compare(*pair) for pair in _pairs(ratings))), MAX_COMPARISONS + 1))
    return Comparisons(found[:MAX_COMPARISONS], len(found) > MAX_COMPARISONS)


def _pairs(ratings: Ratings) -> Iterator[tuple[str, ConditionRatings, ConditionRatings]]:
    for factor in ratings.study.factors:
        alike: dict[object, list[ConditionRatings]] = {}
        for one in ratings.conditions:
            others = frozenset(pair for pair in one.rated.levels.items() if pair[0] != factor)
            alike.setdefault((one.rated.task, others), []).append(one)
        for conditions in alike.values():
            yield from ((factor, a, b) for a, b in combinations(conditions, 2) if a.rated.cell != b.rated.cell)


def _compare(factor: str, first: ConditionRatings, second: ConditionRatings) -> Comparison | None:
    items = [item for item in first.rated.items if item in second.rated.items]
    if not items:
        return None
    try:
        a, b = (Group.of(_complete_rows(one, items)) for one in (first, second))
        tests = t_tests(a, b)
    except TooLittleData:
        return None
    rows = zip([*items, None], np.asarray(a.mean).tolist(), np.asarray(b.mean).tolist(), tests, strict=True)
    differences = [Difference(item, (mean_a, mean_b), test) for item, mean_a, mean_b, test in rows]
    levels = first.rated.levels[factor], second.rated.levels[factor]
    at = {name: level for name, level in first.rated.levels.items() if name != factor}
    return Comparison(first.rated.task, factor, levels, at, (a.n, b.n), differences)


def _complete_rows(condition: ConditionRatings, items: list[str]) -> Array:
    """Of those who rated all the `items`, with each person's mean as a last column."""
    values = condition.values[:, [condition.rated.items.index(item) for item in items]]
    values = values[np.isfinite(values).all(axis=1)]
    return np.column_stack([values, values.mean(axis=1)])
