"""Means that a repeat of the experiment might have given."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from plaxium_model.errors import ModelError
from plaxium_model.fitting.curve import Curve
from plaxium_model.prediction import Array

# Where only n and sd are known, one person's ratings are taken to correlate about as they do in Experiments 1, 2 and 4
# of Hayes, Banner, Forrester & Navarro. Taking them as independent gave intervals a third as wide as they should be.
NEIGHBOUR_CORRELATION = 0.65  # Between probes one position apart. It is squared at two apart, and so on.
REPEAT_CORRELATION = 0.6  # Between ratings of one probe in two curves.


def resample_means(curves: Sequence[Curve], resamples: int, rng: np.random.Generator) -> Array:
    """(resamples, means): from participants where a curve has ratings, else from each mean's standard error."""
    by_curve = _from_participants(curves, resamples, rng)
    positions = np.arange(max(curve.condition.size for curve in curves))
    root = np.linalg.cholesky(NEIGHBOUR_CORRELATION ** abs(positions[:, None] - positions))

    def noise() -> Array:
        return rng.standard_normal((resamples, len(positions))) @ root.T

    shared: dict[Hashable, Array] = defaultdict(noise)
    for index, curve in enumerate(curves):
        if curve.n is None or curve.sd is None:
            raise ModelError("Intervals need each curve's ratings, or its n and sd.")
        if curve.n.min() < 2:
            raise ModelError("Intervals need at least two ratings of every probe in every cell.")
        if index not in by_curve:
            common = noise() if curve.cell is None else shared[curve.cell]
            errors = np.sqrt(REPEAT_CORRELATION) * common + np.sqrt(1 - REPEAT_CORRELATION) * noise()
            by_curve[index] = curve.means + errors[:, curve.positions - 1] * curve.sd / np.sqrt(curve.n)
    return np.hstack([by_curve[index] for index in range(len(curves))])


def _from_participants(curves: Sequence[Curve], resamples: int, rng: np.random.Generator) -> dict[int, Array]:
    """Participants who gave the same curves are drawn together, so each cell keeps its size."""
    rated = {index: curve.ratings for index, curve in enumerate(curves) if curve.ratings is not None}
    rows_of: dict[Hashable, dict[int, int]] = defaultdict(dict)
    for index, ratings in rated.items():
        names = curves[index].participants
        for row in range(len(ratings)):
            rows_of[names[row] if names else object()][index] = row
    cells: dict[tuple[int, ...], list[list[int]]] = defaultdict(list)
    for rows in rows_of.values():
        cells[tuple(rows)].append(list(rows.values()))

    sums = {index: np.zeros((resamples, ratings.shape[1])) for index, ratings in rated.items()}
    counts = {index: np.zeros_like(total) for index, total in sums.items()}
    for indices, members in cells.items():
        size = len(members)
        tables = [rated[index][rows] for index, rows in zip(indices, np.transpose(members), strict=True)]
        known = [(np.nan_to_num(table), np.isfinite(table).astype(float)) for table in tables]
        for resample in range(resamples):
            times_drawn = np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
            for index, (table, present) in zip(indices, known, strict=True):
                sums[index][resample] += times_drawn @ table
                counts[index][resample] += times_drawn @ present
    # A probe that nobody drawn had rated keeps its observed mean.
    return {i: np.where(counts[i] > 0, sums[i] / np.maximum(counts[i], 1), curves[i].means) for i in rated}
