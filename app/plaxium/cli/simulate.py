"""`plaxium simulate`."""

import click

from plaxium.analysis.new_runs.simulation import simulate_run
from plaxium.cli.installation import connect
from plaxium.cli.terminal import seed_option
from plaxium.drafts.choices import find_study


@click.command()
@click.argument("study")
@click.option("--name", required=True, help="The name of the new run.")
@click.option("--per-cell", type=int, required=True, help="Simulated participants in each cell.")
@seed_option
def simulate(study: str, name: str, per_cell: int, seed: int) -> None:
    """Make a new run of STUDY, with participants simulated from its model."""
    db = connect()
    run = simulate_run(db, find_study(db, study), name, per_cell, seed)
    click.echo(f"The run {run.name} has {run.places_wanted} simulated participants.")
