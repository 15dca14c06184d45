"""A run's means beside the prediction that was registered at its launch, and beside any published means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plaxium.analysis.models.predictions import on_scale
from plaxium.analysis.paper.replication import published_means, replicated_experiment
from plaxium.analysis.results.ratings import ConditionRatings, Ratings, load_ratings
from plaxium.runs.run import Run, registered_prediction
from plaxium.store.database import Database
from plaxium_model.fitting.score import correlation, root_mean_square


class Mean(NamedTuple):
    """One item of one condition, on the displayed scale. A figure that needs more ratings is None."""

    item: str
    n: int
    mean: float | None
    sd: float | None
    se: float | None
    lower: float | None
    upper: float | None
    predicted: float
    published: float | None


@dataclass(frozen=True)
class ConditionResult:
    ratings: ConditionRatings
    means: list[Mean]  # in the order of the condition's items

    @property
    def by_item(self) -> dict[str, Mean]:
        return {mean.item: mean for mean in self.means}

    def against_model(self) -> list[tuple[str, float, float]]:
        """Item, prediction and mean for each item that has a rating, as probabilities."""
        both = np.array([[one.predicted, one.mean] for one in self.means], dtype=float)
        rows = zip(self.means, self.ratings.as_probability(both).tolist(), strict=True)
        return [(one.item, predicted, mean) for one, (predicted, mean) in rows if one.n]


@dataclass(frozen=True)
class ModelFit:
    """Over all the `means` that exist, unweighted and as probabilities."""

    means: int
    r: float | None
    rmse: float | None

    @classmethod
    def of(cls, conditions: Sequence[ConditionResult]) -> "ModelFit":
        pairs = [pair for condition in conditions for _, *pair in condition.against_model()]
        if not pairs:
            return cls(0, None, None)
        predicted, observed = np.array(pairs).T
        return cls(len(pairs), correlation(observed, predicted), root_mean_square(predicted - observed))


@dataclass(frozen=True)
class Results:
    run: Run
    ratings: Ratings
    experiment: str | None  # the published experiment that the run repeats
    conditions: list[ConditionResult]

    @property
    def simulated(self) -> int:
        return int(self.ratings.simulated.sum())

    @cached_property
    def fit(self) -> ModelFit:
        return ModelFit.of(self.conditions)

    @property
    def by_task(self) -> dict[str, list[ConditionResult]]:
        """Only the tasks that are rated."""
        tasks: dict[str, list[ConditionResult]] = {}
        for condition in self.conditions:
            tasks.setdefault(condition.ratings.rated.task, []).append(condition)
        return tasks


def load_results(db: Database, run: Run) -> Results:
    """Refuses a blind run."""
    ratings, experiment = load_ratings(db, run), replicated_experiment(run.study)
    with db.read() as connection:
        registered = registered_prediction(connection, run)
    pairs = zip(ratings.conditions, registered, strict=True)
    return Results(run, ratings, experiment, [_result(one, prediction, experiment) for one, prediction in pairs])


def _result(ratings: ConditionRatings, prediction: Sequence[float], experiment: str | None) -> ConditionResult:
    items = ratings.rated.items
    summaries = (ratings.means, ratings.sd, ratings.se, *ratings.interval)
    figures = [[None if np.isnan(value) else float(value) for value in summary] for summary in summaries]
    published = published_means(experiment, ratings.rated) if experiment else [None] * len(items)
    columns = (items, ratings.n.tolist(), *figures, on_scale(prediction, ratings.scale), published)
    return ConditionResult(ratings, [Mean(*row) for row in zip(*columns, strict=True)])
