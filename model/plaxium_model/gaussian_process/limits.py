"""The sizes past which the Gaussian-process model refuses at once. docs/inference.md lists them."""

from collections.abc import Sequence

from plaxium_model.errors import ModelError
from plaxium_model.inputs import Parameters, Sample, count_positions, finite_number

MOST_POSITIONS = 100
MOST_OBSERVATIONS = 1_000_000
LARGEST_LOG_ODDS = 50  # For sigma, tau and the size of mu. Keeps exp(f) within floating point.
LARGEST_ALPHA = 1_000_000
TOLERANCES = (0.0001, 0.1)


def check_limits(samples: Sequence[Sample], parameters: Parameters, tolerance: float) -> None:
    positions = count_positions(samples)
    if not isinstance(parameters, Parameters):
        raise ModelError(f"The parameters must be a Parameters object, not {parameters!r}.")
    for name, value, limit in (
        ("The number of positions", positions, MOST_POSITIONS),
        ("The number of observations", sum(sum(s.positive + s.negative) for s in samples), MOST_OBSERVATIONS),
        ("sigma", parameters.sigma, LARGEST_LOG_ODDS),
        ("tau", parameters.tau, LARGEST_LOG_ODDS),
        ("The size of mu", abs(parameters.mu), LARGEST_LOG_ODDS),
        ("alpha", max(parameters.alpha_by_position(positions)), LARGEST_ALPHA),
    ):
        if value > limit:
            raise ModelError(f"{name} can be at most {limit:,}, but is {value:,}.")
    least, most = TOLERANCES
    if not least <= finite_number("The tolerance", tolerance) <= most:
        raise ModelError(f"The tolerance must lie between {least} and {most}, but is {tolerance}.")
