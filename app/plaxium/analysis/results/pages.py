"""What the templates in results/ are given. The dashboard and the report both include them."""

from plaxium.analysis.paper.published import CREDIT
from plaxium.analysis.results.comparisons import compare_cells
from plaxium.analysis.results.drawing import task_charts
from plaxium.analysis.results.effects import run_effects
from plaxium.analysis.results.means import Results
from plaxium.analysis.results.panels import MIN_FOR_INTERVAL, in_words
from plaxium.statistics import describe_evidence, format_bayes_factor


def means_values(results: Results, with_individuals: bool) -> dict[str, object]:
    tasks = task_charts(results, with_individuals)
    return {"results": results, "tasks": tasks, "credit": CREDIT, "min_for_interval": MIN_FOR_INTERVAL}


def statistics_values(results: Results) -> dict[str, object]:
    return {
        "results": results,
        "effects": run_effects(results.ratings),
        "comparisons": compare_cells(results.ratings),
        "in_words": in_words,
        "format_bayes_factor": format_bayes_factor,
        "describe_evidence": describe_evidence,
    }
