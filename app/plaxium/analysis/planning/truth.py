"""The means that a plan takes to be true, and how large an effect is in them."""

import numpy as np

from plaxium.analysis.models.predictions import on_scale, rated_conditions
from plaxium.analysis.paper.replication import published_means, replicated_experiment
from plaxium.analysis.results.anova_designs import AnovaDesign
from plaxium.analysis.results.ratings import Ratings
from plaxium.study.schema import Study


def published_truth(study: Study) -> list[list[float]] | None:
    """Probabilities for each of `rated_conditions`, if the study repeats a published experiment."""
    experiment = replicated_experiment(study)
    if experiment is None:
        return None
    scales = ((rated, study.tasks[rated.task].scale) for rated in rated_conditions(study))
    return [[(mean - scale.min) / scale.span for mean in published_means(experiment, rated)] for rated, scale in scales]


def effect_size(design: AnovaDesign, term: str, means: list[list[float]]) -> float:
    """The root mean square of the term's own part of the means, in rating points."""
    study = design.study
    values = np.full((len(study.cells), len(study.probes)), np.nan)
    for rated, curve in zip(rated_conditions(study), means, strict=True):
        values[rated.cell, rated.probes] = on_scale(curve, study.tasks[rated.task].scale)
    table, order = design.table(Ratings.made_up(study, values[:, None]))
    factors = design.between | design.within
    part = table[order.argsort()].reshape([len(levels) for levels in factors.values()])
    for axis, name in enumerate(factors):
        average = part.mean(axis=axis, keepdims=True)
        part = part - average if name in term.split(":") else average
    return round(float(np.sqrt(np.mean(part**2))), 6)  # so that no effect is exactly 0
