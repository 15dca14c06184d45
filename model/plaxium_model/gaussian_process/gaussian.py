"""A normal distribution over the posterior's coordinates, from which to draw points."""

import math
from functools import cached_property

import numpy as np

from plaxium_model.gaussian_process.floats import Floats


class Gaussian:
    """Given by its `mean` (D,) and `covariance` (D, D)."""

    def __init__(self, mean: Floats, covariance: Floats) -> None:
        self.mean = mean
        self.covariance = covariance

    @cached_property
    def factor(self) -> Floats:
        # Rounding can leave the covariance of a very thin ridge short of positive definite.
        return np.linalg.cholesky(self.covariance + 1e-14 * self.covariance.trace() * np.eye(len(self.mean)))

    def place(self, normal: Floats) -> Floats:
        """Turns standard normal points (D, S) into points of this distribution."""
        z = self.factor.astype(normal.dtype) @ normal
        z += self.mean[:, None].astype(normal.dtype)
        return z

    def log_density(self, z: Floats) -> Floats:
        """The log density (S,) at `z` (D, S), less the constant that depends on D alone."""
        inverse, log_volume = self._standardiser
        normal = inverse.astype(z.dtype) @ (z - self.mean[:, None].astype(z.dtype))
        density: Floats = -0.5 * np.einsum("ds,ds->s", normal, normal) - log_volume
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

    @cached_property
    def _standardiser(self) -> tuple[Floats, float]:
        return np.linalg.inv(self.factor), float(np.log(self.factor.diagonal()).sum())
