"""`plaxium plan`."""

import click

from plaxium.analysis.planning import wording
from plaxium.analysis.planning.plan import Plan
from plaxium.cli.installation import connect
from plaxium.cli.terminal import echo_json, echo_table, json_option, progress_bar, seed_option
from plaxium.drafts.choices import find_study


@click.command()
@click.argument("study")
@click.option("--effect", metavar="TERM", required=True, help="Such as frame or frame:item.")
@click.option("--bayes-factor", type=float, default=Plan.bayes_factor, show_default=True, help="The one to reach.")
@click.option("--power", default=Plan.power, show_default=True, help="The share of studies that should reach it.")
@click.option("--studies", default=Plan.studies, show_default=True, help="The most to simulate at each n.")
@seed_option
@json_option
def plan(study: str, effect: str, bayes_factor: float, power: float, studies: int, seed: int, as_json: bool) -> None:
    """Estimate how many participants a cell STUDY needs for an effect, by simulating it many times.

    \b
    plaxium plan sodor-e4 --effect frame:base_rate:item
    """
    loaded = find_study(connect(), study)
    work = Plan(loaded.study, effect, bayes_factor, power, studies, seed)
    with progress_bar("Simulating studies") as progress:
        result = work(progress)
    if as_json:
        echo_json(result)
        return
    for heading, estimate in wording.estimates(result).items():
        click.secho(heading, bold=True)
        echo_table(wording.COLUMNS, wording.rows(estimate))
        click.echo(f"\n{wording.effect_in_words(estimate)}\n{wording.answer(estimate)}\n")
    click.echo(f"{wording.caution(result)}\n{wording.METHOD}")
