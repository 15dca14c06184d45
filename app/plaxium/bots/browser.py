"""A bot's connection to the server. It is built on http.client, which is light enough to run a thousand of."""

import gzip
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection, RemoteDisconnected
from threading import Event
from urllib.parse import urlencode, urlsplit

from plaxium.bots.pages import Page

# As in participant.js.
TIMEOUT_S = 20
LONGEST_PAUSE_S = 4
# A browser never gives up. A bot does, so that the command ends.
PATIENCE_S = 60

_FILES = re.compile(r'(?:src|href)="(/(?:static|pictures)/[^"]+)"')


class GaveUp(Exception):
    pass


@dataclass
class Traffic:
    latencies_s: list[float] = field(default_factory=list)
    retries: Counter[str] = field(default_factory=Counter)  # by cause
    received_bytes: int = 0  # as sent, with headers


class Browser:
    def __init__(self, url: str, stopped: Event, fetches_files: bool = True) -> None:
        scheme, host, *_ = urlsplit(url)
        self._connection = (HTTPSConnection if scheme == "https" else HTTPConnection)(host, timeout=TIMEOUT_S)
        self._stopped, self._fetches_files = stopped, fetches_files
        self._cached: set[str] = set()
        self.traffic = Traffic()

    def open(self, path: str, form: dict[str, str] | None = None) -> Page:
        html = self.fetch(path, form).decode(errors="replace")
        for file in _FILES.findall(html) if self._fetches_files else ():
            if file not in self._cached:
                self.fetch(file)
                self._cached.add(file)
        return Page(html)

    def fetch(self, path: str, form: dict[str, str] | None = None, patience_s: float = PATIENCE_S) -> bytes:
        """The server ignores an answer that it already holds, so trying again is always safe."""
        deadline, pause_s = time.monotonic() + patience_s, 0.4
        while True:
            try:
                status, body = self._send(path, form)
            except (OSError, HTTPException) as error:
                self.close()
                cause = getattr(error, "strerror", None) or str(error)
            else:
                cause = f"HTTP {status}"
                if status == 200:
                    return body
                if status < 500 and status not in (408, 429):
                    raise GaveUp(cause)
            if time.monotonic() >= deadline:
                raise GaveUp(cause)
            self.traffic.retries[cause] += 1
            self.wait(pause_s * random.uniform(0.5, 1))
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def wait(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise GaveUp("stopped")

    def close(self) -> None:
        self._connection.close()

    def _send(self, path: str, form: dict[str, str] | None) -> tuple[int, bytes]:
        was_open, started = self._connection.sock is not None, time.perf_counter()
        headers, body = {"Accept-Encoding": "gzip"}, None
        if form is not None:
            headers["Content-Type"], body = "application/x-www-form-urlencoded", urlencode(form).encode()
        try:
            self._connection.request("GET" if form is None else "POST", path, body, headers)
            reply = self._connection.getresponse()
        except (RemoteDisconnected, ConnectionResetError, BrokenPipeError):
            if not was_open:
                raise
            self.close()  # servers close idle connections, and browsers open another without a word
            return self._send(path, form)
        body = reply.read()
        self.traffic.latencies_s.append(time.perf_counter() - started)
        self.traffic.received_bytes += len(body) + sum(
            len(f"{name}: {value}\r\n") for name, value in reply.getheaders()
        )
        return reply.status, gzip.decompress(body) if reply.getheader("Content-Encoding") == "gzip" else body
