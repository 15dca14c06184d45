"""The page that erases one person. What is typed travels only in POSTs, so it reaches no log and no history."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from plaxium.errors import Refused
from plaxium.runs.erasure import erase
from plaxium.runs.same_person import Candidates, find_person
from plaxium.web.admin.context import current_db

pages = Blueprint("erasure", __name__)


@pages.route("/erase", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    if request.method != "POST":
        return _page()
    try:
        found = find_person(current_db(), request.form.get("participant", ""))
    except Refused as refusal:
        return _page(error=str(refusal)), 404
    if "confirmed" not in request.form:
        return _page(found)
    ticked = request.form.getlist("record", type=int)
    if not (chosen := [record for record in (*found.records, *found.namesakes) if record.id in ticked]):
        return _page(found, "Tick the records to erase."), 400
    flash(erase(current_db(), chosen))
    return redirect(url_for("erasure.form"), 303)


def _page(found: Candidates | None = None, error: str = "") -> str:
    return render_template(
        "admin/participants/erase.html", found=found, error=error, typed=request.form.get("participant", "")
    )
