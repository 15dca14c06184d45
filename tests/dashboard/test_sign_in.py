import re
from dataclasses import replace

import pytest
from werkzeug.routing import AnyConverter, IntegerConverter

from plaxium.web.admin import create_admin_app
from plaxium.web.admin.throttle import MAX_ATTEMPTS
from plaxium.web.application import create_app
from tests.people import PASSWORD, Researcher


@pytest.fixture
def routes(settings, db, launch):
    """(method, path) of everything that the dashboard serves."""
    launch()

    def example(converter):
        if isinstance(converter, AnyConverter):
            return min(converter.items)
        return 1 if isinstance(converter, IntegerConverter) else "run"

    return [
        (method, "/admin" + rule.build({name: example(kind) for name, kind in rule._converters.items()})[1])
        for rule in create_admin_app(settings, db).url_map.iter_rules()
        for method in rule.methods - {"OPTIONS"}
    ]


def test_every_route_but_the_sign_in_sends_strangers_to_it(routes, app):
    stranger = Researcher(app)
    token = re.search(r'name="csrf_token" value="([^"]+)"', stranger.get("/admin/login").text)[1]
    assert len(routes) > 10
    for method, path in routes:
        if path != "/admin/login":
            reply = stranger.open(path, method=method, data={"csrf_token": token})
            assert (reply.status_code, reply.location.partition("?")[0]) == (302, "/admin/login"), path


def test_every_write_needs_a_csrf_token(routes, researcher):
    writes = [(method, path) for method, path in routes if method not in ("GET", "HEAD")]
    assert len(writes) > 5
    for method, path in writes:
        reply = researcher.open(path, method=method)
        assert reply.status_code == 400, path
        assert "This form is out of date" in reply.text, path


def test_guesses_are_throttled_and_then_even_the_password_waits(app):
    guesser = Researcher(app)
    statuses = [guesser.submit("/admin/login", password=f"guess {n}").status_code for n in range(MAX_ATTEMPTS + 1)]
    assert statuses == [401] * MAX_ATTEMPTS + [429]
    assert Researcher(app).submit("/admin/login", password=PASSWORD).status_code == 429


def test_there_is_no_default_password(settings, db):
    stranger = Researcher(create_app(replace(settings, admin_password=None), db))
    assert [stranger.submit("/admin/login", password=guess).status_code for guess in ("", "admin")] == [401, 401]


def test_a_new_password_signs_everybody_out(settings, db, plaxium, monkeypatch):
    monkeypatch.delenv("PLAXIUM_ADMIN_PASSWORD")
    researcher = Researcher(create_app(replace(settings, admin_password=None), db))
    researcher.submit("/admin/login", password=plaxium("password").stdout.split()[-1])
    assert researcher.get("/admin/").status_code == 200
    plaxium("password")
    assert researcher.get("/admin/").status_code == 302


def test_signing_out_ends_the_session(researcher):
    researcher.submit("/admin/logout")
    assert researcher.get("/admin/").status_code == 302


@pytest.mark.parametrize(("wanted", "reached"), [("/admin/launch", "/admin/launch"), ("//example.org/", "/admin/")])
def test_signing_in_leads_only_to_a_page_of_the_dashboard(app, wanted, reached):
    assert Researcher(app).submit(f"/admin/login?next={wanted}", password=PASSWORD).request.path == reached


def test_pages_carry_security_headers_and_name_the_database(researcher, db):
    reply = researcher.get("/admin", follow_redirects=True)
    assert db.name in reply.text
    assert "default-src 'self'" in reply.headers["Content-Security-Policy"]
    assert (reply.headers["X-Frame-Options"], reply.headers["Cache-Control"]) == ("DENY", "no-store")
    cookie = researcher.get_cookie("plaxium", path="/admin")
    assert (cookie.http_only, cookie.same_site) == (True, "Lax")
