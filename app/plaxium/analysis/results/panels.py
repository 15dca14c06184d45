"""How a task's conditions are laid out as charts. The Overview and the Model tab share it, so that they look alike."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from plaxium.analysis.charts import Chart, Series, curves_chart
from plaxium.analysis.results.means import ConditionResult
from plaxium.study.schema import Study

MAX_LEVELS_IN_A_CHART = 3
MIN_FOR_INTERVAL = 5  # with fewer it often spans the whole scale, and would hide everything else
MAX_TICKS = 25
TICK_WIDTH = 9  # in letters


def in_words(levels: Mapping[str, str]) -> str:
    """Such as "Frame: category · Sample size: 2"."""
    parts = (f"{factor.capitalize()}: {level}" for factor, level in levels.items())
    return " · ".join(parts).replace("_", " ") or "Everyone"


def label_as_simulated(charts: Iterable[Chart]) -> None:
    """A downloaded picture leaves the page's note behind."""
    for chart in charts:
        chart.figure["layout"]["meta"]["title"] += " (simulated participants)"


class Panels:
    """The levels of one factor, the frame if there is one, share a panel and differ in colour."""

    def __init__(self, study: Study, task: str, conditions: Sequence[ConditionResult]) -> None:
        self.study, self.conditions, self.scale = study, conditions, study.tasks[task].scale
        few = [name for name, levels in study.factors.items() if 1 < len(levels) <= MAX_LEVELS_IN_A_CHART]
        self.coloured = "frame" if "frame" in few else next(iter(few), None)

    def by_title(self) -> dict[str, list[ConditionResult]]:
        panels: dict[str, list[ConditionResult]] = {}
        for one in self.conditions:
            others = {name: level for name, level in one.ratings.rated.levels.items() if name != self.coloured}
            panels.setdefault(in_words(others) if others else "Mean ratings", []).append(one)
        return panels

    def places(self, conditions: Iterable[ConditionResult]) -> dict[str, int]:
        """Each item's place on the x axis: evenly spaced in the model's order, since items may share a position."""
        items = dict.fromkeys(item for one in conditions for item in one.ratings.rated.items)
        ordered = sorted(items, key=lambda item: self.study.items[item].position)
        return {item: place for place, item in enumerate(ordered, 1)}

    def chart(self, title: str, series: Sequence[Series], places: Mapping[str, int], y_title: str) -> Chart:
        ticks = {place: self.item_label(item) for item, place in places.items()}
        chart = curves_chart(title, series, ticks, y_title=y_title, y_range=(self.scale.min, self.scale.max))
        axis, step = chart.figure["layout"]["xaxis"], math.ceil(len(ticks) / MAX_TICKS)
        wrapped = ["<br>".join(textwrap.wrap(text, TICK_WIDTH, break_long_words=False)) for text in axis["ticktext"]]
        axis |= {"tickvals": axis["tickvals"][::step], "ticktext": wrapped[::step], "tickfont": {"size": 12}}
        axis["range"] = [0.6, len(ticks) + 0.4]  # fixed, so that the curves stay still as data arrive
        chart.figure["layout"]["yaxis"]["tickvals"] = list(self.scale.points)[:: math.ceil(len(self.scale.points) / 11)]
        chart.figure["layout"]["showlegend"] = True
        return chart

    def item_label(self, item: str) -> str:
        return self.study.items[item].label or item.replace("_", " ")

    def name(self, one: ConditionResult) -> str:
        return one.ratings.rated.levels[self.coloured].replace("_", " ") if self.coloured else "everyone"

    def group(self, one: ConditionResult) -> int:
        if self.coloured is None:
            return 0
        return self.study.factors[self.coloured].index(one.ratings.rated.levels[self.coloured])
