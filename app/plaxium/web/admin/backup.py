"""The page that downloads a backup."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, render_template

from plaxium.errors import Refused
from plaxium.runs.control import record_backup
from plaxium.runs.run import list_runs
from plaxium.store.backup import back_up
from plaxium.web.admin.context import current_db

pages = Blueprint("backup", __name__)


@pages.get("/backup")
def show() -> str:
    return render_template("admin/backup.html", obstacle=_obstacle())


@pages.post("/backup")
def download() -> Response:
    if obstacle := _obstacle():
        raise Refused(obstacle)
    folder = TemporaryDirectory()
    path = Path(folder.name, f"plaxium-{datetime.now(UTC):%Y-%m-%d-%H%M}.backup")
    back_up(current_db(), path)
    record_backup(current_db())

    def pieces() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            while piece := file.read(1_000_000):
                yield piece

    headers = {"Content-Disposition": f"attachment; filename={path.name}", "Content-Length": str(path.stat().st_size)}
    return Response(pieces(), mimetype="application/octet-stream", headers=headers)


def _obstacle() -> str:
    blind = ", ".join(run.name for run in list_runs(current_db()) if run.is_blind)
    return blind and f"A backup would hold the ratings of a blind run ({blind}). Use `plaxium backup` on the server."
