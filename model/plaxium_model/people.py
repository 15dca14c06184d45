"""How people's ratings scatter: the one simulator of participants, and the interval round a mean rating.

A simulated rating is beta-binomial on the scale's points, so its mean is exactly the prediction and nothing needs
clipping. One person's ratings are tied together by a Gaussian copula. The constants are estimated from the data of
Hayes, Banner, Forrester & Navarro. docs/planning.md gives the method and its checks.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plaxium_model.models import Array

VARIANCE_SHARE = 0.39  # A rating's variance, as a share of the most that its mean m allows, which is m(1 − m).
ALIKE_CORRELATION = 0.8  # Between probes of one block with the same prediction.
CORRELATION_FALL = 1.2  # The share of that which is lost between a block's highest and lowest prediction.
REPEAT_CORRELATION = 0.82  # The share that is kept between two blocks.
LEAST_DOUBT = 0.02  # See _with_doubt.
PROBES_AT_ONCE = 100


class Raters:
    """People who each rate all of `blocks`, which hold probabilities. Each block's scale has so many `steps`.

    Later probes are drawn a batch at a time, each batch given the first, so the work grows only as their number does.
    """

    def __init__(self, blocks: Sequence[Array], steps: Sequence[int]) -> None:
        height, block = _heights(blocks)
        self._batches = []
        for start in range(0, len(block), PROBES_AT_ONCE):
            given = min(start, PROBES_AT_ONCE)
            at = np.r_[:given, start : min(start + PROBES_AT_ONCE, len(block))]
            self._batches.append((at, np.linalg.cholesky(_correlations(height[at], block[at]))[given:]))
        scales = zip(blocks, steps, strict=True)
        self._cuts = [_cuts(mean, span) for means, span in scales for mean in _with_doubt(means)]

    def ratings(self, n: int, rng: np.random.Generator) -> Array:
        """(n, probes), in steps above the lowest point of the scale."""
        luck = rng.standard_normal((len(self._cuts), n))
        leanings = np.concatenate([root @ luck[at] for at, root in self._batches])
        return np.array(list(map(np.searchsorted, self._cuts, leanings)), dtype=float).T


def mean_interval(
    means: Array, se: Array, n: ArrayLike, lowest: float | Array = 0, highest: float | Array = 1
) -> tuple[Array, Array]:
    """The edges of the 95% confidence interval of mean ratings. They can lie beyond the scale's ends.

    It is Student's t, widened where need be to allow for dissenters: n people can easily miss a share of the
    population who would all choose one end of the scale. So people who all agree still leave an interval.
    """
    from scipy.special import stdtrit  # Slow to import.

    people = np.maximum(n, 2)
    reach, missed = stdtrit(people - 1, 0.975) * se, 1 - 0.05 ** (1 / people)
    return means - np.maximum(reach, missed * (means - lowest)), means + np.maximum(reach, missed * (highest - means))


def _with_doubt(means: Array) -> Array:
    """Where a model is certain of every probe, exact means would make everyone identical, and allow no ANOVA."""
    is_certain = (np.minimum(means, 1 - means) < LEAST_DOUBT).all()
    return means.clip(LEAST_DOUBT, 1 - LEAST_DOUBT) if is_certain else means


def correlations(blocks: Sequence[Array]) -> Array:
    return _correlations(*_heights(blocks))


def _heights(blocks: Sequence[Array]) -> tuple[Array, NDArray[np.int_]]:
    """How high each probe stands in its block, and which block that is."""
    height = np.concatenate([(means - means.min()) / max(np.ptp(means), 0.01) for means in blocks]) ** 2
    return height, np.repeat(np.arange(len(blocks)), [len(means) for means in blocks])


def _correlations(height: Array, block: NDArray[np.int_]) -> Array:
    """People differ in how far they generalise: whoever rates one unlikely probe highly rates the others so too."""
    matrix: Array = ALIKE_CORRELATION * (1 - CORRELATION_FALL * abs(height[:, None] - height))
    matrix[block[:, None] != block] *= REPEAT_CORRELATION
    np.fill_diagonal(matrix, 1)
    return matrix


@lru_cache(maxsize=16_384)
def _cuts(mean: float, steps: int) -> Array:
    """The values of a standard normal at which the rating moves up a point."""
    from scipy.special import betaln, gammaln, ndtri  # Slow to import.

    # On a scale of two or three points, even a binomial varies more than people do.
    overdispersion = max((VARIANCE_SHARE * steps - 1) / max(steps - 1, 1), 0.001)
    mean = min(max(mean, 1e-9), 1 - 1e-9)
    a, b = np.array([mean, 1 - mean]) * (1 / overdispersion - 1)
    k = np.arange(steps + 1)
    log_chances = betaln(k + a, steps - k + b) - gammaln(k + 1) - gammaln(steps - k + 1)
    cumulative = np.exp(log_chances - log_chances.max()).cumsum()
    return np.asarray(ndtri(cumulative[:-1] / cumulative[-1]))
