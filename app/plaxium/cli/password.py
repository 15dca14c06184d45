"""`plaxium password`."""

import click

from plaxium.cli.installation import connect
from plaxium.errors import Refused
from plaxium.settings import Settings
from plaxium.web.admin.credentials import replace_password


@click.command()
def password() -> None:
    """Make a new dashboard password, and sign everybody out."""
    if Settings.from_environment().admin_password:
        raise Refused("PLAXIUM_ADMIN_PASSWORD is set, and is the password. Change that setting instead.")
    click.echo(f"The password is now {replace_password(connect())}")
