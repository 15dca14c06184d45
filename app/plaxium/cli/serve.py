"""`plaxium serve`."""

import click

from plaxium.analysis.first_use import add_starter_runs
from plaxium.serving.with_gunicorn import serve as serve_with_gunicorn
from plaxium.settings import DEFAULT_PORT, Settings
from plaxium.store.database import open_database
from plaxium.web.admin.credentials import first_password
from plaxium.web.application import create_app


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--workers", type=click.IntRange(1, 64), default=2, show_default=True, help="Server processes.")
def serve(host: str, port: int, workers: int) -> None:
    """Start the server and the dashboard."""
    settings = Settings.from_environment()
    db = open_database(settings)
    # On a public server, anyone could guess the links of open pilots.
    pilots = add_starter_runs(db, with_pilots=settings.public_url is None)
    address = settings.public_url or f"http://{host}:{port}"

    def announce() -> None:
        if settings.admin_password:
            password = "the value of PLAXIUM_ADMIN_PASSWORD"
        elif made := first_password(db):
            password = f"{made}   (keep it: it is shown only once)"
        else:
            password = "as printed at the first start; `plaxium password` makes a new one"
        click.echo(f"Plaxium is running. Stop it with Ctrl+C.\n\n  Dashboard  {address}/admin/")
        click.echo(f"  Password   {password}\n  Database   {db.name}\n")
        if pilots:
            click.echo("Try a study:\n" + "".join(f"\n  {run.study.name:10} {run.link(address)}" for run in pilots))

    serve_with_gunicorn(create_app(settings, db), db, host, port, workers, announce)
