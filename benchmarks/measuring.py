"""What the benchmarks of the dashboard share: a signed-in client, and a clock of processor time."""

import os
import re
import time
from pathlib import Path

from werkzeug.test import Client

from plaxium.settings import Settings
from plaxium.store.database import open_database
from plaxium.web.application import create_app

PASSWORD = "for the benchmarks only"


class Dashboard(Client):
    """Signed in, on the SQLite database in the folder `home`."""

    def __init__(self, home: str | Path) -> None:
        settings = Settings(Path(home), admin_password=PASSWORD)
        self.db = open_database(settings)
        super().__init__(create_app(settings, self.db))
        self.submit("/admin/login", password=PASSWORD)

    def submit(self, path: str, follow_redirects: bool = False, **fields: object) -> None:
        token = re.findall(r'name="csrf_token" value="([^"]+)"', self.get("/admin/login").text)[0]
        reply = self.post(path, data={"csrf_token": token, **fields}, follow_redirects=follow_redirects)
        assert reply.status_code in ((200,) if follow_redirects else (302, 303))


def point_commands_at(home: str) -> None:
    os.environ.pop("PLAXIUM_DATABASE_URL", None)
    os.environ["PLAXIUM_HOME"] = home


def cpu_used_s() -> float:
    """By this process, and by its children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
