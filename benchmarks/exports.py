"""Time and added memory of each export, and the time of an import, of a monitor's refresh and of an erasure.

    python benchmarks/exports.py [--study sodor-e2] [--participants 1000 10000]
    python benchmarks/exports.py --large-table --participants 1000

Every participant has an answer for every screen. Each task is done in a fresh process, and
its memory is the rise of that process's peak resident size. It needs Linux, and uses SQLite in a temporary folder.
`--large-table` uses a made-up study in which each person gets 500 of a table's 10,000 rows.
"""

import argparse
import io
import random
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Dashboard
from sqlalchemy import insert, select

from plaxium.data.export import FORMATS, Export, write_export
from plaxium.data.progress import unreported
from plaxium.runs.advance import add_answers, advance
from plaxium.runs.enrol import enrol, new_completion_code, new_label, new_ticket
from plaxium.runs.launch import NewRun, launch
from plaxium.runs.outcome import Answered, summarise
from plaxium.runs.places import recount
from plaxium.runs.recruiter import Arrival
from plaxium.runs.run import find_run
from plaxium.runs.visit import find_visit
from plaxium.settings import Settings
from plaxium.store.database import open_database
from plaxium.store.tables import identities, participants, plans, whole_answers
from plaxium.study.loading import load_study

LEAVE_EVERY = 10
ORIGINALS = 20  # Their hands cover the large table.
LARGE_STUDY = """
title = "A large table"
consent.text = "Made up."

[[blocks]]
kind = "trials"
table = "large.csv"
text = "{{premise}} So {{conclusion}}"
factors = "distance"
draw = 500
questions = [{ min = 1, max = 7 }]
"""


def large_study(folder):
    rows = (f"i{n},Kind {n} has it.,kind {n + 1} has it.,{('near', 'far')[n % 2]}\n" for n in range(10_000))
    (folder / "large.csv").write_text("item,premise,conclusion,distance\n" + "".join(rows))
    (folder / "large.toml").write_text(LARGE_STUDY)
    return str(folder / "large.toml")


def take_part(db, run, rng):
    visit = find_visit(db, enrol(db, run, Arrival(), new_ticket()))
    while visit.status == "active":
        fields = visit.moment.block.simulated_answer(visit.moment, rng)
        visit = advance(db, visit, fields | {"turn": str(visit.turn), "rt_ms": "2345"})


def fill(db, study, count):
    """A few participants go through the study. The rest are copies of them with other ratings; some leave."""
    run, rng = launch(db, load_study(study), NewRun("run", count, "pilot")), random.Random(0)
    for _ in range(max(len(run.study.cells), ORIGINALS)):
        take_part(db, run, rng)
    with db.write() as connection:
        people, given, planned = (
            [row._asdict() for row in connection.execute(select(table))]
            for table in (participants, whole_answers, plans)
        )
        for who in range(len(people) + 1, count + 1):
            like = who % len(people)
            person = people[like] | {"id": who, "label": new_label(), "token": None}
            person["completion_code"] = new_completion_code()
            theirs = [
                row
                | {"participant_id": who, "personal": row["kind"] == "survey"}
                | {"value": row["value"] if row["rating"] is None else {"rating": rng.randint(1, 5)}}
                for row in given
                if row["participant_id"] == people[like]["id"]
            ]
            trials = [Answered(row["probe"], row["value"]) for row in theirs if row["probe"] is not None]
            person["ratings"] = summarise(run.study, person["cell"], trials).ratings
            if rng.randrange(LEAVE_EVERY) == 0:
                person |= {"status": "active", "cursor": rng.randrange(min(20, len(theirs) - 1)), "seen_at": 1.0}
            connection.execute(insert(participants), person)
            add_answers(connection, theirs)
            connection.execute(insert(plans), planned[like] | {"participant_id": who})
            identity = {"participant_id": who, "run_id": run.id, "recruiter_id": f"{who:024x}", "details": {}}
            connection.execute(insert(identities), identity)
        for cell in range(len(run.study.cells)):
            recount(connection, run.id, cell)


def memory_mb(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def measure(home, task, *arguments):
    dashboard = Dashboard(home)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before_mb, began, began_cpu = memory_mb("VmRSS"), time.perf_counter(), time.process_time()
    task(dashboard, home, *arguments)
    return time.perf_counter() - began, time.process_time() - began_cpu, memory_mb("VmHWM") - before_mb


def download(dashboard, home, format_):
    """As the dashboard's job process makes it, whose time and memory this process could not see."""
    with (home / format_).open("wb") as file:
        write_export(dashboard.db, Export(find_run(dashboard.db, "run"), format_, everyone=True), file, unreported)


def upload(dashboard, home, format_, study):
    file = io.BytesIO((home / format_).read_bytes()), "data.csv"
    dashboard.submit("/admin/import", file=file, study=study, name=format_)


def refresh(dashboard, _):
    for part in ("progress", "list"):
        assert dashboard.get(f"/admin/runs/run/participants/{part}").status_code == 200


def record(dashboard, _):
    assert dashboard.get("/admin/runs/run/participants/1").status_code == 200


def erase(dashboard, _):
    dashboard.submit("/admin/erase", participant=f"{100:024x}", confirmed=1, record=100)


def tasks_for(shipped_study):
    """The dashboard imports only into a study that it knows by name."""
    tasks = {f"export {format_}": (download, format_) for format_ in FORMATS if format_ != "matrix"}
    tasks |= {"monitor refresh": (refresh,), "one record": (record,), "erase one": (erase,)}
    return tasks | {f"import {name}": (upload, name, shipped_study) for name in ("long", "wide") if shipped_study}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--study", default="sodor-e2")
    parser.add_argument("--participants", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--large-table", action="store_true")
    options = parser.parse_args()
    print(f"{'participants':>12}  {'task':20} {'seconds':>8} {'CPU s':>8} {'added MB':>9}")
    for count in options.participants:
        with (
            TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            db = open_database(Settings(Path(folder)))
            study = large_study(Path(folder)) if options.large_table else options.study
            fill(db, study, count)
            db.engine.dispose()
            for name, task in tasks_for(None if options.large_table else study).items():
                seconds, cpu_s, added_mb = pool.submit(measure, Path(folder), *task).result()
                print(f"{count:12,}  {name:20} {seconds:8.2f} {cpu_s:8.2f} {added_mb:9.0f}", flush=True)


if __name__ == "__main__":
    main()
