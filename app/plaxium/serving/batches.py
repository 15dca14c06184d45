"""Answers that are waiting together share one commit, so that a slow disk does not cap the answers a second.

No reply leaves before that commit. After any fault, the batch is undone and its requests are served one by one.
"""

import asyncio
from wsgiref.types import WSGIApplication, WSGIEnvironment

from sqlalchemy.exc import DBAPIError

from plaxium.serving.replies import Reply, make_reply
from plaxium.store.database import Database, PartFailed

MAX_BATCH = 32  # other writers wait for a batch to end


class Batches:
    def __init__(self, app: WSGIApplication, db: Database) -> None:
        self._app, self._db = app, db
        self._waiting: list[tuple[WSGIEnvironment, asyncio.Future[Reply | None]]] = []

    async def reply_to(self, environ: WSGIEnvironment) -> Reply:
        loop = asyncio.get_running_loop()
        shared: asyncio.Future[Reply | None] = loop.create_future()
        self._waiting.append((environ, shared))
        loop.call_soon(self._serve_waiting)  # after the other requests that have arrived with this one
        if reply := await shared:
            return reply
        environ["wsgi.input"].seek(0)
        return make_reply(self._app, environ)

    def _serve_waiting(self) -> None:
        batch, self._waiting = self._waiting[:MAX_BATCH], self._waiting[MAX_BATCH:]
        replies = []
        try:
            replies = self._committed([environ for environ, _ in batch]) if len(batch) > 1 else []
        finally:
            for number, (_, shared) in enumerate(batch):
                if not shared.cancelled():
                    shared.set_result(replies[number] if replies else None)

    def _committed(self, environs: list[WSGIEnvironment]) -> list[Reply]:
        try:
            with self._db.one_commit():
                replies = [make_reply(self._app, dict(environ)) for environ in environs]
                if any(start["status"] >= 500 for start, _ in replies):
                    raise PartFailed
        except (PartFailed, DBAPIError):
            return []
        return replies
