"""Runs the WSGI site under gunicorn's event loop, so that no thread ever waits for a slow client.

A request is read in full before it gets a thread, and its reply is made in full before it is sent. The usual adapters
(a2wsgi, asgiref) hold a thread while they send, and have one queue, in which participants would wait behind exports.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from wsgiref.types import WSGIApplication

from werkzeug.exceptions import HTTPException

from plaxium.serving.batches import Batches
from plaxium.serving.replies import Send, make_reply, send_reply
from plaxium.serving.requests import Message, Receive, discard_rest, environ_of, read_body
from plaxium.store.database import Database
from plaxium.web.application import DASHBOARD
from plaxium.web.participant.shortcut import is_answer

PARTICIPANT_THREADS = 4
DASHBOARD_THREADS = 4


class Bridge:
    def __init__(self, app: WSGIApplication, db: Database) -> None:
        self._app, self._batches = app, Batches(app, db)
        # SQLite writes one answer at a time in any case, so participants' pages are made in the loop, which is cheaper.
        self._in_loop = ("/p/", "/s/", "/pictures/") if db.is_sqlite else ()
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
            reply = await self._batches.reply_to(environ) if is_answer(environ) else make_reply(app, environ)
        else:
            threads = self._dashboard if scope["path"].startswith(DASHBOARD) else self._participants
            reply = await asyncio.get_running_loop().run_in_executor(threads, make_reply, app, environ)
        await send_reply(reply, send)
        if not is_read:
            await discard_rest(environ, receive)
