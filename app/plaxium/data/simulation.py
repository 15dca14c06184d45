"""A run of participants simulated from a study's model."""

import numpy as np

from plaxium.data.progress import counted, unreported
from plaxium.errors import Refused
from plaxium.runs.bulk import NewParticipant, store_run
from plaxium.runs.launch import NewRun
from plaxium.runs.outcome import Answered
from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.study.loading import LoadedStudy
from plaxium.study.predictions import SimulatedPeople, predict_study, rated_conditions
from plaxium.study.schema import Study
from plaxium_model import Progress

MAX_RATINGS = 5_000_000


def most_per_cell(study: Study, max_ratings: int) -> int:
    return max_ratings // sum(len(rated.probes) for rated in rated_conditions(study))


def simulate_run(
    db: Database,
    loaded: LoadedStudy,
    name: str,
    per_cell: int,
    seed: int = 0,
    max_ratings: int = MAX_RATINGS,
    progress: Progress = unreported,
) -> Run:
    study, new = loaded.study, NewRun(name, per_cell, "simulated")
    if per_cell > (most := most_per_cell(study, max_ratings)):
        raise Refused(
            f"A simulated run can hold {max_ratings:,} ratings here, which for {study.name} is {most:,} people a cell."
        )
    if seed < 0:
        raise Refused("The seed must be a whole number, 0 or more.")
    prediction = predict_study(study)
    people = (
        NewParticipant(
            f"simulated-{number}",
            cell,
            [Answered(n, {"rating": int(r)}) for n, r in enumerate(row.tolist()) if r == r],
            simulated=True,
        )
        for cell, rows in enumerate(SimulatedPeople(study, prediction).ratings(per_cell, np.random.default_rng(seed)))
        for number, row in enumerate(rows, cell * per_cell + 1)
    )
    return store_run(db, new, loaded, prediction, counted(people, per_cell * len(study.cells), progress))
