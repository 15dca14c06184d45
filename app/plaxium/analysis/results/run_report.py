"""A run's results as one HTML file."""

from plaxium.analysis.report import render_report
from plaxium.analysis.results.means import load_results
from plaxium.analysis.results.pages import means_values, statistics_values
from plaxium.analysis.results.stopping import stopping_state
from plaxium.runs.run import Run
from plaxium.store.database import Database


def run_report(db: Database, run: Run) -> str:
    """Refuses a blind run. It names no participant, so that it can be shared."""
    results = load_results(db, run)
    with db.read() as connection:
        stopping = stopping_state(connection, run)
    values = means_values(results, with_individuals=False) | statistics_values(results)
    return render_report("report/run.html", f"Results of {run.name}", run=run, stopping=stopping, **values)
