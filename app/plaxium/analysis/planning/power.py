"""The share of simulated studies that succeed, and the n at which it reaches a target."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plaxium_model import Progress

SIZES = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 225, 320, 450, 640, 1000)  # people a cell
BATCH = 25
Z_95 = 1.96
CLEAR_Z = 3.5  # A size whose share is this many standard errors from the target needs no more studies.


@dataclass(frozen=True)
class Power:
    """Of `studies` with `per_cell` people a cell, `right` passed the threshold the right way and `wrong` the other."""

    per_cell: int
    studies: int
    right: int
    wrong: int

    @property
    def share(self) -> float:
        return self.right / self.studies

    def interval(self, z: float = Z_95) -> tuple[float, float]:
        """Wilson's, which holds also for shares near 0 and 1."""
        n = self.studies
        centre = (self.right + z * z / 2) / (n + z * z)
        reach = z * math.sqrt(n * self.share * (1 - self.share) + z * z / 4) / (n + z * z)
        return max(0, centre - reach), min(1, centre + reach)


def try_sizes(verdict: Callable[[int], int], target: float, studies: int, progress: Progress) -> list[Power]:
    """`verdict` simulates a study with so many a cell, and gives 1 if it succeeds, -1 if it misleads, or else 0."""
    tried: dict[int, Power] = {}
    while per_cell := _next_size(tried, target, studies):
        so_far = tried.get(per_cell, Power(per_cell, 0, 0, 0))
        found = [verdict(per_cell) for _ in range(min(BATCH, studies - so_far.studies))]
        counts = so_far.studies + len(found), so_far.right + found.count(1), so_far.wrong + found.count(-1)
        tried[per_cell] = Power(per_cell, *counts)
        # Nobody knows how many it will take, so the bar always allows for some more.
        done = sum(one.studies for one in tried.values())
        progress(done, done + studies)
    progress(1, 1)
    return list(tried.values())


def _next_size(tried: dict[int, Power], target: float, studies: int) -> int | None:
    """Climbs until a size is surely enough. The two on either side of the target decide n, so they get every study."""
    powers = list(tried.values())
    if powers:
        last = powers[-1]
        lower, upper = last.interval(CLEAR_Z)
        if last.studies < studies and lower < target < upper:
            return last.per_cell
    if len(powers) < len(SIZES) and not any(one.interval()[0] >= target or one.share == 1 for one in powers):
        return SIZES[len(powers)]
    first = next((index for index, one in enumerate(powers) if one.share >= target), len(powers))
    return next((one.per_cell for one in powers[max(first - 1, 0) : first + 1] if one.studies < studies), None)


def crossing(sizes: Sequence[int], shares: Sequence[float], target: float) -> int | None:
    """The least n that reaches `target`, on straight lines between the sizes that were tried. None if none did."""
    for index, share in enumerate(shares):
        if share >= target:
            if not index:
                return sizes[0]
            part = (target - shares[index - 1]) / (share - shares[index - 1])
            return math.ceil(sizes[index - 1] + part * (sizes[index] - sizes[index - 1]))
    return None
