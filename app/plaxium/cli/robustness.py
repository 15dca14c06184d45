"""`plaxium robustness`."""

from dataclasses import asdict

import click

from plaxium.cli.terminal import echo_json, echo_table, json_option, progress_bar, seed_option
from plaxium_model import check_robustness
from plaxium_model.robustness import MAX_DRAWS

draws_option = click.option(
    "--draws", type=click.IntRange(1, MAX_DRAWS), default=1000, show_default=True, help="Random parameter sets to try."
)


@click.command()
@draws_option
@seed_option
@json_option
def robustness(draws: int, seed: int, as_json: bool) -> None:
    """Count the random parameter sets under which each of the paper's 14 contrasts holds."""
    with progress_bar(f"Trying {draws:,} parameter sets") as progress:
        result = check_robustness(draws, seed, progress)
    if as_json:
        echo_json(asdict(result))
        return
    echo_table(
        ["#", "contrast", "holds", "ties", "fails", "close", "paper, of 1000"],
        [(i, c.claim, c.holds, c.ties, c.fails, c.close, c.published) for i, c in enumerate(result.contrasts, 1)],
    )
    click.echo("\nclose: those of holds and fails that were decided by less than the bound on the numerical error.")
    if result.refused:
        click.echo(f"{result.refused} of the {draws} sets are left out: they could not be computed accurately.")
