"""`plaxium plan` and `plaxium simulate`."""

import click

from plaxium.analysis import planning
from plaxium.analysis.planning import PowerAnalysis
from plaxium.cli.installation import connect
from plaxium.cli.terminal import echo_json, echo_table, json_option, progress_bar, seed_option
from plaxium.data.simulation import simulate_run
from plaxium.drafts import find_study
from plaxium.study.simulated_people import how_simulated


@click.command()
@click.argument("study")
@click.option("--effect", metavar="TERM", required=True, help="Such as frame or frame:item.")
@click.option(
    "--bayes-factor", type=float, default=PowerAnalysis.bayes_factor, show_default=True, help="The one to reach."
)
@click.option(
    "--power", default=PowerAnalysis.power, show_default=True, help="The share of studies that should reach it."
)
@click.option("--studies", default=PowerAnalysis.studies, show_default=True, help="The most to simulate at each n.")
@seed_option
@json_option
def plan(study: str, effect: str, bayes_factor: float, power: float, studies: int, seed: int, as_json: bool) -> None:
    """Estimate how many participants a cell STUDY needs for an effect, by simulating it many times.

    \b
    plaxium plan sodor-e4 --effect frame:base_rate:item
    """
    loaded = find_study(connect(), study)
    work = PowerAnalysis(loaded.study, effect, bayes_factor, power, studies, seed)
    with progress_bar("Simulating studies") as progress:
        result = work(progress)
    if as_json:
        echo_json(result)
        return
    for heading, estimate in planning.estimates(result).items():
        click.secho(heading, bold=True)
        echo_table(planning.COLUMNS, planning.rows(estimate))
        click.echo(f"\n{planning.effect_in_words(estimate)}\n{planning.answer(estimate)}\n")
    click.echo(f"{planning.caution(result)}\n{planning.METHOD}")


@click.command()
@click.argument("study")
@click.option("--name", required=True, help="The name of the new run.")
@click.option("--per-cell", type=int, required=True, help="Simulated participants in each cell.")
@seed_option
def simulate(study: str, name: str, per_cell: int, seed: int) -> None:
    """Make a new run of STUDY, with participants simulated from its model, or at random where it has none."""
    db = connect()
    with progress_bar("Simulating") as progress:
        run = simulate_run(db, find_study(db, study), name, per_cell, seed, progress=progress)
    click.echo(f"The run {run.name} has {run.places_wanted} simulated participants. {how_simulated(run.study)}".strip())
