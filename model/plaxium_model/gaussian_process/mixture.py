"""Adapting a mixture to a posterior that one Gaussian fits badly, by population Monte Carlo (Cappé et al., 2008)."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from plaxium_model.gaussian_process.estimate import Estimate
from plaxium_model.gaussian_process.gaussian import Gaussian
from plaxium_model.gaussian_process.importance import draw, importance_estimate, memberships, pooled_weights
from plaxium_model.gaussian_process.posterior import Posterior
from plaxium_model.gaussian_process.variational import fit_slices

MOST_WORK = 50_000  # Batches times dimensions, in one estimate: a few seconds.
TRAINING_SHIFTS = 10**6  # Apart from those of the estimates, which must not reuse the points they were fitted to.


def mixture_estimates(posterior: Posterior, fits: Sequence[Gaussian], tolerance: float) -> Iterator[Estimate]:
    """Estimates from ever more points, for as long as `tolerance` looks within reach.

    A chain of slices adapts. A much wider copy of each fit stays as it is, to catch what they miss (Hesterberg, 1995).
    """
    slices = fit_slices(posterior, fits)
    guards = [fit.widened(0.9) for fit in fits]
    size = len(slices) + len(guards)
    most_rounds = MOST_WORK / (size * max(posterior.dimensions, 10))
    training = (range(start, start + size) for start in count(TRAINING_SHIFTS, size))
    rounds = 1
    while rounds <= most_rounds:
        slices = _refit(posterior, slices, guards, next(training))
        estimate = importance_estimate(posterior, _proposal(slices, guards), rounds)
        yield estimate
        if rounds > 9 and rounds * (estimate.error.max() / tolerance) ** 2 > 2 * most_rounds:
            return
        rounds *= 3


def _proposal(slices: list[Gaussian], guards: list[Gaussian]) -> list[Gaussian]:
    return [part.widened(0.3) for part in slices] + guards


def _refit(posterior: Posterior, slices: list[Gaussian], guards: list[Gaussian], numbers: range) -> list[Gaussian]:
    """One step of expectation-maximisation on weighted points. A Gaussian that few points inform barely moves."""
    batches = list(draw(posterior, _proposal(slices, guards), numbers))
    z = np.hstack([batch.z for batch in batches])
    weights = memberships(slices, z)[0] * pooled_weights([batch.log_weight for batch in batches])
    refitted = []
    for old, weight in zip(slices, weights / weights.sum(axis=1, keepdims=True), strict=True):
        effective_points = 1 / (weight @ weight)
        trust = effective_points / (effective_points + 5 * posterior.dimensions)
        deviation = z - old.mean[:, None]
        step = trust * (deviation @ weight)
        second_moment = trust * (deviation * weight) @ deviation.T + (1 - trust) * old.covariance
        refitted.append(Gaussian(old.mean + step, second_moment - np.outer(step, step)))
    return refitted
