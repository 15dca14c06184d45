"""Each kind of task's model and its rivals, with the ranges over which sliders and fits move their parameters."""

from dataclasses import replace
from functools import partial

from plaxium_model import (
    INTERVAL_MODEL,
    MODELS,
    Condition,
    FreeParameter,
    Model,
    Prediction,
    Sample,
    predict_numbers,
    predict_taxonomy,
)
from plaxium_model.models import Values

_INTERVAL_SIZE = replace(INTERVAL_MODEL.parameters[0], default=10)  # for scales of about a hundred values
_RULE_WEIGHT = FreeParameter("rule_weight", "Prior probability of a rule", 0.5, 0, 1)
_PHI = FreeParameter("phi", "φ: how much less likely each further cluster is", 20, 1, 1000)


def _numbers(condition: Condition, values: Values, tolerance: float) -> Prediction:
    return predict_numbers(condition.samples, values["rule_weight"], values["erlang_scale"])


def _animals(condition: Condition, values: Values, tolerance: float) -> Prediction:
    return predict_taxonomy(condition.samples, phi=values["phi"])


def _weakly(model: Model, condition: Condition, values: Values, tolerance: float) -> Prediction:
    unframed = Condition(Sample("random", sample.positive, sample.negative) for sample in condition.samples)
    return model.compute(unframed, values, tolerance)


def _with_weak_rival(model: Model, *others: Model) -> tuple[Model, ...]:
    weak = Model(f"{model.name}-weak", f"{model.label}, weak sampling", model.parameters, partial(_weakly, model))
    return model, weak, *others


_INTERVALS = replace(INTERVAL_MODEL, parameters=(_INTERVAL_SIZE,))

# A task's `model` -> that model, then its rivals.
CONTENDERS: dict[str, tuple[Model, ...]] = {
    "frames": tuple(MODELS.values()),
    "interval": _with_weak_rival(_INTERVALS),
    "numbers": _with_weak_rival(
        Model("numbers", "Number concepts", (_RULE_WEIGHT, _INTERVAL_SIZE), _numbers), _INTERVALS
    ),
    "animals": _with_weak_rival(Model("animals", "Animal taxonomy", (_PHI,), _animals)),
}
