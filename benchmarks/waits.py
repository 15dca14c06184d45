"""How long answers wait while the researcher works. It needs Linux and a quiet machine.

    python benchmarks/waits.py [--postgresql] [--pace 7] [--light] [--only import,erase]

The server is `plaxium serve` with its defaults. 30,000 simulated people are stored, and 1,000 more are under way in
sodor-e2, each answering a screen every --pace seconds. Whoever finishes is replaced by someone who consents and fetches
files. A wait lasts from the first byte of an answer or a consent to the last byte of the next screen, and counts
towards the activity that it overlaps. --light has a tenth of the people, stored, imported and under way.
"""

import asyncio
import gc
import gzip
import html
import os
import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

import click
import httpx
import numpy as np
from serving_rig import PLAXIUM, serving
from sqlalchemy import delete, select, update

from plaxium.cli.terminal import echo_table
from plaxium.runs.advance import advance
from plaxium.runs.enrol import enrol, new_ticket
from plaxium.runs.places import recount
from plaxium.runs.recruiter import Arrival
from plaxium.runs.visit import find_visit
from plaxium.server.serve import allow_many_connections
from plaxium.store.tables import answers, participants, survey_answers
from plaxium_model import FRAMES_MODEL

STORED, UNDER_WAY, IMPORTED = 30_000, 1000, 100_000
REFRESH_S = 3
LONGEST_MS, P99_MS = 250, 50
AFTERMATH_S = 2  # counted with each activity, for what it leaves to a checkpoint


class Participants:
    """Runs in a process of its own, at raised priority where that is allowed, and does as little as it can."""

    def __init__(self, url, tokens, forms, pace_s):
        self.address, self.tokens, self.forms, self.pace_s = urlsplit(url), tokens, forms, pace_s
        self.waits, self.failures = [], []

    def run(self, pipe):
        """Sends its waits, as (start, end), and the times of its failures, whenever it is asked."""

        def report():
            pipe.recv()
            pipe.send((self.waits, self.failures))
            self.waits, self.failures = [], []

        async def main():
            asyncio.get_running_loop().add_reader(pipe, report)
            await asyncio.gather(*map(self.one_after_another, self.tokens))

        with suppress(PermissionError):
            os.nice(-15)
        gc.disable()
        asyncio.run(main())

    async def one_after_another(self, token):
        await asyncio.sleep(random.uniform(0, self.pace_s))
        path, fetches_files = f"/p/{token}", False  # those under way have them already
        while True:
            try:
                await self.take_part(path, fetches_files)
            except (OSError, EOFError):
                self.failures.append(time.monotonic())
                await asyncio.sleep(self.pace_s)
            path, fetches_files = "/s/run?simulated=1", True

    async def take_part(self, path, fetches_files):
        stream = await asyncio.open_connection(self.address.hostname, self.address.port)
        page, fetched = await self.fetch(stream, path), set()
        while (step := re.search(r'data-step="(\w+)"', page)[1]) != "end":
            for file in re.findall(r'="(/(?:static|pictures)/[^"]+)"', page) if fetches_files else ():
                if file not in fetched:
                    fetched.add(file)
                    await self.fetch(stream, file, is_page=False)
            await asyncio.sleep(self.pace_s * random.uniform(0.5, 1.5))
            form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page)) | {"rt_ms": 1000 * self.pace_s}
            form |= random.choice([one for one in self.forms[step] if _fits(one, page)] or [{}])
            started = time.monotonic()
            page = await self.fetch(stream, html.unescape(re.search(r'action="([^"]+)"', page)[1]), urlencode(form))
            self.waits.append((started, time.monotonic()))
        stream[1].close()

    async def fetch(self, stream, path, form="", is_page=True):
        reader, writer = stream
        headers = f"Host: {self.address.netloc}\r\nAccept-Encoding: gzip\r\nContent-Length: {len(form)}\r\n"
        headers += "Content-Type: application/x-www-form-urlencoded\r\n"
        writer.write(f"{'POST' if form else 'GET'} {path} HTTP/1.1\r\n{headers}\r\n{form}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            writer.close()
            raise OSError(head)
        return gzip.decompress(body).decode() if is_page else ""


def _fits(form, page):
    """Whether the page has these fields and, where they are a choice, offers these values."""
    return all(
        f'name="{name}" value="{value}"' in page if f'name="{name}" value="' in page else f'name="{name}"' in page
        for name, value in form.items()
    )


def forms_by_step(rig):
    """What careful people post at each kind of step, found by taking one through each cell."""
    forms = defaultdict(list, consent=[{"agree": "yes"}])
    for _ in range(2 * len(rig.run.study.cells)):
        visit = find_visit(rig.db, enrol(rig.db, rig.run, Arrival(), new_ticket(), simulated=True))
        while visit.status == "active":
            moment = visit.moment
            form = moment.block.simulated_answer(moment)
            if form not in forms[moment.step.kind]:
                forms[moment.step.kind].append(form)
            visit = advance(rig.db, visit, form | {"turn": str(visit.turn), "rt_ms": "3000"})
    return forms


def put_back(rig, count):
    """Takes the latest people back to a random screen, so that they finish at an even rate. Returns their tokens."""
    with rig.db.write() as connection:
        people = connection.execute(select(participants).order_by(participants.c.id.desc()).limit(count)).all()
        for person in people:
            steps = find_visit(rig.db, person.token).plan.steps
            cursors = [cursor for cursor, step in enumerate(steps) if step.kind != "quiz_failed"]
            done = random.randrange(len(cursors))
            state = {"status": "active", "cursor": cursors[done], "turn": done + 1, "seen_at": time.time()}
            state |= dict.fromkeys(("ratings", "finished_at", "completion_code"))
            connection.execute(update(participants).where(participants.c.id == person.id).values(state))
            for table in (survey_answers, answers):
                connection.execute(delete(table).where(table.c.participant_id == person.id, table.c.turn > done))
        for cell in range(len(rig.run.study.cells)):
            recount(connection, rig.run.id, cell)
    return [person.token for person in people]


class Researcher:
    """Each `do_` method is one activity, through the dashboard or the command line."""

    def __init__(self, rig, client, imported):
        self.rig, self.client, self.imported = rig, client, imported
        with rig.db.read() as connection:
            finishers = select(participants).where(participants.c.run_id == rig.run.id).order_by(participants.c.id)
            self.erased, self.withdrawing = connection.execute(finishers.limit(2)).all()
        self.command("simulate", "animals", "--name", "example", "--per-cell", "10")
        heading, *some = client.get("/runs/example/export/wide").text.splitlines()
        rows = (re.sub(r"simulated-\d+", f"p{number}", some[number % len(some)]) for number in range(imported))
        self.upload = "\n".join([heading, *rows]).encode()

    def command(self, *arguments):
        subprocess.run(
            [*PLAXIUM, *arguments], env=self.rig.environment, cwd=self.rig.home, check=True, capture_output=True
        )

    def download(self, method, path):
        with self.client.stream(method, path) as reply:
            assert "attachment" in reply.headers["Content-Disposition"]
            for _ in reply.iter_raw():
                pass

    def do_nothing(self):
        time.sleep(10)

    def do_tabs(self):
        """Opens three tabs, which then refresh themselves."""
        pages = [self.client.get(f"/runs/run{tab}").text for tab in ("", "/statistics", "/participants")]
        for _ in range(3):
            time.sleep(REFRESH_S)
            for address in re.findall(r'data-live="/admin([^"]+)"', "".join(pages)):
                self.client.get(html.unescape(address))

    def do_launch(self):
        self.client.post("/launch", data={"study": "both-b3", "name": "second", "per_cell": "50"})

    def do_check(self):
        self.command("check", "both-b3")

    def do_print(self):
        self.download("GET", "/studies/both-b3/print")

    def do_fit(self):
        self.client.post("/runs/run/model/fit", data={"free": list(FRAMES_MODEL.defaults)})
        give_up_at = time.monotonic() + 15
        while self.rig.is_fitting() and time.monotonic() < give_up_at:
            time.sleep(0.5)
        for job in set(re.findall(r'data-job="[^"]*?(\d+)[^"]*"', self.client.get("/runs/run/model").text)):
            self.client.post(f"/jobs/{job}/cancel")

    def do_erase(self):
        form = {"participant": self.erased.label, "record": self.erased.id, "confirmed": "1"}
        assert "may remain" not in self.client.post("/erase", data=form).text
        assert find_visit(self.rig.db, self.erased.token) is None

    def do_withdraw(self):
        address = f"{self.rig.url}/p/{self.withdrawing.token}/withdraw"
        assert (
            'data-step="withdrawn"' in httpx.post(address, data={"withdraw": "yes"}, trust_env=False, timeout=60).text
        )
        time.sleep(10)  # the server clears its files afterwards

    def do_export(self):
        self.download("GET", "/runs/run/export/long")

    def do_bundle(self):
        self.download("GET", "/runs/run/export/bundle")

    def do_backup(self):
        self.download("POST", "/backup")

    def do_import(self):
        self.client.post(
            "/import", data={"study": "animals", "name": "imported"}, files={"file": ("a.csv", self.upload)}
        )

    def do_simulate(self):
        self.command("simulate", "sodor-e2", "--name", "simulated", "--per-cell", str(self.imported // 10))


ACTIVITIES = [name.removeprefix("do_") for name in vars(Researcher) if name.startswith("do_")]


@contextmanager
def postgresql():
    """A private cluster with PostgreSQL's own defaults, fsync among them."""
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.postgresql import Cluster

    with TemporaryDirectory(dir="/tmp") as folder:
        cluster = Cluster(Path(folder))
        cluster.start("-c listen_addresses=")
        try:
            yield cluster.create("plaxium")
        finally:
            cluster.crash()


def measure(activity, researcher, pipe):
    def collect():
        pipe.send(None)
        return pipe.recv()

    collect()
    started = time.monotonic()
    getattr(researcher, f"do_{activity}")()
    took_s = time.monotonic() - started
    time.sleep(AFTERMATH_S)
    waits, failures = collect()
    waits_ms = [1000 * (end - start) for start, end in waits]
    median, p99, longest = np.percentile(waits_ms or [np.inf], [50, 99, 100], method="higher")
    is_met = longest <= LONGEST_MS and p99 <= P99_MS and not failures
    figures = (f"{ms:.0f}" for ms in (median, p99, longest))
    return activity, f"{took_s:.1f}", str(len(waits)), str(len(failures)), *figures, "yes" if is_met else "NO"


@click.command(help=__doc__.replace("\n\n", "\n\n\b\n"))
@click.option("--postgresql", "on_postgresql", is_flag=True)
@click.option("--pace", default=3.0, show_default=True, help="Seconds a screen, on average.")
@click.option("--light", is_flag=True)
@click.option("--only", default=",".join(ACTIVITIES), show_default=True)
def main(on_postgresql, pace, light, only):
    if unknown := set(only.split(",")) - set(ACTIVITIES):
        raise click.BadParameter(f"{', '.join(unknown)}: choose from {', '.join(ACTIVITIES)}", param_hint="--only")
    stored, under_way, imported = (count // (10 if light else 1) for count in (STORED, UNDER_WAY, IMPORTED))
    allow_many_connections()
    click.echo(f"Load average {os.getloadavg()[0]:.1f}", err=True)
    with ExitStack() as stack:
        rig = stack.enter_context(serving(stack.enter_context(postgresql()) if on_postgresql else None))
        forms = forms_by_step(rig)
        rig.hold_exactly(stored + under_way)
        crowd = Participants(rig.url, put_back(rig, under_way), forms, pace)
        researcher = Researcher(rig, stack.enter_context(rig.dashboard()), imported)
        with rig.db.write() as connection:  # as if they had been stored over weeks
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)" if rig.db.is_sqlite else "ANALYZE; CHECKPOINT")
        os.sync()
        pipe, theirs = get_context("fork").Pipe()
        process = get_context("fork").Process(target=crowd.run, args=[theirs])
        process.start()
        theirs.close()
        stack.callback(process.kill)
        time.sleep(2 * pace)
        rows = []
        for activity in only.split(","):
            rows.append(measure(activity, researcher, pipe))
            click.echo("  ".join(rows[-1]), err=True)
    echo_table(("Activity", "Took (s)", "Answers", "Failed", "Median (ms)", "p99 (ms)", "Longest (ms)", "Met"), rows)


if __name__ == "__main__":
    main()
