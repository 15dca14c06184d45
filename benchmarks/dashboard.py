"""CPU seconds of the results pages, of their refreshes and of `plaxium analyze`, on simulated runs.

    python benchmarks/dashboard.py [--study sodor-e2] [--participants 1000 --participants 10000]
    python benchmarks/dashboard.py --limits

Pages are asked for in this process, from a temporary SQLite database. Before each request with new data one more
participant is stored. The command runs as a process, start-up included.

--limits gives instead the size of each tab, and the seconds until Chromium has drawn it, for the largest designs.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the server sets it

import html
import re
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import click
from measuring import PASSWORD, Dashboard, chromium_at, cpu_used_s, point_commands_at
from playwright.sync_api import Page

from plaxium.analysis.report import run_report
from plaxium.cli.terminal import echo_table
from plaxium.data.simulation import simulate_run
from plaxium.runs.bulk import NewParticipant, add_participants
from plaxium.runs.outcome import Answered
from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.study.loading import load_study

REPEATS = 7
# The levels of each factor, the tasks, the rate blocks of each task in a cell, and the items in a block.
LARGEST = [((2,) * 6, 1, 4, 125), ((8, 8), 1, 2, 200), ((5, 5), 10, 1, 50), ((2,), 10, 12, 4), ((2,), 10, 1, 50)]
TABS = {
    "Overview": "",
    "Statistics": "/statistics",
    "Model": "/model",
    "Participants": "/participants",
    "Study": "/study",
}
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@click.command(help=__doc__)
@click.option("--study", default="sodor-e2", show_default=True)
@click.option("--participants", type=int, multiple=True, default=(1000, 10_000), show_default=True)
@click.option("--limits", is_flag=True)
def main(study: str, participants: tuple[int, ...], limits: bool) -> None:
    if limits:
        measure_limits()
        return
    loaded = load_study(study)
    with TemporaryDirectory() as home:
        point_commands_at(home)
        client = Dashboard(home)
        db = client.db
        runs = [simulate_run(db, loaded, f"n{n}", n // len(loaded.study.cells)) for n in participants]
        columns = [measure(db, client, run) for run in runs]
        db.engine.dispose()
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    echo_table((f"{study}: CPU s, median of {REPEATS}", *(f"n = {n:,}" for n in participants)), rows)


def measure(db: Database, client: Dashboard, run: Run) -> dict[str, float]:
    numbers, rng = count(), Random(0)
    trials = [
        Answered(
            number,
            {question.name: question.form_for(trial.row).simulated({}, rng) for question in block.asks(run.study)},
        )
        for number, (block, trial) in run.study.trials_in(0).items()
    ]

    def add_participant() -> None:
        with db.write() as connection:
            add_participants(
                connection, run.id, run.study, [NewParticipant(f"late-{next(numbers)}", 0, trials, simulated=True)]
            )

    def request(address: str, status: int = 200) -> Callable[[], None]:
        def ask() -> None:
            if (answered := client.get(address).status_code) != status:
                raise click.ClickException(f"{address} answered {answered}, not {status}.")

        return ask

    times = {}
    for tab, path in {
        "Overview": f"/admin/runs/{run.name}",
        "Statistics": f"/admin/runs/{run.name}/statistics",
    }.items():
        poll = html.unescape(re.findall(r'data-live="([^"]+)"', client.get(path).text)[0])
        times[f"{tab}: refresh, no change"] = cpu_s(request(poll, 204))
        times[f"{tab}: refresh, new data"] = cpu_s(request(poll), add_participant)
        times[f"{tab}: whole page, new data"] = cpu_s(request(path), add_participant)
    times["Report, new data"] = cpu_s(lambda: run_report(db, run), add_participant)
    command = [sys.executable, "-m", "plaxium", "analyze", run.name, "--json"]
    times["plaxium analyze --json"] = cpu_s(lambda: subprocess.run(command, check=True, capture_output=True))
    return times


def measure_limits() -> None:
    rows = []
    with TemporaryDirectory() as home, chromium_at((client := Dashboard(home)).application) as browser:
        page = browser.new_page()
        page.goto("/admin/")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        for number, (levels, tasks, blocks, items) in enumerate(LARGEST):
            (path := Path(home, "large.toml")).write_text(study_text(levels, tasks, blocks, items))
            run = simulate_run(client.db, load_study(str(path)), f"large-{number}", 30)
            design = f"{len(run.study.cells)} x {tasks} x {blocks} x {items}"
            rows += [(design, tab, *load(page, f"/admin/runs/{run.name}{address}")) for tab, address in TABS.items()]
        client.db.engine.dispose()
    design = "Cells x tasks x blocks x items, 30 people a cell"
    echo_table((design, "Tab", "Status", "MB", "Seconds", "Server's CPU s", "Page's CPU s"), rows)


def load(page: Page, address: str) -> tuple[int, float, float, float, float]:
    page.goto("/healthz")
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    start, cpu = time.perf_counter(), cpu_used_s()
    reply = page.goto(address, timeout=0)
    page.evaluate(DRAWN)
    taken = time.perf_counter() - start, cpu_used_s() - cpu
    metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    return reply.status, int(reply.headers["content-length"]) / 1e6, *taken, metrics["TaskDuration"]


def study_text(levels: tuple[int, ...], tasks: int, blocks: int, items: int) -> str:
    lines = ['title = "At the limits"', 'consent.text = "Take part?"']
    lines += [f"factors.factor{f} = {[f'level{n}' for n in range(size)]}" for f, size in enumerate(levels)]
    names = {f"task{task}": [f"t{task}_item{n}" for n in range(items)] for task in range(tasks)}
    for task, own in names.items():
        lines += [f'tasks.{task}.items.{x} = {{ position = {n % 10 + 1}, label = "{x}" }}' for n, x in enumerate(own)]
    for own in names.values():
        lines += ["[[blocks]]", 'kind = "sample"', 'frame = "property"', f"positive.{own[0]} = 3"]
        for block in range(blocks):
            lines += ["[[blocks]]", 'kind = "rate"', f"items = {own}", f'within.time = "time{block}"' * (blocks > 1)]
    return "\n".join(lines)


def cpu_s(work: Callable[[], object], prepare: Callable[[], None] = lambda: None) -> float:
    samples = []
    for _ in range(REPEATS):
        prepare()
        before = cpu_used_s()
        work()
        samples.append(cpu_used_s() - before)
    return median(samples)


if __name__ == "__main__":
    main()
