"""The results of fitting, as plain data for a command or a page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from plaxium_model import Curve, Fit, Model, ModelError, Progress, Rival, bootstrap, cross_validate, score
from plaxium_model.models import Values
from plaxium_model.progress import portion

Sources = Mapping[str, Sequence[Curve]]  # The name of a run or of a published experiment -> its curves


def pooled(sources: Sources) -> list[Curve]:
    return [curve for curves in sources.values() for curve in curves]


def describe_fit(fitted: Fit) -> dict[str, Any]:
    return {
        "model": fitted.model.name,
        "parameters": fitted.values,
        "free": fitted.free,
        "undetermined": fitted.undetermined,
        "at_bound": fitted.at_bound,
        "r": fitted.r,
        "rmse": fitted.rmse,
    }


def describe_scores(sources: Sources, model: Model, values: Values | None) -> dict[str, dict[str, float | None]]:
    scores = {name: score(curves, model, values) for name, curves in sources.items()}
    return {name: {"r": match.r, "rmse": match.rmse} for name, match in scores.items()}


def describe_means(sources: Sources, model: Model, values: Values) -> list[dict[str, Any]]:
    """Each mean beside its prediction, as probabilities."""
    return [
        {"data": name, "condition": curve.label, "position": position, "mean": mean, "predicted": predicted}
        for name, curves in sources.items()
        for curve, line in zip(curves, score(curves, model, values).predicted, strict=True)
        for position, mean, predicted in zip(curve.positions.tolist(), curve.means.tolist(), line.tolist(), strict=True)
    ]


def describe_uncertainty(fitted: Fit, resamples: int, seed: int, progress: Progress) -> dict[str, Any]:
    """Intervals and cross-validation. Where the data are too few for one, it is None and `notes` says why."""
    result: dict[str, Any] = {"intervals": None, "cross_validation": None, "notes": []}
    try:
        result["intervals"] = bootstrap(fitted, resamples, seed=seed, progress=portion(progress, 0, 2))
    except ModelError as error:
        result["notes"].append(str(error))
    try:
        result["cross_validation"] = asdict(cross_validate(fitted, portion(progress, 1, 2)))
    except ModelError as error:
        result["notes"].append(str(error))
    return result


def describe_rival(rival: Rival) -> dict[str, Any]:
    if rival.fit and rival.cross_validation:
        return describe_fit(rival.fit) | {"cross_validation": asdict(rival.cross_validation)}
    return {"model": rival.model.name, "refusal": rival.refusal}
