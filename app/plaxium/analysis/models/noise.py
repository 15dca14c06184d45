"""How simulated people's ratings scatter round a prediction. docs/planning.md gives the method and its checks.

A rating is beta-binomial on the scale's points, so its mean is exactly the prediction and nothing needs clipping.
One person's ratings are tied together by a Gaussian copula. The constants are estimated from the data of Hayes,
Banner, Forrester & Navarro.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaln, gammaln, ndtri

from plaxium.analysis.models.predictions import rated_conditions
from plaxium.study.schema import Study
from plaxium_model.prediction import Array

VARIANCE_SHARE = 0.39  # A rating's variance, as a share of the most that its mean m allows, which is m(1 − m).
ALIKE_CORRELATION = 0.8  # Between probes of one block with the same prediction.
CORRELATION_FALL = 1.2  # The share of that which is lost between a block's highest and lowest prediction.
REPEAT_CORRELATION = 0.82  # The share that is kept between two blocks.
LEAST_DOUBT = 0.02  # See _with_doubt.


class SimulatedPeople:
    """`prediction` holds the probabilities at the probes of each of `rated_conditions`."""

    def __init__(self, study: Study, prediction: Sequence[Sequence[float]]) -> None:
        self._shape = len(study.cells), len(study.probes)
        self._cells: list[tuple[list[int], Array, list[Array], list[int]]] = []
        conditions = list(zip(rated_conditions(study), map(np.array, prediction), strict=True))
        for cell in range(len(study.cells)):
            own = [(rated, study.tasks[rated.task].scale, means) for rated, means in conditions if rated.cell == cell]
            probes = [probe for rated, _, _ in own for probe in rated.probes]
            root = np.linalg.cholesky(_correlations([means for _, _, means in own])).astype(float)
            cuts = [_cuts(mean, scale.span) for _, scale, means in own for mean in _with_doubt(means)]
            self._cells.append((probes, root, cuts, [scale.min for _, scale, means in own for _ in means]))

    def ratings(self, per_cell: int, rng: np.random.Generator) -> Array:
        """(cells, per_cell, probes) as displayed, with NaN where a cell does not rate a probe."""
        ratings = np.full((self._shape[0], per_cell, self._shape[1]), np.nan)
        for people, (probes, root, cuts, lowest) in zip(ratings, self._cells, strict=True):
            leanings = root @ rng.standard_normal((len(probes), per_cell))
            people[:, probes] = np.transpose(list(map(np.searchsorted, cuts, leanings))) + lowest
        return ratings


def _with_doubt(means: Array) -> Array:
    """Where a model is certain of every probe, exact means would make everyone identical, and allow no ANOVA."""
    is_certain = (np.minimum(means, 1 - means) < LEAST_DOUBT).all()
    return means.clip(LEAST_DOUBT, 1 - LEAST_DOUBT) if is_certain else means


def _correlations(blocks: list[Array]) -> Array:
    """People differ in how far they generalise: whoever rates one unlikely probe highly rates the others so too."""
    height = np.concatenate([(means - means.min()) / max(np.ptp(means), 0.01) for means in blocks]) ** 2
    block = np.repeat(np.arange(len(blocks)), [len(means) for means in blocks])
    correlations: Array = ALIKE_CORRELATION * (1 - CORRELATION_FALL * abs(height[:, None] - height))
    correlations[block[:, None] != block] *= REPEAT_CORRELATION
    np.fill_diagonal(correlations, 1)
    return correlations


def _cuts(mean: float, steps: int) -> Array:
    """The values of a standard normal at which the rating moves up a point."""
    # On a scale of two or three points, even a binomial varies more than people do.
    overdispersion = max((VARIANCE_SHARE * steps - 1) / max(steps - 1, 1), 0.001)
    mean = min(max(mean, 1e-9), 1 - 1e-9)
    a, b = np.array([mean, 1 - mean]) * (1 / overdispersion - 1)
    k = np.arange(steps + 1)
    log_chances = betaln(k + a, steps - k + b) - gammaln(k + 1) - gammaln(steps - k + 1)
    cumulative = np.exp(log_chances - log_chances.max()).cumsum()
    return np.asarray(ndtri(cumulative[:-1] / cumulative[-1]))
