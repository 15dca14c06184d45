"""Adapting a mixture to a posterior that one Gaussian fits badly, by population Monte Carlo (Cappé et al., 2008)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from plaxium_model.gaussian_process.estimate import Estimate
from plaxium_model.gaussian_process.floats import Floats
from plaxium_model.gaussian_process.gaussian import Gaussian
from plaxium_model.gaussian_process.importance import draw, importance_estimate, memberships, pooled_weights
from plaxium_model.gaussian_process.posterior import Posterior
from plaxium_model.gaussian_process.variational import fit_slices

MOST_WORK = 50_000  # Batches times dimensions, in one estimate: a few seconds.
# A mixture whose error in one round is larger may have missed part of the posterior. More points would shrink the
# error that it reports, but not the error that it makes.
POOR_FIT = 0.012
POOR_FIT_OF_RIDGE = 0.006
TRAINING_SHIFTS = 10**6  # Apart from those of the estimates, which must not reuse the points they were fitted to.


class Mixture:
    """A chain of slices that adapt, and a fixed wide copy of each fit to catch what they miss (Hesterberg, 1995)."""

    def __init__(self, posterior: Posterior, fits: Sequence[Gaussian]) -> None:
        self.posterior = posterior
        self.slices = fit_slices(posterior, fits)
        self.guards = [fit.widened(0.9) for fit in fits]
        self.next_shift = TRAINING_SHIFTS

    def proposal(self) -> list[Gaussian]:
        return [part.widened(0.3) for part in self.slices] + self.guards

    def estimates(self, tolerance: float) -> Iterator[Estimate]:
        """Estimates from ever more points, for as long as the mixture fits and `tolerance` looks within reach."""
        most_rounds = MOST_WORK / (len(self.slices + self.guards) * max(self.posterior.dimensions, 10))
        rounds, last_mean = 1, None
        while rounds <= most_rounds:
            self._refit()
            estimate = importance_estimate(self.posterior, self.proposal(), rounds)
            if self.posterior.narrow and last_mean is not None:
                # A mean that drifts as the mixture adapts has yet to find the whole ridge.
                estimate = replace(estimate, error=np.maximum(estimate.error, np.abs(estimate.mean - last_mean)))
            last_mean = estimate.mean
            error_of_one_round = estimate.error.max() * math.sqrt(rounds)
            if rounds > 1 and error_of_one_round > (POOR_FIT_OF_RIDGE if self.posterior.narrow else POOR_FIT):
                return
            if rounds > 1 or not self.posterior.narrow:
                yield estimate
            if rounds > 9 and error_of_one_round > tolerance * math.sqrt(2 * most_rounds):
                return
            rounds *= 3

    def _refit(self) -> None:
        """One step of expectation-maximisation on weighted points."""
        proposal = self.proposal()
        batches = list(draw(self.posterior, proposal, range(self.next_shift, self.next_shift + len(proposal))))
        self.next_shift += len(proposal)
        z = np.hstack([batch.z for batch in batches])
        weights = memberships(self.slices, z)[0] * pooled_weights([batch.log_weight for batch in batches])
        self.slices = [_moved(old, z, weight / weight.sum()) for old, weight in zip(self.slices, weights, strict=True)]


def _moved(old: Gaussian, z: Floats, weight: Floats) -> Gaussian:
    """Towards the moments of points `z` (D, S) with `weight` (S,). A Gaussian that few points inform barely moves."""
    effective_points = 1 / (weight @ weight)
    trust = effective_points / (effective_points + 5 * len(z))
    deviation = z - old.mean[:, None]
    step = trust * (deviation @ weight)
    second_moment = trust * (deviation * weight) @ deviation.T + (1 - trust) * old.covariance
    return Gaussian(old.mean + step, second_moment - np.outer(step, step))
