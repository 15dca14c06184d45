"""Every model's marginal likelihood, by importance sampling with draws that the models share."""

import numpy as np

from plaxium.statistics.arrays import Flags, Floats, Integers, log_mean_exp, standard_error
from plaxium.statistics.lattice import SHIFTS, SIZES, lattice_points
from plaxium.statistics.random_effects import Mode, RandomEffects
from plaxium.statistics.strata import Stratum
from plaxium.statistics.submodel import Draws, Proposal, Submodel

TARGET_ERROR = 0.01
_FITTING_ROUNDS = 3
_DRAWS_AT_ONCE = 2048
_WEIGHTS_AT_ONCE = 16_384  # models × draws: small enough to stay in the processor's cache


def log_marginals(strata: list[Stratum], models: Flags) -> Floats:
    """(models, SHIFTS): independent estimates, up to a shared constant. Imprecise models are redone with more draws."""
    estimates = np.empty((len(models), SHIFTS))
    pending = np.arange(len(models))
    for size in SIZES:
        estimates[pending] = _estimate(strata, models[pending], size)
        pending = pending[standard_error(estimates[pending]) > TARGET_ERROR]
        if not len(pending):
            break
    return estimates


class _SharedProposals:
    """One stratum's proposals: one for each group of models that agree on its terms and, roughly, its error."""

    def __init__(self, stratum: Stratum, models: Flags) -> None:
        self.stratum = stratum
        present = models[:, stratum.terms]
        first, self.submodel_of = _groups(present)
        self.submodels = [Submodel(stratum, present[model]) for model in first]
        self.ss = np.array([submodel.least_ss for submodel in self.submodels])[self.submodel_of]
        self.penalty = np.zeros(len(models))
        self.proposals: list[tuple[Submodel, Proposal]] = []
        self.proposal_of = self.submodel_of

    def refit(self, precision: Floats, inflation: Floats) -> None:
        # The more coefficients, the sharper the posterior, and the closer two models must be to share a proposal.
        sharpness = np.sqrt([submodel.effect_df.sum() for submodel in self.submodels])[self.submodel_of]
        breadth = np.sqrt([len(submodel.terms) for submodel in self.submodels])[self.submodel_of]
        keys = [self.submodel_of, np.log(precision) * sharpness * 1.5, np.log(inflation) * breadth * 1.5]
        first, self.proposal_of = _groups(np.column_stack(keys).round().astype(int))
        sizes = np.bincount(self.proposal_of)
        centres = [np.bincount(self.proposal_of, values) / sizes for values in (precision, inflation)]
        submodels = [self.submodels[index] for index in self.submodel_of[first]]
        self.proposals = [(sub, sub.propose(*centre)) for sub, *centre in zip(submodels, *centres, strict=True)]
        self.ss, self.penalty = np.array([(p.ss, p.penalty) for _, p in self.proposals])[self.proposal_of].T

    def draw(self, points: Floats) -> Floats:
        """(proposals, the fields of Draws, draws)."""
        return np.array([submodel.draw(proposal, points[self.stratum.terms]) for submodel, proposal in self.proposals])


def _estimate(strata: list[Stratum], models: Flags, size: int) -> Floats:
    random = RandomEffects(strata)
    shared = [_SharedProposals(stratum, models) for stratum in strata]
    mode = _fit(random, shared, models)
    points = lattice_points(size, random.count + models.shape[1])
    batches = np.array_split(points, min(SHIFTS, 1 + SHIFTS * size // _DRAWS_AT_ONCE), axis=1)
    return np.hstack([_weigh(random, shared, mode, batch) for batch in batches])


def _fit(random: RandomEffects, shared: list[_SharedProposals], models: Flags) -> Mode:
    """Fit the random and the fixed effects' proposals in turn. A poor fit costs precision but adds no bias."""
    for rounds_left in reversed(range(_FITTING_ROUNDS + 1)):
        ss = np.column_stack([part.ss for part in shared])[..., None]
        mode = random.mode(models, ss, np.column_stack([part.penalty for part in shared])[..., None])
        if rounds_left:
            precision, inflation = random.errors(mode.log_g, ss)
            for index, part in enumerate(shared):
                part.refit(precision[:, index, 0], inflation[:, index, 0])
    return mode


def _weigh(random: RandomEffects, shared: list[_SharedProposals], mode: Mode, points: Floats) -> Floats:
    """(models, shifts), for points (dimensions, shifts, lattice size)."""
    flat = points.reshape(len(points), -1)
    pools = [part.draw(flat[random.count :]) for part in shared]
    at_once = max(1, _WEIGHTS_AT_ONCE // flat.shape[1])
    estimates = []
    for start in range(0, len(mode.log_g), at_once):
        models = slice(start, start + at_once)
        fixed = np.stack([pool[part.proposal_of[models]] for pool, part in zip(pools, shared, strict=True)], axis=2)
        log_weights = random.log_weights(mode.of(models), Draws(*fixed.swapaxes(0, 1)), flat[: random.count])
        estimates.append(log_mean_exp(log_weights.reshape(-1, *points.shape[1:]), axis=2))
    return np.vstack(estimates)


def _groups(rows: Flags | Integers) -> tuple[Integers, Integers]:
    """The first row of each group of equal rows, and each row's group."""
    offsets = rows.astype(int) - rows.min(axis=0)
    place_values = np.cumprod(np.append(1, offsets.max(axis=0) + 1))[:-1]
    _, first, group = np.unique(offsets @ place_values, return_index=True, return_inverse=True)
    return first, group
