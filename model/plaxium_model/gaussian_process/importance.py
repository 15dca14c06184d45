"""Importance sampling from an equal mixture of Gaussians, each of which gets whole batches of lattice points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from plaxium_model.gaussian_process import lattice
from plaxium_model.gaussian_process.estimate import STANDARD_ERRORS, Estimate
from plaxium_model.gaussian_process.floats import Floats
from plaxium_model.gaussian_process.gaussian import Gaussian
from plaxium_model.gaussian_process.posterior import Posterior

BAND_BATCHES = (8, 64)  # The fewest and the most batches from which a credible band is read.


@dataclass(frozen=True)
class Batch:
    """Points `z` (D, S), with their `phi` (K, S) and `log_weight` (S,)."""

    z: Floats
    phi: Floats
    log_weight: Floats


def draw(posterior: Posterior, mixture: Sequence[Gaussian], numbers: range) -> Iterator[Batch]:
    """One batch for each of the lattice's shifts in `numbers`, from each Gaussian in turn."""
    for number in numbers:
        uniform, normal, squared_norm = lattice.batch(posterior.dimensions, number)
        z = mixture[number % len(mixture)].place(normal)
        log_density, phi = posterior.log_density(z, uniform)
        log_proposal = -0.5 * squared_norm if len(mixture) == 1 else memberships(mixture, z)[1]
        yield Batch(z, phi, log_density - log_proposal)


def memberships(mixture: Sequence[Gaussian], z: Floats) -> tuple[Floats, Floats]:
    """Each Gaussian's share (C, S) of the mixture's density at `z` (D, S), and the log (S,) of that density."""
    log_densities = np.array([gaussian.log_density(z) for gaussian in mixture])
    highest = log_densities.max(axis=0)
    densities = relative_exp(log_densities, highest)
    total = densities.sum(axis=0)
    return densities / total, highest + np.log(total)


def relative_exp(logs: Floats, highest: Floats | float) -> Floats:
    """exp(logs − highest), kept clear of underflow, which is slow and could leave a sum at 0."""
    ratios: Floats = np.exp(np.maximum(logs - highest, -60))
    return ratios


def importance_estimate(posterior: Posterior, mixture: Sequence[Gaussian], rounds: int) -> Estimate:
    """The weighted mean of φ over `rounds` batches from each Gaussian.

    The error is three standard errors, from the spread among the lattice's blocks, plus half the largest weight. The
    second term stops a few heavy points, which agree with themselves, from passing for a good estimate.
    """
    peaks, masses, moments = [], [], []
    for batch in draw(posterior, mixture, range(rounds * len(mixture))):
        peaks.append(batch.log_weight.max())
        weight = relative_exp(batch.log_weight, peaks[-1]).reshape(lattice.BLOCKS, -1, 1)
        masses.append(weight.sum(axis=1))
        moments.append((batch.phi.reshape(posterior.positions, lattice.BLOCKS, -1).swapaxes(0, 1) @ weight)[..., 0])
    scale = relative_exp(np.array(peaks, dtype=float), max(peaks))[:, None, None]
    blocks = rounds * lattice.BLOCKS  # A block takes its part from every Gaussian, so that blocks are alike.
    mass, moment = (
        (scale * sums).reshape(rounds, len(mixture), lattice.BLOCKS, -1).sum(axis=1).reshape(blocks, -1)
        for sums in (masses, moments)
    )
    total = mass.sum()
    mean = moment.sum(axis=0) / total
    spread = np.sqrt(np.square(moment - mass * mean).sum(axis=0) * (blocks / (blocks - 1)))
    return Estimate(mean, (STANDARD_ERRORS * spread + 0.5) / total, partial(_draws, posterior, mixture, rounds))


def pooled_weights(log_weights: Sequence[Floats]) -> Floats:
    """The weights of several batches in one array that sums to 1."""
    log_weight = np.concatenate(log_weights, dtype=float)
    weight = relative_exp(log_weight, log_weight.max())
    weight /= weight.sum()
    return weight


def _draws(posterior: Posterior, mixture: Sequence[Gaussian], rounds: int) -> tuple[Floats, Floats]:
    fewest, most = (-(-batches // len(mixture)) for batches in BAND_BATCHES)
    numbers = range(min(max(rounds, fewest), most) * len(mixture))
    phi, log_weights = zip(*((batch.phi, batch.log_weight) for batch in draw(posterior, mixture, numbers)), strict=True)
    return np.hstack(phi), pooled_weights(log_weights)
