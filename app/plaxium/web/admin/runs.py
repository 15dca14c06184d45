"""The list of runs, and the controls at the head of a run's pages."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from plaxium.runs.control import set_places, set_status, unblind
from plaxium.runs.places import count_usable
from plaxium.runs.run import RunStatus, find_run, list_runs
from plaxium.web.admin.context import current_db

pages = Blueprint("runs", __name__)


@pages.get("/", strict_slashes=False)
def index() -> str:
    db = current_db()
    runs = list_runs(db)
    with db.read() as connection:
        usable = {run.id: count_usable(connection, run) for run in runs}
    return render_template("admin/runs.html", runs=runs, usable=usable)


@pages.post("/runs/<name>/status/<any(open, paused, closed):status>")
def change_status(name: str, status: RunStatus) -> ResponseReturnValue:
    set_status(current_db(), find_run(current_db(), name), status)
    return _back(name, f"The run is {status}." + ("" if status == "open" else " Those under way can finish."))


@pages.post("/runs/<name>/places")
def change_places(name: str) -> ResponseReturnValue:
    per_cell = request.form.get("per_cell", 0, type=int)
    set_places(current_db(), find_run(current_db(), name), per_cell)
    return _back(name, f"The run now wants {per_cell} a cell.")


@pages.post("/runs/<name>/unblind")
def show_results(name: str) -> ResponseReturnValue:
    unblind(current_db(), find_run(current_db(), name))
    return _back(name, "The run is no longer blind. The audit log records this.")


def _back(name: str, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for("overview.show", name=name), 303)
