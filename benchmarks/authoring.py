"""Times the authoring commands and pages: python benchmarks/authoring.py"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory

from werkzeug.test import Client

from plaxium.settings import Settings
from plaxium.store.database import open_database
from plaxium.web.application import create_app

STUDIES = ("numbers", "both-b3")  # a small one, and the largest that ships
PASSWORD = "a password for the benchmark"


def cpu_s() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def report(label: str, action: Callable[[], object], repeats: int = 5) -> None:
    taken = []
    for _ in range(repeats):
        start = cpu_s()
        action()
        taken.append(1000 * (cpu_s() - start))
    print(f"{label:42} first {taken[0]:6.0f} ms   median {median(taken):6.0f} ms of CPU")


def time_commands(folder: str) -> None:
    for arguments in (["studies"], *([command, study] for command in ("check", "print") for study in STUDIES)):
        command = [sys.executable, "-m", "plaxium", *arguments]
        run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        report(" ".join(["plaxium", *arguments]), run, repeats=3)


def time_pages() -> None:
    settings = Settings.from_environment()
    client, edits = Client(create_app(settings, open_database(settings))), count()

    def get(path: str) -> str:
        reply = client.get(f"/admin/{path}")
        assert reply.status_code == 200
        return reply.text

    def post(path: str, **fields: str) -> None:
        token = re.findall(r'name="csrf_token" value="([^"]+)"', get("login"))[0]
        reply = client.post(f"/admin/{path}", data={"csrf_token": token, **fields}, follow_redirects=True)
        assert reply.status_code == 200

    def save(draft: str, text: str) -> None:
        version = re.findall(r'name="version" value="(\w+)"', get(f"studies/{draft}"))[0]
        post(f"studies/{draft}", text=f"{text}# {next(edits)}", version=version)

    post("login", password=PASSWORD)
    report("List the studies", partial(get, "studies"))
    for study in STUDIES:
        draft = f"my-{study}"
        post("studies/copy/new", source=study, name=draft)
        report(f"Open, save and check {draft}", partial(save, draft, get(f"studies/{draft}/download")))
        report(f"Preview a screen of {draft}", partial(get, f"studies/{draft}/preview?screen=9"))


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ.pop("PLAXIUM_DATABASE_URL", None)
        os.environ.update(PLAXIUM_HOME=home, PLAXIUM_ADMIN_PASSWORD=PASSWORD)
        time_commands(home)
        time_pages()
