"""`plaxium reproduce`."""

from pathlib import Path

import click

from plaxium.analysis.fitting.reproduction import reproduce_paper
from plaxium.analysis.models.errors import refusing_model_errors
from plaxium.analysis.paper import published
from plaxium.cli.robustness import draws_option
from plaxium.cli.terminal import echo_json, echo_table, json_option, progress_bar, seed_option
from plaxium.errors import Refused


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="reproduction.html",
    show_default=True,
    help="Where to save the report.",
)
@draws_option
@seed_option
@json_option
@refusing_model_errors()
def reproduce(output: Path, draws: int, seed: int, as_json: bool) -> None:
    """Recompute the paper's model curves, scatter and robustness table, as one HTML file that works offline."""
    if not output.parent.is_dir():
        raise Refused(f"There is no folder {output.parent} to save the report in.")
    with progress_bar("Recomputing the paper's results") as progress:
        reproduction = reproduce_paper(draws, seed, progress)
    try:
        output.write_text(reproduction.report(), encoding="utf-8")
    except OSError as error:
        raise Refused(f"The report cannot be saved as {output}: {error.strerror}.") from error
    summary = reproduction.summary()
    if as_json:
        echo_json({"report": str(output), **summary})
        return
    rows = [
        (name, summary["paper_r"].get(name), match["r"], summary["fitted_scores"][name]["r"])
        for name, match in summary["scores"].items()
    ]
    echo_table(["r", "paper", "published parameters", "fitted parameters"], rows)
    click.echo(f"\n{published.E3_NOTE}\nSaved the report as {output}")
