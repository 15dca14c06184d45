"""Estimates of the posterior mean, and settling on one that is accurate enough."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from plaxium_model.errors import UnreliableEstimate
from plaxium_model.gaussian_process.floats import Floats

STANDARD_ERRORS = 3
FADE = 0.15  # Over this share of the tolerance, one estimate fades into the next.


@dataclass(frozen=True)
class Estimate:
    """The `mean` (K,) of φ and its `error` (K,). `draws` gives values of φ (K, S) with their weights (S,)."""

    mean: Floats
    error: Floats
    draws: Callable[[], tuple[Floats, Floats]]


def settle(estimates: Iterable[Estimate], tolerance: float) -> Estimate:
    """The first of ever costlier `estimates` whose error is within `tolerance`.

    One that only just passes is blended with the next, so that predictions do not jump as the parameters move.
    """
    passed: list[tuple[float, Estimate]] = []
    unassigned, least_error = 1.0, 1.0
    for estimate in estimates:
        error = float(estimate.error.max())
        least_error = min(least_error, error)
        if error < tolerance:
            share = unassigned * min(1, (1 - error / tolerance) / FADE)
            passed.append((share, estimate))
            unassigned -= share
            if not unassigned:
                break
    if not passed:
        raise UnreliableEstimate(
            f"The prediction's numerical error could not be brought below {tolerance:g}: the least was "
            f"{least_error:.2g}. Allow a larger tolerance, or use a smaller sigma, tau or alpha, or fewer positions."
        )
    shares = np.array([share for share, _ in passed]) / (1 - unassigned)
    mean = shares @ [estimate.mean for _, estimate in passed]
    return Estimate(mean.clip(0, 1), shares @ [estimate.error for _, estimate in passed], passed[-1][1].draws)
