"""Runs the WSGI site under gunicorn's event loop, so that no thread ever waits for a slow client.

A request is read in full before it gets a thread, and its reply is made in full before it is sent. The usual adapters
(a2wsgi, asgiref) hold a thread while they send, and have one queue, in which participants would wait behind exports.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.wsgi import ClosingIterator

from plaxium.serving.requests import Message, Receive, discard_rest, environ_of, read_body
from plaxium.web.application import DASHBOARD

Send = Callable[[Message], Awaitable[None]]

PARTICIPANT_THREADS = 4
DASHBOARD_THREADS = 4
REPLY_IN_MEMORY_BYTES = 32_000_000
PIECE_BYTES = 256_000


class Bridge:
    """With `takes_turns`, participants' pages are made in the loop itself. That is cheaper, and suits SQLite, where
    answers are written one at a time in any case.
    """

    def __init__(self, app: WSGIApplication, takes_turns: bool) -> None:
        self._app = app
        self._in_loop = ("/p/", "/s/") if takes_turns else ()
        self._participants = ThreadPoolExecutor(PARTICIPANT_THREADS)
        self._dashboard = ThreadPoolExecutor(DASHBOARD_THREADS)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        app, environ = self._app, environ_of(scope)
        try:
            is_read = await read_body(environ, receive)
        except HTTPException as refusal:
            app, is_read = refusal, False
        if is_read and scope["path"].startswith(self._in_loop):
            start, body = _make_reply(app, environ)
        else:
            threads = self._dashboard if scope["path"].startswith(DASHBOARD) else self._participants
            start, body = await asyncio.get_running_loop().run_in_executor(threads, _make_reply, app, environ)
        with body:
            left = body.tell()
            body.seek(0)
            await send(start)
            while left > PIECE_BYTES:
                await send({"type": "http.response.body", "body": body.read(PIECE_BYTES), "more_body": True})
                left -= PIECE_BYTES
            await send({"type": "http.response.body", "body": body.read()})
        if not is_read:
            await discard_rest(environ, receive)


def _make_reply(app: WSGIApplication, environ: WSGIEnvironment) -> tuple[Message, IO[bytes]]:
    start: Message = {"type": "http.response.start"}
    body = SpooledTemporaryFile(REPLY_IN_MEMORY_BYTES)  # noqa: SIM115 (the caller closes it)

    def start_response(status: str, headers: list[tuple[str, str]], _: Any = None) -> Callable[[bytes], object]:
        start["status"] = int(status[:3])
        start["headers"] = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        return body.write

    pieces = ClosingIterator(app(environ, start_response))
    try:
        for piece in pieces:
            body.write(piece)
    finally:
        pieces.close()
    return start, body
