"""The share of simulated studies that succeed, and the n at which it reaches a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Z_95 = 1.96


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


def crossing(sizes: Sequence[int], shares: Sequence[float], target: float) -> int | None:
    """The least n that reaches `target`, on straight lines between the sizes that were tried. None if none did."""
    for index, share in enumerate(shares):
        if share >= target:
            if not index:
                return sizes[0]
            part = (target - shares[index - 1]) / (share - shares[index - 1])
            return math.ceil(sizes[index - 1] + part * (sizes[index] - sizes[index - 1]))
    return None
