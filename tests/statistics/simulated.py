"""Simulated ratings for any design."""

from math import prod

import numpy as np


def simulate(between, within, per_cell, *, effect=0.5, participant_sd=1.0, seed=0):
    """The arguments of `mixed_anova`. `per_cell` is one count, or one for each between cell."""
    rng = np.random.default_rng(seed)
    cell_count, rating_count = prod(between.values()), prod(within.values())
    cells = np.repeat(np.arange(cell_count), per_cell)
    means = effect * rng.normal(size=(cell_count, rating_count))
    people = participant_sd * rng.normal(size=(len(cells), 1))
    return means[cells] + people + rng.normal(size=(len(cells), rating_count)), cells, between, within
