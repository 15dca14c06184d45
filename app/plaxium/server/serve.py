"""The web server: gunicorn's threaded worker, or waitress where there is no gunicorn, which is on Windows.

The socket is opened first, so that a busy port is refused before anything is changed. Libraries word their own lines of
the log, so private parts are struck from each.
"""

import errno
import gc
import io
import logging
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from plaxium.errors import Refused
from plaxium.server.chores import start_chores
from plaxium.store.database import Database

BACKLOG = 2048
OPEN_FILES = 10_000
# Of each worker. A slow client holds one, so there are many, but they are started only as they are needed.
THREADS = 2000
MAX_CHUNKED_BYTES = 1_000_000
MAX_REQUEST_BYTES = 100_000_000  # waitress stores a whole request before any route can refuse it
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}

_PRIVATE = re.compile(
    r"""(?<=/p/)[\w-]+                                  # a participant's token
      | (?<=[?&])\w+=[^\s'"]*                           # a query, which holds recruiter IDs
      | \b\d{1,3}(\.\d{1,3}){3}\b                       # IPv4
      | (?<![\w:])(?=[\da-f:]*::|([\da-f]+:){7})[\da-f:]{3,}  # IPv6
      | (?<=DETAIL:\ \ ).*                              # PostgreSQL quotes the values of a refused row
    """,
    re.VERBOSE,
)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        advice = {
            errno.EADDRINUSE: f"Port {port} is in use, perhaps by another Plaxium. Stop that, or give another --port.",
            errno.EACCES: f"This user may not use port {port}. Choose a --port above 1023.",
        }
        unknown = f"--host {host} cannot be used. Give an address of this machine, or 0.0.0.0 for all of them."
        raise Refused(advice.get(error.errno or 0, unknown)) from error


def local_address(host: str, port: int) -> str:
    """What a browser on this machine opens."""
    host = _EVERY_ADDRESS.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def allow_many_connections() -> None:
    """Each is an open file, and a process starts with room for 256 on macOS and 1,024 on Linux."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # the system allows fewer
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, OPEN_FILES), most))


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _PRIVATE.sub("[hidden]", super().format(record))


def start_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Discreet("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def serve_with_gunicorn(
    app: WSGIApplication, db: Database, listener: socket.socket, workers: int, ready: Callable[[], None]
) -> None:
    from gunicorn.app.base import BaseApplication
    from gunicorn.workers.gthread import ThreadWorker

    class Worker(ThreadWorker):  # type: ignore[misc]
        def handle(self, conn: Any) -> Any:
            """Gunicorn closes a connection in its main loop, and would wait there 2 s for a silent client."""
            if not (stays_open := super().handle(conn)):
                with suppress(OSError):
                    conn.sock.shutdown(socket.SHUT_RD)
            return stays_open

    def share_log(_: Any) -> None:
        log = logging.getLogger("gunicorn.error")
        log.handlers.clear()
        log.propagate = True

    def start_worker(worker: Any) -> None:
        start_chores(db)
        threading.Thread(target=_end_with_parent, args=[worker.ppid], daemon=True).start()

    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # frees the thread of a client that has vanished
    options: dict[str, Any] = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "worker_class": Worker,
        "threads": THREADS,
        "worker_connections": OPEN_FILES // 2,
        "keepalive": 60,  # longer than most screens, since a new connection costs a round trip
        "graceful_timeout": 10,
        "forwarded_allow_ips": "",  # by default it trusts loopback; PLAXIUM_PROXIES alone decides
        "loglevel": "warning",
        "control_socket_disable": True,
        "on_starting": share_log,
        "when_ready": lambda _: ready(),
        # Workers that shared a connection would get each other's rows.
        "pre_fork": lambda _arbiter, _worker: db.engine.dispose(),
        "post_worker_init": start_worker,
        "post_request": _finish_reading,
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> WSGIApplication:
            return _with_whole_bodies(app)

    import_module("scipy.stats")  # In a worker, the first Bayes factor would hold up participants while it loaded.
    allow_many_connections()
    # A thread that computes holds up the others this long each time that they wake. Python's default is 5 ms.
    sys.setswitchinterval(0.001)
    gc.freeze()  # workers then share the loaded libraries, and never stop to search them for garbage
    gc.set_threshold(20_000)  # a request leaves little garbage, and each search holds up every thread
    Server().run()


def _end_with_parent(parent: int) -> None:
    """Left to itself, an orphaned worker keeps the port for as long as any client keeps it busy."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _with_whole_bodies(app: WSGIApplication) -> WSGIApplication:
    """Half an answer must never pass for a whole one, and Flask can tell them apart only by a stated length."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        del environ["wsgi.input_terminated"]  # with this, Flask takes a broken connection for the body's end
        if environ.pop("HTTP_TRANSFER_ENCODING", None):
            try:
                body = environ["wsgi.input"].read(MAX_CHUNKED_BYTES + 1)
            except OSError:
                return BadRequest()(environ, start_response)
            if len(body) > MAX_CHUNKED_BYTES:
                return RequestEntityTooLarge("A request of this size must state its length.")(environ, start_response)
            environ["wsgi.input"], environ["CONTENT_LENGTH"] = io.BytesIO(body), str(len(body))
        return app(environ, start_response)

    return serve


def _finish_reading(_worker: Any, request: Any, _environ: WSGIEnvironment, _reply: Any) -> None:
    """A browser shows why an upload was refused only once it has sent all of it."""
    with suppress(Exception):  # gunicorn has many for a body that cannot be read, and closes after each
        while request.body.read(65_536):
            pass


def serve_with_waitress(app: WSGIApplication, db: Database, listener: socket.socket, ready: Callable[[], None]) -> None:
    from waitress import create_server

    server = create_server(
        app,
        sockets=[listener],
        server_name=listener.getsockname()[0],
        threads=12,
        connection_limit=500,  # Windows can watch 512 sockets
        channel_timeout=15,
        cleanup_interval=5,
        max_request_body_size=MAX_REQUEST_BYTES,
        clear_untrusted_proxy_headers=False,  # PLAXIUM_PROXIES alone decides
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever two people click at once
    start_chores(db)
    ready()
    server.run()
