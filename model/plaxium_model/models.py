"""The frames model and its rivals, behind one interface."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from plaxium_model.condition import Condition
from plaxium_model.errors import ModelError
from plaxium_model.gaussian_process import predict
from plaxium_model.hypotheses.intervals import predict_intervals
from plaxium_model.inputs import Parameters, Sample, finite_number
from plaxium_model.prediction import Prediction

Values = Mapping[str, float]

# Tolerances of a prediction. They give the same result for usual parameters; for extreme ones, rough is far quicker.
ACCURATE, ROUGH = 0.005, 0.03


@dataclass(frozen=True)
class FreeParameter:
    """`lower` and `upper` bound a fit or a slider. A prediction may go beyond them."""

    name: str
    label: str
    default: float
    lower: float
    upper: float
    power: int = 1  # 2 for a standard deviation, which acts through its square.

    @property
    def logarithmic(self) -> bool:
        """Whether the parameter is a scale, so that ratios matter and differences do not."""
        return self.lower > 0

    def share_of(self, value: float) -> float:
        """Where `value` lies in the range, from 0 to 1, on a scale along which predictions change about evenly."""
        low, high = self._even(self.lower), self._even(self.upper)
        return (self._even(min(max(value, self.lower), self.upper)) - low) / (high - low)

    def value_at(self, share: float) -> float:
        even = (1 - share) * self._even(self.lower) + share * self._even(self.upper)
        return 2 * self.default * math.pow(even / (1 - even), 1 / self.power) if self.logarithmic else even

    def _even(self, value: float) -> float:
        # Predictions level off as a scale nears 0 or infinity. In its logarithm, a search would stall on those flats.
        return 1 / (1 + (2 * self.default / value) ** self.power) if self.logarithmic else value


@dataclass(frozen=True)
class Model:
    """`compute` takes a condition, a value for every parameter, and the numerical error to stay below."""

    name: str
    label: str
    parameters: tuple[FreeParameter, ...]
    compute: Callable[[Condition, Values, float], Prediction] = field(repr=False)

    @property
    def defaults(self) -> dict[str, float]:
        return {parameter.name: parameter.default for parameter in self.parameters}

    def check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.defaults:
                raise ModelError(f"The {self.name} model has no parameter {name!r}, only {', '.join(self.defaults)}.")

    def complete(self, values: Values | None) -> dict[str, float]:
        """`values`, with the default for each parameter left out."""
        self.check_names(values or {})
        return self.defaults | {name: finite_number(name, value) for name, value in (values or {}).items()}

    def predict(self, condition: Condition, values: Values | None = None, tolerance: float = ACCURATE) -> Prediction:
        return self.compute(condition, self.complete(values), tolerance)


def _with_frames(condition: Condition, values: Values, tolerance: float) -> Prediction:
    return predict(condition.samples, condition.with_base_rates(Parameters(**values)), tolerance=tolerance)


def _without_frames(condition: Condition, values: Values, tolerance: float) -> Prediction:
    unframed = [Sample("random", sample.positive, sample.negative) for sample in condition.samples]
    return predict(unframed, Parameters(**values), tolerance=tolerance)


def _with_intervals(condition: Condition, values: Values, tolerance: float) -> Prediction:
    return predict_intervals(condition.samples, values["erlang_scale"])


_PUBLISHED = Parameters()
_CURVE_PRIOR = (
    FreeParameter("sigma", "σ: each position's own variation", _PUBLISHED.sigma, 0.05, 4, power=2),
    FreeParameter("tau", "τ: variation shared with neighbours", _PUBLISHED.tau, 0.1, 6, power=2),
    FreeParameter("rho", "ρ: how fast similarity falls", _PUBLISHED.rho, 0.005, 3),
    FreeParameter("mu", "μ: prior log-odds of the property", _PUBLISHED.mu, -4, 4),
)
_ALPHA = FreeParameter("alpha", "α: trust that base rates are even", _PUBLISHED.alpha_by_position(1)[0], 0.02, 20)
_ERLANG_SCALE = FreeParameter("erlang_scale", "Typical size of the interval", 5, 0.2, 100)

FRAMES_MODEL = Model("frames", "Gaussian process with frames", (*_CURVE_PRIOR, _ALPHA), _with_frames)
FRAME_BLIND_MODEL = Model("frame-blind", "Frame-blind Gaussian process", _CURVE_PRIOR, _without_frames)
INTERVAL_MODEL = Model("interval", "Interval model", (_ERLANG_SCALE,), _with_intervals)
MODELS = {model.name: model for model in (FRAMES_MODEL, FRAME_BLIND_MODEL, INTERVAL_MODEL)}
