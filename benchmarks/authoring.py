"""Times the authoring commands and pages: python benchmarks/authoring.py"""

import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory

from measuring import Dashboard, cpu_used_s, point_commands_at

STUDIES = ("numbers", "both-b3")  # a small one, and the largest that ships


def report(label: str, action: Callable[[], object], repeats: int = 5) -> None:
    taken = []
    for _ in range(repeats):
        start = cpu_used_s()
        action()
        taken.append(1000 * (cpu_used_s() - start))
    print(f"{label:42} first {taken[0]:6.0f} ms   median {median(taken):6.0f} ms of CPU")


def time_commands(folder: str) -> None:
    for arguments in (["studies"], *([command, study] for command in ("check", "print") for study in STUDIES)):
        command = [sys.executable, "-m", "plaxium", *arguments]
        run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        report(" ".join(["plaxium", *arguments]), run, repeats=3)


def time_pages(home: str) -> None:
    client, edits = Dashboard(home), count()

    def get(path: str) -> str:
        reply = client.get(f"/admin/{path}")
        assert reply.status_code == 200
        return reply.text

    def post(path: str, **fields: str) -> None:
        client.submit(f"/admin/{path}", follow_redirects=True, **fields)

    def save(draft: str, text: str) -> None:
        version = re.findall(r'name="version" value="(\w+)"', get(f"studies/{draft}"))[0]
        post(f"studies/{draft}", text=f"{text}# {next(edits)}", version=version)

    report("List the studies", partial(get, "studies"))
    for study in STUDIES:
        draft = f"my-{study}"
        post("studies/copy/new", source=study, name=draft)
        report(f"Open, save and check {draft}", partial(save, draft, get(f"studies/{draft}/download")))
        report(f"Preview a screen of {draft}", partial(get, f"studies/{draft}/preview?screen=9"))


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        point_commands_at(home)
        time_commands(home)
        time_pages(home)
