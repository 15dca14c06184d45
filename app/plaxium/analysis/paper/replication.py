"""Whether a study repeats a published experiment, so that the published means may stand beside its own."""

from functools import cache

from plaxium.analysis.models.predictions import RatedCondition
from plaxium.analysis.paper.published import published_curves
from plaxium.study.blocks import Rate, Sample
from plaxium.study.files import shipped_studies
from plaxium.study.loading import load_study
from plaxium.study.schema import Cell, Study


def replicated_experiment(study: Study) -> str | None:
    """The study's `published`, if its design is still that of the shipped study. A copy keeps the key when edited."""
    if not study.published:
        return None
    likeliest_first = map(_shipped, sorted(shipped_studies(), key=lambda name: name != study.name))
    original = next((other for other in likeliest_first if other.published == study.published), None)
    return study.published if original and _design(original) == _design(study) else None


def published_means(experiment: str, rated: RatedCondition) -> list[float]:
    """One for each of the condition's items, as displayed."""
    curve = next(curve for curve in published_curves(experiment) if curve.levels == rated.levels)
    return [curve.means[curve.items.index(item)] for item in rated.items]


@cache
def _shipped(name: str) -> Study:
    return load_study(name).study


def _design(study: Study) -> dict[object, object]:
    """What people see and rate, by cell. Wording is left out, since every lab changes its consent or translates."""
    return {frozenset(cell.levels.items()): _stimuli(study, cell) for cell in study.cells}


def _stimuli(study: Study, cell: Cell) -> list[object]:
    def looks(name: str) -> object:
        item, scale = study.items[name], study.tasks[study.task_of[name]].scale
        return name, item.position, item.diameter_cm, item.pictures, scale.points

    shown: list[object] = []
    for block in cell.blocks:
        if isinstance(block, Sample):
            shown.append((block.frame, [(looks(item), status) for item, status in sorted(block.observations)]))
        elif isinstance(block, Rate):
            shown.append((block.within, [looks(item) for item in sorted(block.items)]))
        if block.population:
            shown.append(cell.populations[block.population].groups)
    return shown
