"""The Gaussian-process model of Hayes, Banner, Forrester & Navarro (psyarxiv.com/n49us)."""

from collections.abc import Sequence

import numpy as np

from plaxium_model.inputs import Parameters, Sample, count_positions
from plaxium_model.prediction import Array, Prediction

PUBLISHED = Parameters()


def predict(samples: Sequence[Sample], parameters: Parameters = PUBLISHED, *, tolerance: float = 0.005) -> Prediction:
    """The posterior probability of the property at each position, by importance sampling from the prior."""
    k = count_positions(samples)
    rng = np.random.default_rng(0)
    x = np.arange(k)
    covariance = parameters.tau**2 * np.exp(-parameters.rho * (x[:, None] - x) ** 2)
    covariance += (parameters.sigma**2 + 1e-9) * np.eye(k)
    phi = 1 / (1 + np.exp(-parameters.mu - rng.standard_normal((8000, k)) @ np.linalg.cholesky(covariance).T))
    phi = phi.clip(1e-12, 1 - 1e-12)
    log_weight = sum(np.log(phi) @ s.positive + np.log1p(-phi) @ s.negative for s in samples)
    counts = sum((np.array([s.positive, s.negative]) for s in samples if s.frame == "property"), np.zeros((2, k)))
    if counts.any():
        theta = rng.dirichlet(parameters.alpha_by_position(k) + counts.sum(0), len(phi))
        share = (theta * phi).sum(1)
        log_weight = log_weight - counts[0].sum() * np.log(share) - counts[1].sum() * np.log1p(-share)
    weight = np.exp(log_weight - np.max(log_weight))
    weight /= weight.sum()
    mean = weight @ phi

    def quantiles(probabilities: Array) -> Array:
        return np.quantile(phi, probabilities, axis=0, weights=weight, method="inverted_cdf")

    return Prediction(mean, 3 * np.sqrt(weight**2 @ (phi - mean) ** 2), quantiles)
