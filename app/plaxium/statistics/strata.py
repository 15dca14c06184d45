"""Sufficient statistics of a mixed design, split into independent error strata.

Every participant gives every rating, so orthonormal within-participant contrasts are independent. Each subset of the
within factors is a stratum: a small between-participant regression that shares only the residual variance with the
others. The empty subset holds the participants' means.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from plaxium.statistics.arrays import Floats, Integers
from plaxium.statistics.design import Design, Term, subsets
from plaxium.statistics.enough import TooLittleData, require_complete, require_participants

# A smaller share of the total sum of squares would be lost in rounding when effects are subtracted from the total.
MIN_RESIDUAL_SHARE = 1e-8


@dataclass(frozen=True)
class Stratum:
    terms: list[int]  # positions in the design's terms
    column_terms: Integers  # (columns,): which of this stratum's terms each predictor codes
    gram: Floats  # (columns, columns): predictors against predictors
    cross: Floats  # (columns, contrasts): predictors against data
    total_ss: float
    residual_ss: float  # left when every term is fitted
    contrasts: int
    df: int
    ratings_per_level: int  # how many of a participant's ratings share a level of the stratum's factors
    random: bool  # whether participants have an effect of their own here: an intercept or a slope


def split_into_strata(ratings: Floats, cells: Integers, design: Design, random_slopes: bool) -> list[Stratum]:
    counts, means, scatter = _summarise(ratings, cells, design.between_cells)
    root_counts = np.sqrt(counts)[:, None]
    strata = []
    for factors in subsets(list(design.within)):
        per_level = prod(levels for name, levels in design.within.items() if name not in factors)
        basis = _code(design.within, factors) / np.sqrt(per_level)
        terms = [i for i, term in enumerate(design.terms) if factors == tuple(f for f in term if f in design.within)]
        codes = [_code(design.between, design.terms[i]) for i in terms]
        predictors = np.hstack([np.empty((len(counts), 0)), *codes])
        if not factors:  # the grand mean has a flat prior, which takes it out of the predictors as well as the data
            predictors -= counts @ predictors / counts.sum()
        predictors, data = root_counts * predictors, root_counts * means @ basis
        residual_ss = float((basis * (scatter @ basis)).sum())
        is_highest = len(factors) == len(design.within)  # its slope could not be told from the residual
        strata.append(
            Stratum(
                terms=terms,
                column_terms=np.repeat(np.arange(len(terms)), [code.shape[1] for code in codes]),
                gram=predictors.T @ predictors,
                cross=predictors.T @ data,
                total_ss=residual_ss + float((data**2).sum()),
                residual_ss=residual_ss,
                contrasts=basis.shape[1],
                df=basis.shape[1] * len(ratings) - (not factors),
                ratings_per_level=per_level,
                random=not is_highest and (random_slopes or not factors),
            )
        )
    if sum(s.residual_ss for s in strata if not s.random) < MIN_RESIDUAL_SHARE * sum(s.total_ss for s in strata):
        raise TooLittleData(
            "No Bayes factor can be computed yet: within each cell, everybody's ratings follow the same pattern, "
            "so there is no noise to weigh an effect against."
        )
    return strata


def _summarise(ratings: Floats, cells: Integers, cell_count: int) -> tuple[Integers, Floats, Floats]:
    """Counts (cells,), means (cells, ratings) and pooled scatter (ratings, ratings), free of the ratings' units."""
    counts = np.bincount(cells, minlength=cell_count)
    require_participants(int(counts.min()))
    require_complete(ratings)
    spread = np.ptp(ratings)
    if spread == 0:
        raise TooLittleData("No Bayes factor can be computed yet: every rating is the same.")
    scaled = (ratings - ratings.mean()) / spread
    by_cell = np.split(scaled[np.argsort(cells, kind="stable")], np.cumsum(counts)[:-1])
    for rows in by_cell:
        if (rows == rows[0]).all():
            raise TooLittleData(
                f"No Bayes factor can be computed yet: all {len(rows)} participants in one cell gave the same "
                "answers, and the ANOVA assumes that people vary about equally in every cell."
            )
    means = np.array([rows.mean(axis=0) for rows in by_cell])
    residuals = scaled - means[cells]
    return counts, means, residuals.T @ residuals


def _code(factors: Mapping[str, int], term: Term) -> Floats:
    """(cells, columns): contrasts for the factors in the term, crossed with a constant for the others."""
    code: Floats = np.ones((1, 1))
    for name, levels in factors.items():
        code = np.kron(code, _helmert(levels) if name in term else np.ones((levels, 1))).astype(float)
    return code


def _helmert(levels: int) -> Floats:
    level, column = np.arange(levels)[:, None], np.arange(1, levels)
    contrasts: Floats = ((level < column) - column * (level == column)) / np.sqrt(column * (column + 1))
    return contrasts
