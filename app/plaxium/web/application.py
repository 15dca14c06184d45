"""The whole site as one WSGI application."""

from wsgiref.types import WSGIApplication

from werkzeug.middleware.dispatcher import DispatcherMiddleware

from plaxium.settings import Settings
from plaxium.store.database import Database
from plaxium.web.admin import create_admin_app
from plaxium.web.participant import create_participant_app


def create_app(settings: Settings, db: Database) -> WSGIApplication:
    """Two Flask apps, so that participants' requests pay nothing for sessions and can never reach the dashboard's."""
    return DispatcherMiddleware(create_participant_app(db), {"/admin": create_admin_app(settings, db)})
