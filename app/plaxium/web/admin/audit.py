"""The audit log's page."""

from flask import Blueprint, render_template, request

from plaxium.runs.audit import entries
from plaxium.runs.run import find_run, list_runs
from plaxium.web.admin.context import current_db

pages = Blueprint("audit", __name__)

PAGE_SIZE = 100
MAX_PAGE = 1_000_000


@pages.get("/audit")
def show() -> str:
    db = current_db()
    run = find_run(db, name).name if (name := request.args.get("run")) else None
    page = min(max(1, request.args.get("page", 1, type=int)), MAX_PAGE)
    with db.read() as connection:
        found = entries(connection, run, PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
    shown, has_older = found[:PAGE_SIZE], len(found) > PAGE_SIZE
    return render_template(
        "admin/audit.html", entries=shown, has_older=has_older, page=page, chosen=run, runs=list_runs(db)
    )
