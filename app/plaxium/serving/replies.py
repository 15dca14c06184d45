"""A WSGI reply, made in full, as an ASGI one."""

from collections.abc import Awaitable, Callable
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from plaxium.serving.requests import Message

Reply = tuple[Message, IO[bytes]]
Send = Callable[[Message], Awaitable[None]]

REPLY_IN_MEMORY_BYTES = 32_000_000
PIECE_BYTES = 256_000


def make_reply(app: WSGIApplication, environ: WSGIEnvironment) -> Reply:
    start: Message = {"type": "http.response.start"}
    body = SpooledTemporaryFile(REPLY_IN_MEMORY_BYTES)  # noqa: SIM115 (send_reply closes it)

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


async def send_reply(reply: Reply, send: Send) -> None:
    start, body = reply
    with body:
        left = body.tell()
        body.seek(0)
        await send(start)
        while left > PIECE_BYTES:
            await send({"type": "http.response.body", "body": body.read(PIECE_BYTES), "more_body": True})
            left -= PIECE_BYTES
        await send({"type": "http.response.body", "body": body.read()})
