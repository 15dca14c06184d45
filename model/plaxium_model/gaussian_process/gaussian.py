"""A normal distribution over the posterior's coordinates, from which to draw points."""

import math
from functools import cached_property

import numpy as np

from plaxium_model.prediction import Array


class Gaussian:
    """Given by its `mean` (D,) and `covariance` (D, D)."""

    def __init__(self, mean: Array, covariance: Array) -> None:
        self.mean = mean
        self.covariance = covariance

    @cached_property
    def factor(self) -> Array:
        return np.linalg.cholesky(self.covariance)

    def place(self, normal: Array) -> Array:
        """Turns standard normal points (D, S) into points of this distribution."""
        z = self.factor @ normal
        z += self.mean[:, None]
        return z

    def log_density(self, z: Array) -> Array:
        """The log density (S,) at `z` (D, S), less the constant that depends on D alone."""
        inverse, centre, log_volume = self._standardiser
        normal = inverse @ z
        normal -= centre
        density: Array = -0.5 * np.einsum("ds,ds->s", normal, normal) - log_volume
        return density

    def widened(self, towards_prior: float) -> "Gaussian":
        """A copy with longer reach, since the posterior's tails can be as long as the prior's.

        It gives up a share of the precision that the data added. Both that share and a further overall stretch shrink
        as more directions are affected, or few points would fall near the posterior.
        """
        dimensions = len(self.mean)
        identity = np.eye(dimensions)
        informed_directions = dimensions - self.covariance.trace()
        share = towards_prior / math.sqrt(max(1, informed_directions / 2))
        covariance = np.linalg.solve((1 - share) * identity + share * self.covariance, self.covariance)
        return Gaussian(self.mean, (1 + 0.25 / math.sqrt(dimensions)) ** 2 * covariance)

    def halves(self, direction: Array) -> list["Gaussian"]:
        """Two Gaussians, either side of the mean along `direction` (D,), that together have the same moments."""
        step = self.covariance @ direction
        step *= 0.7 / math.sqrt(direction @ step)
        return [Gaussian(self.mean + side * step, self.covariance - np.outer(step, step)) for side in (-1, 1)]

    @cached_property
    def _standardiser(self) -> tuple[Array, Array, float]:
        inverse = np.linalg.inv(self.factor)
        return inverse, inverse @ self.mean[:, None], np.log(self.factor.diagonal()).sum()
