"""An ASGI request as a WSGI one."""

import asyncio
import io
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIEnvironment

from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

Message = dict[str, Any]
Receive = Callable[[], Coroutine[Any, Any, Message]]

# At least what any route accepts from a stranger, so only a researcher's upload is ever read by a thread.
READ_AHEAD_BYTES = 1_000_000
DISCARD_S = 5


def environ_of(scope: Message) -> WSGIEnvironment:
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for name, value in scope["headers"]:
        key = name.decode("latin-1").upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        before = environ[key] + ("; " if key == "HTTP_COOKIE" else ",") if key in environ else ""
        environ[key] = before + value.decode("latin-1")
    return environ


async def read_body(environ: WSGIEnvironment, receive: Receive) -> bool:
    """Sets the request's input. False if that is left to be read on demand, since most routes refuse it unread."""
    if int(environ.get("CONTENT_LENGTH", 0)) > READ_AHEAD_BYTES:
        environ["wsgi.input"] = Upload(receive)
        return False
    body, more = bytearray(), True
    while more:
        piece, more = await _next_piece(receive)
        body += piece
        if len(body) > READ_AHEAD_BYTES:
            raise RequestEntityTooLarge("A request of this size must state its length.")
    environ.pop("HTTP_TRANSFER_ENCODING", None)
    environ["wsgi.input"], environ["CONTENT_LENGTH"] = io.BytesIO(body), str(len(body))
    return True


async def discard_rest(environ: WSGIEnvironment, receive: Receive) -> None:
    """Closing on a browser that is still sending would show it a broken connection in place of the refusal."""
    more = getattr(environ.get("wsgi.input"), "more", True)
    with suppress(TimeoutError):
        async with asyncio.timeout(DISCARD_S):
            while more:
                more = (await receive()).get("more_body", False)


async def _next_piece(receive: Receive) -> tuple[bytes, bool]:
    message = await receive()
    if message["type"] == "http.disconnect":
        raise ClientDisconnected  # half an answer must never be taken for a whole one
    return message["body"], message.get("more_body", False)


class Upload(io.RawIOBase):
    """Made in the event loop, and read in a thread."""

    def __init__(self, receive: Receive) -> None:
        self._receive, self._loop, self._piece = receive, asyncio.get_running_loop(), io.BytesIO()
        self.more = True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._piece.readinto(buffer)) and self.more:
            piece, self.more = asyncio.run_coroutine_threadsafe(_next_piece(self._receive), self._loop).result()
            self._piece = io.BytesIO(piece)
        return count
