"""Makes the checkout's own Python environment, in .venv, and keeps it up to date. It needs only Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(extra: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this is the one file that an older Python reaches
        sys.exit(f"Plaxium needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    # An environment holds its own path and its Python's, so a moved checkout needs a new one.
    place = f"{ROOT}\n{sys.version_info[:2]}"
    made = ENVIRONMENT / "made-for"
    if not (PYTHON.exists() and made.exists() and made.read_text("utf-8") == place):
        venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt", with_pip=True)
        made.write_text(place, "utf-8")

    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    installed = ENVIRONMENT / f"installed-{extra}"
    if not installed.exists() or installed.read_text() != wanted.hexdigest():
        print("Installing what Plaxium needs. This takes a minute or two, the first time only.", flush=True)
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if subprocess.call([*pip, "--constraint", "constraints.txt", "--editable", f".[{extra}]"], cwd=ROOT):
            sys.exit("The installation failed, for the reason above. Check the internet connection and try again.")
        installed.write_text(wanted.hexdigest())
