"""Evenly spread points in the unit cube: randomly shifted rank-1 lattices, the same on every call.

The generator is built one component at a time by Nuyens and Cools's FFT method. SciPy's Sobol points would serve,
but they live in scipy.stats, which takes a second to import.
"""

from functools import cache

import numpy as np

from plaxium.statistics.arrays import Floats, Integers

SHIFTS = 8
SIZES = (127, 521, 1553, 6221)  # primes that have 3 as a primitive root
_INTERACTION_WEIGHT = 0.05  # small, because the integrands are nearly sums of one-dimensional functions


def lattice_points(size: int, dimensions: int) -> Floats:
    """(dimensions, SHIFTS, size). Each shift gives an independent, unbiased estimate of an integral."""
    shifts = np.random.default_rng(size).random((dimensions, SHIFTS, 1))
    points: Floats = (_generator(size, dimensions)[:, None, None] * np.arange(size) / size + shifts) % 1
    return points


@cache
def _generator(size: int, dimensions: int) -> Integers:
    powers = np.array([pow(3, exponent, size) for exponent in range(size - 1)])
    position = powers / size
    kernel = 2 * np.pi**2 * (position**2 - position + 1 / 6)
    product = np.ones(size - 1)
    chosen = []
    for _ in range(dimensions):
        errors = np.fft.irfft(np.fft.rfft(kernel) * np.fft.rfft(product).conj())
        # Ties are common; the margin keeps a machine's rounding from deciding them.
        best = int(np.argmax(errors <= errors.min() + 1e-8))
        chosen.append(powers[best])
        product *= 1 + _INTERACTION_WEIGHT * np.roll(kernel, -best)
    return np.array(chosen)
