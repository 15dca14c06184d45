"""Takes an ordinary answer, which is nearly every request, past Flask's routing, contexts and form parser."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.wsgi import get_content_length, get_input_stream

from plaxium.store.database import Database
from plaxium.web.participant.steps import answer_reply

_ADDRESS = re.compile(r"/p/[\w-]+", re.ASCII)
_LONGEST_BYTES = 2000


def add_shortcut(app: Flask, db: Database) -> None:
    usual_way = app.wsgi_app

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not is_answer(environ):
            return usual_way(environ, start_response)
        try:
            fields = parse_qsl(get_input_stream(environ).read().decode(errors="replace"), keep_blank_values=True)
            form = dict(reversed(fields))  # the first of a name counts, as in Flask
            reply = answer_reply(db, environ["PATH_INFO"].removeprefix("/p/"), form)
        except Exception as error:
            with app.request_context(environ):
                try:
                    reply = app.make_response(app.handle_user_exception(error))
                except Exception as unexpected:
                    reply = app.handle_exception(unexpected)
        return reply(environ, start_response)

    app.wsgi_app = serve  # type: ignore[method-assign]


def is_answer(environ: WSGIEnvironment) -> bool:
    return (
        environ["REQUEST_METHOD"] == "POST"
        and _ADDRESS.fullmatch(environ["PATH_INFO"]) is not None
        and environ.get("CONTENT_TYPE", "").startswith("application/x-www-form-urlencoded")
        and 0 < (get_content_length(environ) or 0) <= _LONGEST_BYTES
    )
