"""What a model of the frames tasks returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plaxium_model.errors import ModelError
from plaxium_model.inputs import finite_number

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Prediction:
    """The probability of the property at each of K positions.

    `mean` (K,) is the posterior mean and `error` (K,) bounds its numerical error. `quantiles` turns probabilities (Q,)
    into posterior quantiles (Q, K); it is called only when a band is asked for.
    """

    mean: Array
    error: Array
    quantiles: Callable[[Array], Array] = field(repr=False)

    def band(self, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper edges, each (K,), of the equal-tailed credible band."""
        if not 0 < finite_number("The level of a band", level) < 1:
            raise ModelError(f"The level of a band must lie between 0 and 1, not {level}.")
        lower, upper = self.quantiles(np.array([1 - level, 1 + level]) / 2)
        return lower, upper

    @property
    def lower(self) -> Array:
        """The lower edge of the 95% credible band."""
        return self._usual_band[0]

    @property
    def upper(self) -> Array:
        """The upper edge of the 95% credible band."""
        return self._usual_band[1]

    @cached_property
    def _usual_band(self) -> tuple[Array, Array]:
        return self.band()
