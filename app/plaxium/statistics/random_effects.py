"""The integral over the variances of participants' intercepts and slopes, given the fixed effects' variances.

A random effect of variance g inflates its stratum's error variance by v = 1 + g * ratings_per_level. The residual
variance is integrated out exactly. Arrays are (models, strata, draws); `log_g` has the random strata only.
"""

from typing import NamedTuple

import numpy as np

from plaxium.statistics.arrays import Flags, Floats
from plaxium.statistics.strata import Stratum
from plaxium.statistics.submodel import Draws

RANDOM_SCALE = 1.0
_LOGISTIC_SCALE = 0.62  # a little wider than a standard normal, and with longer tails
_MAX_NEWTON_STEPS = 60


class Mode(NamedTuple):
    log_g: Floats  # (models, random strata, 1)
    covariance: Floats  # (models, random strata, random strata)
    power: Floats  # (models, strata, 1): the integrand carries a factor v ** -power

    def of(self, models: slice) -> "Mode":
        return Mode(*(part[models] for part in self))


class RandomEffects:
    def __init__(self, strata: list[Stratum]) -> None:
        self.strata = strata
        self.count = sum(stratum.random for stratum in strata)
        self.random = slice(self.count)  # random strata always come first
        self.per_level = np.array([stratum.ratings_per_level for stratum in strata])[self.random, None]
        self.df = np.array([stratum.df for stratum in strata])[:, None]
        self.total_df = int(self.df.sum())

    def mode(self, models: Flags, ss: Floats, penalty: Floats) -> Mode:
        """Newton's method, from the estimate that mean squares give."""
        power = (self.df + np.stack([models[:, s.terms].sum(axis=1) for s in self.strata], axis=1)[..., None]) / 2
        residual = ss[:, self.count :].sum(axis=1, keepdims=True) / self.df[self.count :].sum()
        log_g = np.log(np.maximum(((ss / self.df / residual)[:, self.random] - 1) / self.per_level, 0.1))
        for _ in range(_MAX_NEWTON_STEPS):
            covariance = np.linalg.inv(self._curvature(log_g, ss, penalty))
            step = covariance @ self._gradient(log_g, power, ss, penalty)
            length = np.abs(step).max(axis=1, keepdims=True, initial=0)
            log_g = log_g + step / np.maximum(length, 1)
            if length.max() < 1e-3:
                break
        return Mode(log_g, covariance.astype(float), power)

    def errors(self, log_g: Floats, ss: Floats) -> tuple[Floats, Floats]:
        """Each stratum's error precision and v."""
        inflation = np.ones((len(ss), len(self.strata), log_g.shape[2]))
        inflation[:, self.random] += self.per_level * np.exp(log_g)
        return self.total_df / (ss / inflation).sum(axis=1, keepdims=True) / inflation, inflation

    def log_weights(self, mode: Mode, fixed: Draws, points: Floats) -> Floats:
        """(models, draws): importance weights of the whole integrand, for uniform points (random strata, draws)."""
        root = _LOGISTIC_SCALE * np.linalg.cholesky(mode.covariance)
        # One Newton step moves the proposal to where each draw of the fixed effects puts the mode.
        step = mode.covariance @ self._gradient(mode.log_g, mode.power, fixed.ss, fixed.penalty)
        log_g = mode.log_g + step.clip(-1.5, 1.5) + root @ np.log(points / (1 - points))
        log_density = np.log(points * (1 - points)).sum(axis=0) - np.linalg.slogdet(root).logabsdet[:, None]
        g = np.exp(log_g)
        inflation = 1 + self.per_level * g
        log_prior = (np.log(RANDOM_SCALE**2 / (2 * np.pi)) - log_g - RANDOM_SCALE**2 / g) / 2
        own = log_prior - mode.power[:, self.random] * np.log(inflation) - fixed.penalty[:, self.random] / inflation
        ss = (fixed.ss[:, self.random] / inflation).sum(axis=1) + fixed.ss[:, self.count :].sum(axis=1)
        log_weights: Floats = (
            fixed.log_weight.sum(axis=1)
            - fixed.penalty[:, self.count :].sum(axis=1)
            + own.sum(axis=1)
            - self.total_df / 2 * np.log(ss)
            - log_density
        )
        return log_weights

    def _gradient(self, log_g: Floats, power: Floats, ss: Floats, penalty: Floats) -> Floats:
        precision, inflation = self.errors(log_g, ss)
        by_log_v = (precision * ss / 2 + penalty / inflation - power)[:, self.random]
        gradient: Floats = by_log_v * (1 - 1 / inflation[:, self.random]) + (RANDOM_SCALE**2 / np.exp(log_g) - 1) / 2
        return gradient

    def _curvature(self, log_g: Floats, ss: Floats, penalty: Floats) -> Floats:
        """Minus the Hessian, as it is at the mode, less one small part so that it is positive definite everywhere."""
        precision, inflation = self.errors(log_g, ss)
        slope = 1 - 1 / inflation[:, self.random]
        misfit = (precision * ss / 2)[:, self.random]
        prior = RANDOM_SCALE**2 / np.exp(log_g) / 2
        own = slope**2 * (misfit + (penalty / inflation)[:, self.random]) + prior
        own += (1 - slope) * np.maximum(prior - 0.5, 0)
        shared = slope * misfit
        curvature: Floats = own * np.eye(self.count) - shared * shared.mT * 2 / self.total_df
        return curvature
