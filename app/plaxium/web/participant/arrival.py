"""A run's link: consent, and the pages for those who cannot take part. Only a POST enrols."""

from flask import Flask, Response, abort, redirect, request
from werkzeug import Response as Redirect

from plaxium.recruiters.base import Arrival, MissingId, Outcome
from plaxium.runs.enrol import TurnedAway, cells_open_to, enrol, new_ticket, record_decline, token_of_returner
from plaxium.runs.returning import note_return
from plaxium.runs.run import Run, find_run
from plaxium.runs.visit import find_visit
from plaxium.store.database import Database
from plaxium.web.participant.rendering import Form, Screens
from plaxium.web.participant.replies import exit_reply, screen_reply, visit_reply


def add_routes(app: Flask, db: Database) -> None:
    @app.route("/s/<name>", methods=["GET", "POST"], strict_slashes=False)
    def arrive(name: str) -> Redirect:
        run = find_run(db, name)
        if not run.takes_participants:
            abort(404)
        try:
            # A bot has no recruiter ID, so no recruiter is ever asked to credit or pay it.
            arrival = Arrival() if _is_bot(run) else run.recruiter.read_arrival(request.args)
        except MissingId as missing:
            return screen_reply(run, Screens(run.study).missing_id(missing.parameter), status=400)
        if arrival.preview:
            return screen_reply(run, Screens(run.study).consent(preview=True))
        try:
            return _answer_consent(db, run, arrival) if request.form.get("ticket") else _welcome(db, run, arrival)
        except TurnedAway as refusal:
            return _turn_away(run, arrival, refusal.outcome)


def _is_bot(run: Run) -> bool:
    return run.source == "pilot" and "simulated" in request.args


def _welcome(db: Database, run: Run, arrival: Arrival) -> Redirect:
    with db.read() as connection:
        token = token_of_returner(connection, run, arrival)
        if token is None:
            cells_open_to(connection, run, arrival, run.status, run.per_cell)
    if token is None:
        form = Form(request.full_path.removesuffix("?"), {"ticket": new_ticket()})
        return screen_reply(run, Screens(run.study).consent(), form, status=400 if request.method == "POST" else 200)
    visit = find_visit(db, token) or abort(404)
    note_return(db, visit.id, arrival)
    # A recruiter ID can be guessed, so it does not earn the token of someone who has finished and could withdraw.
    return redirect(f"/p/{token}", 303) if visit.status == "active" else visit_reply(db, visit, has_token=False)


def _answer_consent(db: Database, run: Run, arrival: Arrival) -> Response:
    if "decline" in request.form:
        record_decline(db, run, request.form["ticket"])
        return _turn_away(run, arrival, "declined")
    visit = find_visit(db, enrol(db, run, arrival, request.form["ticket"], _is_bot(run))) or abort(404)
    note_return(db, visit.id, arrival)
    return visit_reply(db, visit, has_token=visit.status == "active")


def _turn_away(run: Run, arrival: Arrival, outcome: Outcome) -> Response:
    return exit_reply(run, outcome, run.recruiter.describe_exit(outcome, arrival, None))
