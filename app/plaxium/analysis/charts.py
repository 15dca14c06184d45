"""Charts as plain Plotly definitions, with their numbers. templates/chart.html shows one and static/charts.js draws it.

Plotly's Python classes are not used, since they are slow to import.
"""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

Json = dict[str, Any]
Numbers = Iterable[float | None]

# Found without importing plotly, which is slow.
PLOTLY_SCRIPT = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))

# Okabe and Ito's palette without its yellow, which is faint on white. Marks and dashes repeat what colour says.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star")
DASHES = ("solid", "dash", "dashdot", "longdash")


@dataclass(frozen=True)
class Chart:
    """A figure, and the same numbers as a table."""

    title: str
    figure: Json
    columns: tuple[str, ...]
    rows: list[tuple[str | float | None, ...]]
    caption: str = ""

    def with_table(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> "Chart":
        """Leaves out any column that is empty."""
        used = [i for i in range(len(columns)) if any(row[i] is not None for row in rows)]
        kept = [tuple(row[i] for i in used) for row in rows]
        return replace(self, columns=tuple(columns[i] for i in used), rows=kept)


@dataclass(frozen=True)
class Series:
    """One curve. Series of the same `group` (from 0) share a colour, as a cell's data and its prediction should.

    `lower` and `upper` are error bars on marks, and a band round a line. The kinds are drawn as:
    data, filled marks; published, open marks; model, a line; registered, a dotted line; individual, a faint line;
    predicted, a dash at each point; bars, bars.
    """

    name: str
    kind: Literal["data", "published", "model", "registered", "individual", "predicted", "bars"]
    x: Numbers
    y: Numbers
    lower: Numbers | None = None
    upper: Numbers | None = None
    n: Iterable[int] | None = None
    group: int = 0
    se: Numbers | None = None  # of marks, drawn as the thick middle of their error bars
    in_key: bool = False  # the page's own key explains it, so only a downloaded picture's legend needs it


@dataclass(frozen=True)
class Points:
    """Means against their predictions. `labels` says which mean each is."""

    name: str
    predicted: Numbers
    observed: Numbers
    labels: Sequence[str]


def curves_chart(
    title: str,
    series: Sequence[Series],
    ticks: Mapping[Any, str] | None = None,
    x_title: str = "",
    y_title: str = "Probability",
    y_range: tuple[float, float] | None = (0, 1),
    caption: str = "",
) -> Chart:
    """Data beside models. `ticks` names the x values, as {1: "sparrow"}; without it the axis is numeric."""
    traces: list[Json] = []
    rows: list[tuple[str | float | None, ...]] = []
    marked = [one for one in series if one.kind in ("data", "published")]
    places = [at for one in marked for at in _plain(one.x)]
    room = 0.68 * (len(set(places)) < len(places))
    for one in series:
        x, y = _plain(one.x), _plain(one.y)
        lower, upper, n = ([None] * len(x) if part is None else _plain(part) for part in (one.lower, one.upper, one.n))
        names = [(ticks or {}).get(at, f"{at:g}") for at in x]
        # Marks stand side by side, so that their error bars do not hide each other. A dash goes with its marks.
        own = next((other for other in marked if other.group == one.group), one) if one.kind == "predicted" else one
        rank = next((i for i, other in enumerate(marked) if other is own), None)
        shift = 0 if rank is None else (rank - (len(marked) - 1) / 2) * min(0.16, room / len(marked))
        trace: Json = _style(one) | {"name": escape(one.name), "x": [at + shift for at in x], "y": y}
        if one.kind != "individual":
            hover = zip(names, y, lower, upper, n, strict=True)
            trace |= {"hovertext": [_hover(one.name, *point) for point in hover], "hoverinfo": "text"}
            rows += zip([one.name] * len(x), names, y, lower, upper, n, strict=True)
        if lower != upper and (rank is not None or one.kind == "bars"):
            lengths = {"array": _gaps(upper, y), "arrayminus": _gaps(y, lower)}
            colour = "#222" if one.kind == "bars" else _colour(one.group)
            trace |= {"error_y": lengths | {"width": 0, "thickness": 1.5, "color": colour}}
        elif lower != upper:
            traces.insert(0, _band(one, x, lower, upper))
        if one.se is not None:
            thick = {"array": _plain(one.se), "width": 0, "thickness": 4, "color": _colour(one.group)}
            traces.append(trace | {"error_y": thick, "showlegend": False, "hoverinfo": "skip"})
        if one.in_key:
            trace |= {"showlegend": False, "meta": {"inKey": True}}
        traces.append(trace)
    x_axis = _axis(x_title) | {"showgrid": False, "ticklabeloverflow": "allow"}
    if ticks:
        x_axis |= {"tickvals": _plain(ticks), "ticktext": [escape(name) for name in ticks.values()]}
    figure = {"data": traces, "layout": _layout(x_axis, _axis(y_title, y_range))}
    return _chart(title, figure, ("Series", x_title or "Item", y_title, "Lower", "Upper", "n"), rows, caption)


def on_its_side(chart: Chart) -> Chart:
    """Named things are listed down the left, where there is room to read every name."""
    layout = chart.figure["layout"]
    for trace in chart.figure["data"]:
        trace["x"], trace["y"] = trace["y"], trace["x"]
        if "error_y" in trace:
            trace["error_x"] = trace.pop("error_y")
        if trace.get("marker", {}).get("symbol") == "line-ew-open":
            trace["marker"] = trace["marker"] | {"symbol": "line-ns-open"}
    layout["xaxis"], layout["yaxis"] = layout["yaxis"], layout["xaxis"]
    layout["yaxis"]["range"].reverse()
    series = sum(trace.get("showlegend", True) for trace in chart.figure["data"])
    layout["meta"]["height"] = 90 + len(layout["yaxis"]["tickvals"]) * (32 if 1 < series <= 4 else 22)
    return chart


def scatter_chart(
    title: str, groups: Sequence[Points], x_title: str = "Model", y_title: str = "People", caption: str = ""
) -> Chart:
    """Data against a model, with the line on which they would agree. Both are probabilities."""
    limits = (0, 1)
    diagonal = {"x": limits, "y": limits, "mode": "lines", "line": {"color": "#888", "width": 1, "dash": "dot"}}
    traces: list[Json] = [diagonal | {"hoverinfo": "skip", "showlegend": False}]
    rows: list[tuple[str | float | None, ...]] = []
    for group, points in enumerate(groups):
        x, y = _plain(points.predicted), _plain(points.observed)
        trace = {"name": escape(points.name), "x": x, "y": y, "mode": "markers", "marker": _marker(group)}
        hover = {"text": [escape(label) for label in points.labels], "opacity": 0.85}
        traces.append(trace | hover | {"hovertemplate": "%{text}<br>%{x:.2f}, %{y:.2f}<extra></extra>"})
        rows += zip([points.name] * len(x), points.labels, x, y, strict=True)
    figure = {"data": traces, "layout": _layout(_axis(x_title, limits), _axis(y_title, limits))}
    return _chart(title, figure, ("Series", "Mean", x_title, y_title), rows, caption)


def escape(text: str) -> str:
    """Plotly reads tags, entities and %{...} in any label."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def _chart(title: str, figure: Json, columns: Sequence[str], rows: Sequence[Sequence[Any]], caption: str) -> Chart:
    figure["layout"]["meta"] = {"title": escape(title)}  # For a downloaded picture. A page has its own heading.
    return Chart(title, figure, (), [], caption).with_table(columns, rows)


def _plain(numbers: Iterable[Any]) -> list[Any]:
    """JSON has neither NumPy's types nor NaN."""
    floats = (math.nan if number is None else round(float(number), 6) for number in numbers)
    return [None if not math.isfinite(number) else int(number) if number.is_integer() else number for number in floats]


def _gaps(higher: list[Any], lower: list[Any]) -> list[float]:
    return [0 if a is None or b is None else round(a - b, 6) for a, b in zip(higher, lower, strict=True)]


def _hover(series: str, item: str, y: float | None, lower: float | None, upper: float | None, n: int | None) -> str:
    value = "none" if y is None else f"{y:.2f}"
    interval = f" ({lower:.2f} to {upper:.2f})" if lower is not None and upper is not None and lower < upper else ""
    return f"{escape(series)}<br>{escape(item)}: {value}{interval}{'' if n is None else f', n = {n}'}"


def _colour(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def _marker(group: int, variant: str = "") -> Json:
    return {"color": _colour(group), "symbol": SYMBOLS[group % len(SYMBOLS)] + variant, "size": 8}


def _style(series: Series) -> Json:
    colour = _colour(series.group)
    styles: dict[str, Json] = {
        "data": {"mode": "markers", "marker": _marker(series.group)},
        "published": {"mode": "markers", "marker": _marker(series.group, "-open") | {"size": 7}, "opacity": 0.7},
        "model": {"mode": "lines", "line": {"color": colour, "dash": DASHES[series.group % len(DASHES)]}},
        "registered": {"mode": "lines", "line": {"color": colour, "dash": "dot", "width": 1.5}},
        "individual": {
            "mode": "lines",
            "line": {"color": colour, "width": 1},
            "opacity": 0.25,
            "showlegend": False,
            "hoverinfo": "skip",
        },
        "predicted": {
            "mode": "markers",
            "marker": {"color": colour, "symbol": "line-ew-open", "size": 16, "line": {"width": 2}},
        },
        "bars": {"type": "bar", "marker": {"color": colour}},
    }
    return styles[series.kind] | {"legendgroup": escape(series.name)}


def _band(series: Series, x: list[Any], lower: list[Any], upper: list[Any]) -> Json:
    outline = {"x": x + x[::-1], "y": upper + lower[::-1], "mode": "lines", "line": {"width": 0}}
    fill = {"fill": "toself", "fillcolor": _colour(series.group), "opacity": 0.1}
    return outline | fill | {"hoverinfo": "skip", "showlegend": False, "legendgroup": escape(series.name)}


def _axis(title: str, limits: tuple[float, float] | None = None) -> Json:
    axis = {"title": {"text": escape(title), "standoff": 8}, "automargin": True, "zeroline": False}
    # A fixed range lets a finger scroll the page rather than zoom the chart.
    axis |= {"fixedrange": True, "showline": True, "linecolor": "#888", "gridcolor": "#e8e8e8"}
    if limits:
        margin = 0.03 * (limits[1] - limits[0])
        axis["range"] = [limits[0] - margin, limits[1] + margin]
    return axis


def _layout(x_axis: Json, y_axis: Json) -> Json:
    return {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#222"},
        "margin": {"l": 48, "r": 16, "t": 8, "b": 40},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "tracegroupgap": 0, "font": {"size": 12}},
        "hovermode": "closest",
        "dragmode": False,
    }
