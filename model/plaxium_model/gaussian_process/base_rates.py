"""Integrating the base rates out of the property frame's likelihood.

Take N positives and M negatives in all, n = N + M, α₀ = Σα, and a = α + the counts at each position. Writing the
denominators (Σθφ)^N and (Σθ(1 − φ))^M as gamma integrals lets θ be integrated exactly, which leaves the category
frame's likelihood times

    ∫ κ^M ∫ w^α₀ Π (w + gᵢ)^(−aᵢ) d(log w) d(log κ),    gᵢ = φᵢ + κ (1 − φᵢ).

With positives only, g = φ; with negatives only, g = 1 − φ; and κ drops out. This file handles the inner integral. In
log w its tails fall at the rates α₀ and n, so a tiny α₀ makes one of them very long. Each point therefore draws its own
log w from a skew-logistic distribution whose tails are at least that long, placed at the integrand's peak.
"""

import numpy as np
from scipy.special import digamma

from plaxium_model.prediction import Array

NEGLIGIBLE_ALPHA = 1e-9  # A smaller alpha predicts the same, and would lose digits below.
NEWTON_STEPS = 2
C = 0.5


class BaseRates:
    """The inner integral, for the prior `alpha` (K,) and `counts` (K,) of observations under the property frame."""

    def __init__(self, alpha: Array, counts: Array) -> None:
        alpha = np.maximum(alpha, NEGLIGIBLE_ALPHA)
        self.a = alpha + counts
        self.alpha_sum = float(alpha.sum())
        self.count = float(counts.sum())
        self.odds = self.alpha_sum / self.count
        # From the peak to the mean of log w when all g are equal, in which case w is beta-prime.
        self.peak_to_mean = float(digamma(self.alpha_sum) - digamma(self.count) - np.log(self.odds))

    def log_estimate(self, g: Array, uniform: Array) -> Array:
        """The log (S,) of an unbiased estimate of the integral at each column of `g` (K, S), from `uniform` (S,)."""
        peak, curvature = self._peak(g)
        width_squared = C**2 / (curvature + 0.05)
        left = np.sqrt(width_squared + self.alpha_sum**-2)
        right = np.sqrt(width_squared + self.count**-2)
        rest = 1 - uniform
        log_w = np.log(peak) + self.peak_to_mean + left * (np.log(uniform) + 1) - right * (np.log(rest) + 1)
        terms = g + np.exp(np.maximum(log_w, -700))
        return self.alpha_sum * log_w - self.a @ np.log(terms, out=terms) + np.log(left / uniform + right / rest)

    def slope(self, g: Array) -> Array:
        """The gradient (K, S) of the log integral with respect to `g` (K, S), by the saddle-point approximation."""
        pull = self.a[:, None] / (g + self._peak(g)[0])
        return pull * (-self.count / (pull * g).sum(axis=0))

    def _peak(self, g: Array) -> tuple[Array, Array]:
        """Roughly the w (S,) at which Σ a w / (w + g) = α₀, and the log integrand's curvature (S,) there."""
        total = self.alpha_sum + self.count
        w = (self.odds / total * self.a) @ g
        for _ in range(NEWTON_STEPS):
            share = g + w
            np.divide(w, share, out=share)
            below = self.a @ share
            above = total - below
            curvature = below - self.a @ np.square(share, out=share)
            # Newton's method on log(below / above), which is nearly linear in log w.
            gain = np.maximum(total * curvature / (below * above), 0.3)
            w = w * np.exp(np.log(self.odds * above / below) / gain)
        return w, curvature
