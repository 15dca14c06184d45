"""The ANOVA's model written out in full, one row a rating, sharing no algebra or code with the product."""

from functools import reduce
from itertools import product

import numpy as np
from scipy.special import logsumexp


class DenseModel:
    def __init__(self, ratings, cells, between, within):
        self.y = (ratings.ravel() - ratings.mean()) / ratings.std()
        participant, column = np.indices(ratings.shape).reshape(2, -1)
        self.same = {"participant": participant[:, None] == participant}
        for factors, cell in [(between, cells[participant]), (within, column)]:
            levels = np.array(list(product(*map(range, factors.values()))))[cell]
            for (name, count), level in zip(factors.items(), levels.T, strict=True):
                self.same[name] = (level[:, None] == level) - 1 / count  # effects that sum to zero

    def log_integrand(self, terms, log_g):
        """Likelihood times prior at each row of `log_g`, with the grand mean and residual variance integrated out."""
        patterns = np.array([reduce(np.multiply, [self.same[name] for name in term.split(":")]) for term in terms])
        scales = np.array([1.0 if "participant" in term else 0.5 for term in terms])
        covariance = np.eye(len(self.y)) + np.tensordot(np.exp(log_g), patterns, axes=1)
        sides = np.column_stack([np.ones_like(self.y), self.y])
        (ones, mixed), (_, data) = np.moveaxis(sides.T @ np.linalg.solve(covariance, sides), 0, -1)
        log_fit = (len(self.y) - 1) * np.log((data - mixed**2 / ones) / len(self.y))
        log_prior = np.log(scales**2 / (2 * np.pi)) - log_g - scales**2 * np.exp(-log_g)
        return (
            log_prior.sum(axis=1) - np.linalg.slogdet(covariance).logabsdet - np.log(ones / len(self.y)) - log_fit
        ) / 2

    def log_marginal(self, terms):
        """By the trapezoid rule on a full grid, against the model with a grand mean only."""
        if not terms:
            return 0.0
        step = 0.5 if len(terms) < 3 else 1.0
        grid = np.array(list(product(np.arange(-5, 12, step), repeat=len(terms))))
        parts = [self.log_integrand(terms, part) for part in np.array_split(grid, 1 + len(grid) // 2000)]
        return logsumexp(np.concatenate(parts)) + len(terms) * np.log(step)
