"""Signing in and out, and the guard that stands before every other page."""

import re

from flask import Blueprint, Flask, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user

from plaxium.settings import Settings
from plaxium.store.database import Database
from plaxium.web.admin import throttle
from plaxium.web.admin.context import current_db, current_settings
from plaxium.web.admin.credentials import is_password, password_mark

pages = Blueprint("sign_in", __name__)


class Researcher(UserMixin):  # type: ignore[misc]
    def __init__(self, mark: str) -> None:
        self.id = mark


def guard(app: Flask, settings: Settings, db: Database) -> None:
    """Pages are closed by default: a new route needs no decorator."""
    key = app.config["SECRET_KEY"]
    manager = LoginManager(app)
    manager.user_loader(lambda mark: Researcher(mark) if mark == password_mark(settings, db, key) else None)

    @app.before_request
    def require_sign_in() -> ResponseReturnValue | None:
        if current_user.is_authenticated or request.endpoint == "sign_in.form":
            return None
        wanted = request.script_root + request.path if request.method == "GET" else None
        return redirect(url_for("sign_in.form", next=wanted))


@pages.route("/login", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    if request.method != "POST":
        return _page("")
    settings, db, key = current_settings(), current_db(), current_app.config["SECRET_KEY"]
    client = throttle.client_group(request.remote_addr or "", key)
    if not throttle.take_attempt(db, client):
        return _page(f"Too many wrong passwords. Try again in {throttle.WINDOW_S // 60} minutes."), 429
    if not is_password(settings, db, request.form.get("password", "")):
        return _page("That is not the password."), 401
    throttle.forget_attempts(db, client)
    session.permanent = True
    login_user(Researcher(password_mark(settings, db, key)))
    wanted = request.args.get("next", "")
    return redirect(wanted if re.fullmatch(r"/admin/[\w/-]*", wanted, re.ASCII) else url_for("runs.index"))


@pages.post("/logout")
def sign_out() -> ResponseReturnValue:
    logout_user()
    return redirect(url_for("sign_in.form"))


def _page(error: str) -> str:
    return render_template("admin/sign_in.html", error=error, from_environment=bool(current_settings().admin_password))
