"""The explorer's pair of charts: the same examples under two ways of sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plaxium.analysis.charts import Chart, Series, curves_chart
from plaxium.analysis.explorer.examples import read_examples
from plaxium.analysis.models.errors import refusing_model_errors
from plaxium.analysis.models.predictions import BASE_RATE_ALPHAS
from plaxium_model import (
    ANIMALS,
    COMPLEXITY_WEIGHTS,
    FRAMES_MODEL,
    NUMBERS,
    Condition,
    Prediction,
    Sample,
    paper,
    predict_intervals,
    predict_numbers,
    predict_taxonomy,
    sample_of,
)
from plaxium_model.models import ROUGH, Values

ITEMS: dict[str, int | Sequence[str]] = {
    "frames": paper.POSITIONS,
    "interval": len(NUMBERS),
    "numbers": len(NUMBERS),
    "animals": ANIMALS.names,
}
_FRAMES = {"category": "Category frame", "property": "Property frame"}
_SAMPLINGS = {"random": "Weak sampling", "property": "Strong sampling"}


@dataclass(frozen=True)
class Question:
    """`examples` and `negative` are as typed."""

    model: str
    examples: str
    negative: str
    variant: str
    values: Values


@refusing_model_errors()
def explore(question: Question) -> list[Chart]:
    examples, negative = read_examples(question.examples), read_examples(question.negative)
    titles = _FRAMES if question.model == "frames" else _SAMPLINGS
    samples = {title: sample_of(examples, ITEMS[question.model], frame, negative) for frame, title in titles.items()}
    predictions = {title: _predict(question, sample) for title, sample in samples.items()}
    return [_chart(question.model, title, sample, predictions) for title, sample in samples.items()]


def _predict(question: Question, sample: Sample) -> Prediction:
    values, variant = question.values, question.variant
    match question.model:
        case "frames":
            alpha = BASE_RATE_ALPHAS.get(f"alpha_{variant}")
            known = {at: alpha for at, count in enumerate(sample.positive, 1) if count and alpha}
            return FRAMES_MODEL.predict(Condition([sample], known), values, ROUGH)
        case "interval":
            return predict_intervals([sample], None if variant == "uniform" else values["erlang_scale"])
        case "numbers":
            weights = COMPLEXITY_WEIGHTS if variant == "complexity" else None
            return predict_numbers([sample], values["rule_weight"], values["erlang_scale"], weights)
        case _:
            return predict_taxonomy([sample], phi=values["phi"])


def _chart(model: str, title: str, sample: Sample, predictions: dict[str, Prediction]) -> Chart:
    x = np.arange(1, len(sample.positive) + 1)
    own, group = predictions[title], list(predictions).index(title)
    if model in ("numbers", "animals"):  # Their items lie along no line.
        series = [Series(title, "bars", x, own.mean, group=group)]
    else:
        other = list(predictions)[1 - group]
        lower, upper = (own.lower, own.upper) if model == "frames" else (None, None)
        series = [
            Series(title, "model", x, own.mean, lower, upper, group=group),
            Series(other, "registered", x, predictions[other].mean, group=1 - group),
        ]
    for name, counts, height in (("Had the property", sample.positive, 1), ("Lacked it", sample.negative, 0)):
        if seen := {at: count for at, count in enumerate(counts, 1) if count}:
            series.append(Series(name, "data", seen, [height] * len(seen), n=seen.values(), group=3 - height))
    ticks = {"frames": {at: str(at) for at in x.tolist()}, "animals": dict(enumerate(ANIMALS.names, 1))}.get(model)
    x_title = {"frames": "Kind", "interval": "Level", "numbers": "Number", "animals": "Animal"}[model]
    caption = "The band is the 95% credible interval." if model == "frames" else ""
    return curves_chart(title, series, ticks, x_title, "Probability of the property", caption=caption)
