"""Planning: the n that an effect needs, and a run of simulated participants."""

import hashlib

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from plaxium.analysis import planning
from plaxium.analysis.planning import PowerAnalysis
from plaxium.data.simulation import most_per_cell, simulate_run
from plaxium.drafts import load_choice, study_choices
from plaxium.errors import Refused
from plaxium.server.jobs import list_jobs, start_job
from plaxium.study.schema import Study
from plaxium.study.simulated_people import how_simulated
from plaxium.web.admin.context import current_db

pages = Blueprint("planning", __name__, url_prefix="/planning")

MAX_SIMULATED_RATINGS = 25_000  # They are stored while the request waits.


@pages.get("")
def index() -> str:
    return render_template("admin/modelling/planning_studies.html", studies=study_choices(current_db()))


@pages.get("/<name>")
def show(name: str) -> str:
    return _page(load_choice(current_db(), name).study)


@pages.post("/<name>")
def plan(name: str) -> ResponseReturnValue:
    study, typed = load_choice(current_db(), name).study, request.form
    try:
        work = PowerAnalysis(
            study,
            typed.get("effect", ""),
            typed.get("bayes_factor", 0.0, type=float),
            typed.get("power_percent", 0.0, type=float) / 100,
            typed.get("studies", 0, type=int),
        )
        asked = {key: typed.get(key) for key in ("effect", "bayes_factor", "power_percent", "studies")}
        start_job(current_db(), "plan", work, {"study": name, "digest": _digest(study), "asked": asked})
    except Refused as refusal:
        return _page(study, plan_error=str(refusal)), 400
    return redirect(url_for("planning.show", name=name, _anchor="plans"), 303)


@pages.post("/<name>/simulate")
def simulate(name: str) -> ResponseReturnValue:
    loaded, typed = load_choice(current_db(), name), request.form
    per_cell, seed = typed.get("per_cell", 0, type=int), typed.get("seed", -1, type=int)
    try:
        run = simulate_run(current_db(), loaded, typed.get("name", "").strip(), per_cell, seed, MAX_SIMULATED_RATINGS)
    except Refused as refusal:
        return _page(loaded.study, simulation_error=str(refusal)), 400
    flash(f"The run has {run.places_wanted:,} simulated participants.")
    return redirect(url_for("overview.show", name=run.name), 303)


def _page(study: Study, plan_error: str = "", simulation_error: str = "") -> str:
    plans = [job for job in list_jobs(current_db(), "plan") if job.arguments["study"] == study.name]
    effects, obstacles = planning.plannable_effects(study)
    return render_template(
        "admin/modelling/planning.html",
        study=study,
        digest=_digest(study),
        effects=effects,
        obstacles=obstacles[:5],
        how_simulated=how_simulated(study),
        plans=plans,
        typed=(plans[0].arguments["asked"] if plans else {}) | request.form.to_dict(),
        most_per_cell=most_per_cell(study, MAX_SIMULATED_RATINGS),
        wording=planning,
        plan_error=plan_error,
        simulation_error=simulation_error,
    )


def _digest(study: Study) -> str:
    return hashlib.sha256(study.model_dump_json().encode()).hexdigest()
