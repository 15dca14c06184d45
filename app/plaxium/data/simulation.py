"""A run of simulated participants, who each go through a plan as a real one would."""

from collections.abc import Iterator
from itertools import count
from random import Random

import numpy as np

from plaxium.data.progress import counted, unreported
from plaxium.errors import Refused
from plaxium.runs.bulk import NewParticipant, store_run
from plaxium.runs.launch import NewRun
from plaxium.runs.outcome import Answered
from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.study.loading import LoadedStudy
from plaxium.study.plan import Moment, make_plan
from plaxium.study.predictions import predict_study
from plaxium.study.schema import Study
from plaxium.study.simulated_people import SimulatedPeople, SimulatedPerson
from plaxium_model import Progress

MAX_RATINGS = 5_000_000
MOST_TRIES = 2000  # to find one person who is not screened out


def most_per_cell(study: Study, max_ratings: int) -> int:
    """Each trial counts as a rating. Where there are none, each survey question does."""
    trials = [sum(block.progress_weight for block in cell.blocks if block.trials(study)) for cell in study.cells]
    return max_ratings // (sum(trials) or sum(len(cell.survey_questions) or 1 for cell in study.cells))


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
    simulation = _Simulation(study, SimulatedPeople(study, prediction), seed)
    people = (person for cell in range(len(study.cells)) for person in simulation.fill(cell, per_cell))
    # Those who are screened out come on top of the places.
    reported = counted(people, per_cell * len(study.cells), lambda done, total: progress(min(done, total), total))
    return store_run(db, new, loaded, prediction, reported)


class _Simulation:
    def __init__(self, study: Study, people: SimulatedPeople, seed: int) -> None:
        self._study, self._people = study, people
        self._rng, self._luck = np.random.default_rng(seed), Random(seed)
        self._labels = (f"simulated-{number}" for number in count(1))

    def fill(self, cell: int, per_cell: int) -> Iterator[NewParticipant]:
        """Whoever is screened out frees their place and their hand. No more of them are kept than there are places."""
        study, screened_out = self._study, 0
        crowd, route = self._people.crowd(cell, per_cell, self._rng, self._luck), self._common_route(cell)
        for hand in range(per_cell):
            if route:
                person = next(crowd)
                trials = [Answered(number, person.values(moment)) for number, moment in route]
                yield NewParticipant(next(self._labels), cell, trials, simulated=True)
                continue
            for _ in range(MOST_TRIES):
                start = self._start(cell, hand)
                record, _ = self._walk(cell, start, self._people.person(cell, start.plan, self._rng, self._luck))
                if record.status == "finished" or (screened_out := screened_out + 1) <= per_cell:
                    record.label = next(self._labels)
                    yield record
                if record.status == "finished":
                    break
            else:
                fault = f"{MOST_TRIES:,} simulated people in a row were screened out of {study.name}"
                raise Refused(f"{fault}. Simulate a copy of the study without its screen_out block.")

    def _start(self, cell: int, hand: int) -> Moment:
        study, own = self._study, self._study.cells[cell]
        return Moment(study, own, make_plan(study, own, self._luck.getrandbits(63), hand), 0)

    def _walk(self, cell: int, moment: Moment, person: SimulatedPerson) -> tuple[NewParticipant, list[Moment]]:
        record, moments = NewParticipant("", cell, [], simulated=True), [moment]
        while not moment.ending:
            response = moment.block.read(moment, person.form(moment))
            if response.trial is not None:
                record.trials.append(Answered(response.trial, response.value or {}, None, response.details))
            elif moment.asked:
                record.survey |= response.value or {}
            moments.append(moment := moment.after(response))
        record.status = moment.ending
        return record, moments

    def _common_route(self, cell: int) -> list[tuple[int, Moment]]:
        """Where a study only has a model's items rated, one walk serves for everybody, which is several times quicker.

        It holds each rating's trial and moment. Nothing can depend on the surveys, so they stay blank.
        """
        study, start = self._study, self._start(cell, 0)
        if not study.modelled_tasks or study.scores or study.recalled or start.plan.trials:
            return []
        _, (*moments, _) = self._walk(cell, start, SimulatedPerson({}, self._luck))
        by_trial = {moment.trial_number: moment for moment in moments if moment.trial_number is not None}
        return sorted(by_trial.items())
