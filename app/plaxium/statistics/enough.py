"""When the data cannot support a Bayes factor."""

import numpy as np

from plaxium.errors import Refused
from plaxium.statistics.arrays import Floats

MIN_PER_CELL = 3


class TooLittleData(Refused):
    """No trustworthy Bayes factor exists for these data. More participants may change that."""


def require_participants(smallest_cell: int) -> None:
    if smallest_cell < MIN_PER_CELL:
        raise TooLittleData(
            f"Too little data for a Bayes factor: every cell needs at least {MIN_PER_CELL} participants, "
            f"and the smallest has {smallest_cell or 'none'}."
        )


def require_complete(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise Refused("A Bayes factor needs every rating from every participant, but some are missing or not numbers.")
