"""Times reviewing and paying a Prolific run against the tests' stand-in: python -m benchmarks.recruiting

Each figure is this process's CPU time, which includes the stand-in's, for one command after start-up or for one page.
"""

import os
import tempfile
import time

from click.testing import CliRunner
from sqlalchemy import insert, select, update

from plaxium.cli import plaxium
from plaxium.runs.bulk import NewParticipant, add_participants
from plaxium.runs.run import find_run
from plaxium.settings import Settings
from plaxium.store.database import open_database
from plaxium.store.tables import identities, participants
from plaxium.web.application import create_app
from tests.people import PASSWORD, Researcher
from tests.recruiting.conftest import PUBLIC_URL, STUDY
from tests.recruiting.stand_ins.prolific import TOKEN, Prolific


def command(*arguments):
    result = CliRunner().invoke(plaxium, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def add_finishers(db, prolific, count):
    run = find_run(db, "run")
    with db.write() as connection:
        add_participants(
            connection, run.id, run.study, (NewParticipant(f"p{n}", n % 2, [], simulated=True) for n in range(count))
        )
        connection.execute(update(participants).values(completion_code="C"))
        ids = connection.scalars(select(participants.c.id)).all()
        rows = [{"participant_id": n, "run_id": run.id, "recruiter_id": f"{n:024x}", "details": {}} for n in ids]
        connection.execute(insert(identities), rows)
    for row in rows:
        prolific.submit(row["recruiter_id"])


def measure(count):
    with tempfile.TemporaryDirectory() as home, Prolific().serving() as prolific:
        os.environ.update(PLAXIUM_HOME=home, PLAXIUM_DATABASE_URL="", PLAXIUM_ADMIN_PASSWORD=PASSWORD)
        os.environ.update(PLAXIUM_PROLIFIC_URL=f"{prolific.url}/api/v1", PLAXIUM_PROLIFIC_TOKEN=TOKEN)
        os.environ["PLAXIUM_PUBLIC_URL"] = ""
        db = open_database(Settings.from_environment())
        researcher = Researcher(create_app(Settings.from_environment(), db)).sign_in()
        os.environ["PLAXIUM_PUBLIC_URL"] = PUBLIC_URL
        command("launch", STUDY, "--name", "run", "--per-cell", count, "--recruiter", "prolific", "--pilot")
        command("prolific", "create", "run", "--reward", 1)
        add_finishers(db, prolific, count)
        for name, action in {
            "reconcile": lambda: command("prolific", "reconcile", "run"),
            "review page": lambda: researcher.get("/admin/runs/run/recruitment/submissions"),
            "approve": lambda: command("prolific", "approve", "run", "--yes"),
            "bonus": lambda: command("prolific", "bonus", "run", "--each", 1, "--yes"),
            "tab": lambda: researcher.get("/admin/runs/run/recruitment"),
        }.items():
            began = time.process_time()
            action()
            print(f"{count:6,} finishers  {name:12}{time.process_time() - began:6.2f} s")
        assert len(prolific.approving) == len(prolific.bonuses) == count
        db.engine.dispose()


if __name__ == "__main__":
    for finishers in (200, 10_000):
        measure(finishers)
