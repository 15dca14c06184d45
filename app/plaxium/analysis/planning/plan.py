"""Simulates studies of rising size, and tests each as a real run is tested."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from plaxium.analysis.anova_designs import AnovaDesign, find_term
from plaxium.analysis.noise import SimulatedPeople
from plaxium.analysis.planning.power import Power, crossing
from plaxium.analysis.planning.truth import effect_size, published_truth
from plaxium.analysis.predictions import predict_study
from plaxium.analysis.ratings import Ratings
from plaxium.errors import Refused
from plaxium.statistics import TooLittleData
from plaxium.study.schema import Study
from plaxium_model import Progress
from plaxium_model.progress import portion

SIZES = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 225, 320, 450, 640, 1000)  # people a cell
MIN_STUDIES, MAX_STUDIES = 50, 5000
BATCH = 25
CLEAR_Z = 3.5  # A size whose share is this many standard errors from the target needs no more studies.
NO_EFFECT = 1e-6  # in rating points


@dataclass(frozen=True)
class Plan:
    """`studies` is the most that are simulated at each size."""

    study: Study
    effect: str
    bayes_factor: float = 10
    power: float = 0.8
    studies: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        find_term(self.study, self.effect)
        if not 1 < self.bayes_factor <= 1e6:
            raise Refused("The Bayes factor to reach must be above 1, and at most 1,000,000.")
        if not 0.5 <= self.power <= 0.99:
            raise Refused("The power must be from 0.5 to 0.99, which is 50% to 99% of studies.")
        if not MIN_STUDIES <= self.studies <= MAX_STUDIES:
            raise Refused(f"The number of simulated studies must be from {MIN_STUDIES} to {MAX_STUDIES:,}.")

    def __call__(self, progress: Progress) -> dict[str, Any]:
        """From the model and, under `published`, from any published means: the two can need very different n."""
        published = published_truth(self.study)
        from_model = self._estimate("model", predict_study(self.study), portion(progress, 0, 2 if published else 1))
        return from_model | {"published": published and self._estimate("published", published, portion(progress, 1, 2))}

    def _estimate(self, source: str, means: list[list[float]], progress: Progress) -> dict[str, Any]:
        design, term = find_term(self.study, self.effect)
        size = effect_size(design, term, means)
        # Where there is no effect to find, a study succeeds by giving evidence against it.
        sign = 1 if size > NO_EFFECT else -1
        draw = partial(_log_bf, design, term, SimulatedPeople(self.study, means), np.random.default_rng(self.seed))
        tried: list[Power] = []
        for per_cell in SIZES:
            # Nobody knows how many sizes it will take, so the bar allows for four more than are done.
            step = portion(progress, len(tried), min(len(tried) + 4, len(SIZES)))
            tried.append(self._power(lambda n: sign * draw(n), per_cell, step))
            if tried[-1].interval()[0] >= self.power or tried[-1].share == 1:
                break
        progress(1, 1)
        return self._describe(design, term, tried) | {"means": source, "effect_size": size if sign > 0 else 0}

    def _power(self, log_bf: Callable[[int], float], per_cell: int, progress: Progress) -> Power:
        threshold, found = math.log(self.bayes_factor), np.array([])
        while True:
            found = np.append(found, [log_bf(per_cell) for _ in range(min(BATCH, self.studies - len(found)))])
            power = Power(per_cell, len(found), int((found >= threshold).sum()), int((found <= -threshold).sum()))
            progress(len(found), self.studies)
            lower, upper = power.interval(CLEAR_Z)
            if len(found) == self.studies or not lower < self.power < upper:
                return power

    def _describe(self, design: AnovaDesign, term: str, tried: list[Power]) -> dict[str, Any]:
        sizes = [one.per_cell for one in tried]
        lower, upper = zip(*(one.interval() for one in tried), strict=True)
        return {
            "study": self.study.name,
            "task": design.task,
            "effect": term,
            "bayes_factor": self.bayes_factor,
            "power": self.power,
            "cells": len(self.study.cells),
            "per_cell": crossing(sizes, [one.share for one in tried], self.power),
            "per_cell_interval": [crossing(sizes, edge, self.power) for edge in (upper, lower)],
            "sizes": [asdict(one) | {"share": one.share, "interval": one.interval()} for one in tried],
        }


def _log_bf(design: AnovaDesign, term: str, people: SimulatedPeople, rng: np.random.Generator, per_cell: int) -> float:
    """Of one simulated study, by matched models. One that supports no number is inconclusive."""
    ratings = Ratings.made_up(design.study, people.ratings(per_cell, rng))
    try:
        return design.anova(ratings).effects[term].log_bf_matched
    except TooLittleData:
        return 0
