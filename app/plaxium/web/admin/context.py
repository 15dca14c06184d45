"""What a dashboard route needs from the installation that it serves."""

from flask import current_app, request

from plaxium.settings import Settings
from plaxium.store.database import Database


def current_settings() -> Settings:
    settings: Settings = current_app.extensions["plaxium"][0]
    return settings


def current_db() -> Database:
    db: Database = current_app.extensions["plaxium"][1]
    return db


def base_url() -> str:
    """Where participants reach this server."""
    return current_settings().public_url or request.host_url.rstrip("/")
