"""The site that participants see. It keeps no session and sets no cookie."""

from flask import Flask

from plaxium.store.database import Database
from plaxium.web.participant import arrival, failures, files, shortcut, steps

MAX_FORM_BYTES = 500_000


def create_participant_app(db: Database) -> Flask:
    app = failures.QuietFlask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_FORM_BYTES
    for pages in (arrival, steps, files):
        pages.add_routes(app, db)
    failures.add_handlers(app)
    shortcut.add_shortcut(app, db)
    return app
