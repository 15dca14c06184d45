"""Participants simulated from a study's model, with about as much noise as people show."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from plaxium.analysis.predictions import predict_study, rated_conditions
from plaxium.runs.bulk import Record, add_records
from plaxium.runs.creation import NewRun, create_run
from plaxium.runs.run import Run, find_run
from plaxium.store.database import Database
from plaxium.study.loading import LoadedStudy
from plaxium.study.schema import Study

# Standard deviations, as shares of the scale.
PERSON_SD = 0.17
RATING_SD = 0.2


def simulate_ratings(
    study: Study, prediction: Sequence[Sequence[float]], per_cell: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """(cells, per_cell, probes) as displayed, with NaN where a cell does not rate a probe."""
    ratings = np.full((len(study.cells), per_cell, len(study.probes)), np.nan)
    leaning = rng.normal(0, PERSON_SD, (len(study.cells), per_cell, 1))
    for rated, means in zip(rated_conditions(study), prediction, strict=True):
        scale = study.tasks[rated.task].scale
        shares = np.clip(rng.normal(means + leaning[rated.cell], RATING_SD), 0, 1)
        ratings[rated.cell][:, rated.probes] = scale.min + np.round(shares * (scale.max - scale.min))
    return ratings


def simulate_run(db: Database, loaded: LoadedStudy, name: str, per_cell: int, seed: int = 0) -> Run:
    new = NewRun(name, per_cell, "simulated")
    prediction = predict_study(loaded.study)
    ratings = simulate_ratings(loaded.study, prediction, per_cell, np.random.default_rng(seed))
    with db.write() as connection:
        add_records(connection, create_run(connection, new, loaded, prediction), _records(ratings))
    return find_run(db, name)


def _records(ratings: NDArray[np.float64]) -> Iterator[Record]:
    for cell, people in enumerate(ratings):
        for number, row in enumerate(people.tolist(), cell * len(people) + 1):
            yield Record(f"simulated-{number}", cell, [None if r != r else int(r) for r in row], simulated=True)
