"""The least-squares search. It moves in a unit cube, with one side for each free parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from plaxium_model.errors import UnreliableEstimate
from plaxium_model.fitting.curve import Curve
from plaxium_model.fitting.score import predict_curves
from plaxium_model.models import ROUGH, FreeParameter, Model, Values
from plaxium_model.prediction import Array
from plaxium_model.progress import Progress, silent

MAX_STEPS = 60
USUAL_STEPS = 12
# Wide enough that the numerical error of a prediction does not swamp a slope.
SLOPE_STEP = 0.005


@dataclass(frozen=True)
class Space:
    """The `free` parameters of a model, the others being held at `values`."""

    model: Model
    values: Values
    free: Sequence[FreeParameter]

    def values_at(self, point: Array) -> dict[str, float]:
        return {
            **self.values,
            **{p.name: p.value_at(share) for p, share in zip(self.free, point.tolist(), strict=True)},
        }

    def point_of(self, values: Values) -> Array:
        return np.array([parameter.share_of(values[parameter.name]) for parameter in self.free])

    def predict(self, curves: Sequence[Curve], points: Array) -> Array:
        """The predicted means (points, means) at each of `points` (points, free parameters)."""
        return np.array([np.concatenate(predict_curves(curves, self.model, self.values_at(p), ROUGH)) for p in points])


def least_squares(
    predict: Callable[[Array], Array], observed: Array, start: Array, progress: Progress = silent
) -> Array:
    """The point of the unit cube, downhill from `start`, whose prediction is closest to `observed`."""
    from scipy import optimize  # Slow to import.

    steps = 0

    @lru_cache(maxsize=1)
    def predict_one(point: tuple[float, ...]) -> Array:
        row: Array = predict(np.array([point]))[0]
        return row

    def residuals(point: Array) -> Array:
        try:
            return predict_one(tuple(point)) - observed
        except UnreliableEstimate:
            if not steps:
                raise
            return np.full_like(observed, np.inf)  # The search then tries a shorter step.

    def slopes(point: Array) -> Array:
        nonlocal steps
        steps += 1
        progress(min(steps, USUAL_STEPS - 1), USUAL_STEPS)
        shifts = np.where(point < 1 - SLOPE_STEP, SLOPE_STEP, -SLOPE_STEP)
        jacobian: Array = (predict(point + np.diag(shifts)) - predict_one(tuple(point))).T / shifts
        return jacobian

    result = optimize.least_squares(
        residuals, start.clip(1e-3, 1 - 1e-3), slopes, bounds=(0, 1), ftol=1e-5, xtol=3e-4, max_nfev=MAX_STEPS
    )
    return np.asarray(result.x, dtype=float)
