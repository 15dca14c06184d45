"""Cross-validated error, and the comparison of rival models by it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from plaxium_model.errors import ModelError
from plaxium_model.fitting.curve import Curve, all_means
from plaxium_model.fitting.estimate import Fit, fit
from plaxium_model.fitting.score import predict_curves, root_mean_square
from plaxium_model.models import MODELS, Model
from plaxium_model.progress import Progress, portion, silent

FOLDS = 5
MIN_CURVES = 4  # With fewer, leaving out a curve could leave out a whole frame.


@dataclass(frozen=True)
class CrossValidation:
    """The error, in probability, of predicting each mean from a fit that did not see it."""

    rmse: float
    folds: int
    held_out: Literal["curves", "means"]


@dataclass(frozen=True)
class Rival:
    """A model's result in a comparison or, if it has none, the reason."""

    model: Model
    fit: Fit | None = None
    cross_validation: CrossValidation | None = None
    refusal: str | None = None


def cross_validate(fitted: Fit, progress: Progress = silent) -> CrossValidation:
    """Refit in up to five folds, leaving out whole curves if there are at least four, and otherwise single means."""
    curves = fitted.curves
    whole_curves = len(curves) >= MIN_CURVES
    fold_of = [(index + np.arange(len(curve.means)) * (not whole_curves)) % FOLDS for index, curve in enumerate(curves)]
    folds = np.unique(np.concatenate(fold_of))
    # The full fit has seen the held-out means, so no search starts from it.
    start = {name: value for name, value in fitted.values.items() if name not in fitted.free}
    errors = []
    for done, fold in enumerate(folds):
        training, test = _select(curves, [f != fold for f in fold_of]), _select(curves, [f == fold for f in fold_of])
        if sum(len(curve.means) for curve in training) <= len(fitted.free):
            raise ModelError(f"There are too few means to cross-validate {len(fitted.free)} parameters. Free fewer.")
        values = fit(training, fitted.model, fitted.free, start, portion(progress, done, len(folds))).values
        errors.append(np.concatenate(predict_curves(test, fitted.model, values)) - all_means(test))
    return CrossValidation(root_mean_square(np.concatenate(errors)), len(folds), "curves" if whole_curves else "means")


def compare(
    curves: Sequence[Curve], models: Iterable[Model] = tuple(MODELS.values()), progress: Progress = silent
) -> list[Rival]:
    """Fit every parameter of each model. The model with the least cross-validated error comes first."""
    all_means(curves)
    models = list(models)
    rivals = []
    for index, model in enumerate(models):
        try:
            fitted = fit(curves, model)
            rivals.append(Rival(model, fitted, cross_validate(fitted, portion(progress, index, len(models)))))
        except ModelError as error:
            rivals.append(Rival(model, refusal=str(error)))
    progress(1, 1)
    return sorted(rivals, key=lambda rival: rival.cross_validation.rmse if rival.cross_validation else np.inf)


def _select(curves: Sequence[Curve], masks: Sequence[NDArray[np.bool_]]) -> list[Curve]:
    return [
        Curve(curve.condition, curve.positions[mask].tolist(), curve.means[mask])
        for curve, mask in zip(curves, masks, strict=True)
        if mask.any()
    ]
