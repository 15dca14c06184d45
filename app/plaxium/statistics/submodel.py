"""The terms that a model has in one stratum, and the integral over their prior variances.

A term's variance g is handled as h = g * ratings_per_level / v, where v is the stratum's error variance over the
residual variance. All matrix work then depends on h alone, so one set of draws serves every model that has the same
terms in the stratum and about the same error variance.
"""

from typing import NamedTuple

import numpy as np

from plaxium.statistics.arrays import Flags, Floats
from plaxium.statistics.strata import Stratum

FIXED_SCALE = 0.5
_BINS = 160
_TEMPER = 0.9  # flattens the proposal, so that its tails outlast the posterior's


class Draws(NamedTuple):
    """All that the rest of the integrand needs to know of h."""

    log_weight: Floats
    ss: Floats  # the sum of squares that the shrunken effects leave
    penalty: Floats  # the prior on h carries a factor exp(-penalty / v)


class Proposal(NamedTuple):
    """Independent histograms over each term's log h, and what they lead one to expect."""

    start: Floats  # (terms,)
    width: Floats  # (terms,)
    mass: Floats  # (terms, bins)
    ss: float
    penalty: float


class Submodel:
    def __init__(self, stratum: Stratum, present: Flags) -> None:
        kept = present[stratum.column_terms]
        self.stratum = stratum
        self.terms = np.flatnonzero(present)
        self.column_terms = np.searchsorted(self.terms, stratum.column_terms[kept])
        self.membership = (np.arange(len(self.terms))[:, None] == self.column_terms).astype(float)
        self.effect_df = stratum.contrasts * self.membership.sum(axis=1)
        self.prior_scale = FIXED_SCALE**2 * stratum.ratings_per_level
        self.gram = stratum.gram[np.ix_(kept, kept)]
        # Only cross @ cross.T matters, so many contrasts fold into no more than there are columns.
        self.cross = np.linalg.qr(stratum.cross[kept].T).R.T

        covariance = np.linalg.inv(self.gram)
        estimates = covariance @ self.cross
        self.least_ss = stratum.total_ss - float((estimates * self.cross).sum())
        self.information, self.effect_ss = np.empty((2, len(self.gram)))
        for columns in self.membership.astype(bool):
            variances, axes = np.linalg.eigh(covariance[columns][:, columns])
            self.information[columns] = 1 / variances
            self.effect_ss[columns] = ((axes.T @ estimates[columns]) ** 2).sum(axis=1) / variances

    def propose(self, precision: float, inflation: float) -> Proposal:
        """Each term's posterior as if the terms were orthogonal, at an error precision and v (`inflation`)."""
        scale = self.prior_scale / inflation
        start = np.log(scale / (self.effect_df + 1)) - 4
        largest = self.membership @ ((1 + precision * self.effect_ss) / self.information)
        width = (np.log(scale + largest) + 2 + 16 / (self.effect_df + 1) - start) / _BINS
        log_h = start[:, None] + width[:, None] * (np.arange(_BINS) + 0.5)
        h = np.exp(log_h)
        growth = 1 + self.information[:, None] * h[self.column_terms]
        ss = self.membership @ (self.effect_ss[:, None] / growth)
        complexity = (self.stratum.contrasts * self.membership @ np.log(growth) + log_h) / 2
        misfit = (precision * ss + scale / h) / 2
        mass = _normalise(-complexity - misfit)
        # The error variance is itself uncertain, which turns the exponential in `misfit` into a power.
        shape = (self.stratum.df - self.effect_df.sum()) / 2
        power = shape + (mass * misfit).sum(axis=1, keepdims=True)
        widened = _normalise(-_TEMPER * (complexity + power * np.log1p(misfit / shape)))
        return Proposal(
            start, width, widened, self.least_ss + (mass * ss).sum(), self.prior_scale * (mass / h).sum() / 2
        )

    def draw(self, proposal: Proposal, points: Floats) -> Draws:
        """Turn uniform points (the stratum's terms, draws) into weighted draws under the exact likelihood."""
        log_h = np.empty((len(self.terms), points.shape[1]))
        log_density = np.zeros(points.shape[1])
        for term, (uniform, mass) in enumerate(zip(points[self.terms], proposal.mass, strict=True)):
            below = np.cumsum(mass) - mass
            bins = np.searchsorted(below, uniform, side="right") - 1
            log_h[term] = proposal.start[term] + proposal.width[term] * (bins + (uniform - below[bins]) / mass[bins])
            log_density += np.log(mass[bins] / proposal.width[term])
        ridge = np.exp(-log_h)
        log_determinant, explained_ss = self._ridge_fit(ridge[self.column_terms])
        log_likelihood = -(self.stratum.contrasts * log_determinant + self.effect_df @ log_h) / 2
        log_prior = (np.log(self.prior_scale / (2 * np.pi)) - log_h).sum(axis=0) / 2
        return Draws(
            log_likelihood + log_prior - log_density,
            self.stratum.total_ss - explained_ss,
            self.prior_scale * ridge.sum(axis=0) / 2,
        )

    def _ridge_fit(self, ridge: Floats) -> tuple[Floats, Floats]:
        """log|M| and trace(cross' M⁻¹ cross) for M = gram + diag(ridge), with ridge (columns, draws).

        Cholesky's method with the draws on the last axis: LAPACK would spend its time on calls, one a tiny matrix.
        """
        columns, draws = ridge.shape
        bordered = np.vstack([self.gram, self.cross.T])
        factor = np.empty((len(bordered), columns, draws))
        pivots = np.empty_like(ridge)
        for j in range(columns):
            column = bordered[j:, j, None] - np.einsum("ikd,kd->id", factor[j:, :j], factor[j, :j])
            pivots[j] = column[0] + ridge[j]
            factor[j:, j] = column / np.sqrt(pivots[j])
        return np.log(pivots).sum(axis=0), np.einsum("ikd,ikd->d", factor[columns:], factor[columns:])


def _normalise(log_mass: Floats) -> Floats:
    mass: Floats = np.exp(log_mass - log_mass.max(axis=1, keepdims=True))
    mass /= mass.sum(axis=1, keepdims=True)
    return mass
