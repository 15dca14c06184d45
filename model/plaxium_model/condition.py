"""Everything that a participant has seen by the time of a rating."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral

from plaxium_model.errors import ModelError
from plaxium_model.inputs import Parameters, Sample, count_positions, finite_number


@dataclass(frozen=True, init=False)
class Condition:
    """Samples, and the alpha that base-rate screens set at some positions (from 1), such as {1: 0.01, 2: 0.01}."""

    samples: tuple[Sample, ...]
    fixed_alpha: Mapping[int, float] = field(hash=False)

    def __init__(self, samples: Iterable[Sample], fixed_alpha: Mapping[int, float] | None = None) -> None:
        object.__setattr__(self, "samples", tuple(samples) if isinstance(samples, Iterable) else samples)
        object.__setattr__(self, "fixed_alpha", dict(fixed_alpha or {}))
        self.check_positions(self.fixed_alpha)
        for position, alpha in self.fixed_alpha.items():
            if finite_number(f"alpha at position {position}", alpha) <= 0:
                raise ModelError(f"alpha at position {position} must be positive, not {alpha:g}.")

    @property
    def size(self) -> int:
        """The number of positions."""
        return count_positions(self.samples)

    def check_positions(self, positions: Iterable[int]) -> None:
        size = self.size
        for position in positions:
            if not isinstance(position, int | Integral) or not 1 <= position <= size:
                raise ModelError(f"A position must be a whole number from 1 to {size}, not {position!r}.")

    def with_base_rates(self, parameters: Parameters) -> Parameters:
        """`parameters`, with this condition's alpha wherever it sets one."""
        if not self.fixed_alpha:
            return parameters
        usual = parameters.alpha_by_position(self.size)
        alpha = [self.fixed_alpha.get(position, value) for position, value in enumerate(usual, 1)]
        return Parameters(parameters.sigma, parameters.tau, parameters.rho, parameters.mu, alpha)
