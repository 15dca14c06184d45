"""Serves with gunicorn."""

from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication

from plaxium.chores import start_chores
from plaxium.store.database import Database

THREADS = 8


def serve(app: WSGIApplication, db: Database, host: str, port: int, workers: int, ready: Callable[[], None]) -> None:
    options: dict[str, Any] = {
        "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
        "workers": workers,
        "threads": THREADS,
        "loglevel": "warning",
        "control_socket_disable": True,
        "when_ready": lambda _: ready(),
        "post_worker_init": lambda _: start_chores(db),
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> WSGIApplication:
            return app

    db.engine.dispose()  # a connection must not be shared across a fork
    Server().run()
