"""The launch form."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from plaxium.analysis.launch import launch
from plaxium.drafts.choices import load_choice, study_choices
from plaxium.errors import Refused
from plaxium.runs.creation import NewRun
from plaxium.runs.flags import FLAGS
from plaxium.runs.run import list_runs
from plaxium.runs.settings import RunSettings
from plaxium.web.admin.context import current_db

pages = Blueprint("launch", __name__)


@pages.route("/launch", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    if request.method != "POST":
        return _page("")
    try:
        loaded = load_choice(current_db(), request.form.get("study", ""))
        run = launch(current_db(), loaded, _new_run())
    except Refused as refusal:
        return _page(str(refusal)), 400
    flash("The run is open. Send participants its link.")
    return redirect(url_for("overview.show", name=run.name), 303)


def _new_run() -> NewRun:
    typed = request.form
    settings = RunSettings.declared(
        hold_minutes=typed.get("hold_minutes"),
        quiz_attempts=typed.get("quiz_attempts"),
        exclude=typed.getlist("exclude"),
        blind="blind" in typed,
        bar_runs=typed.getlist("bar_runs"),
        stop_on=typed.get("stop_on"),
        stop_at=typed.get("stop_at"),
        min_per_cell=typed.get("min_per_cell"),
    )
    name, per_cell = typed.get("name", "").strip(), typed.get("per_cell", 0, type=int)
    return NewRun(name, per_cell, "real" if typed.get("source") == "real" else "pilot", settings=settings)


def _page(error: str) -> str:
    studies = study_choices(current_db())
    earlier = [run for run in list_runs(current_db()) if run.source == "real"]
    return render_template(
        "admin/launch.html", error=error, typed=request.values, studies=studies, flags=FLAGS, earlier=earlier
    )
