"""`plaxium launch`."""

from typing import Any

import click

from plaxium.analysis.launch import launch as launch_run
from plaxium.cli.installation import connect
from plaxium.recruiters import RECRUITERS
from plaxium.runs.creation import NewRun
from plaxium.runs.flags import FLAGS
from plaxium.runs.settings import RunSettings
from plaxium.settings import Settings
from plaxium.study.loading import load_study


@click.command()
@click.argument("study")
@click.option("--name", required=True, help="The run's name, which is part of its link.")
@click.option("--per-cell", type=int, required=True, help="Usable participants wanted in each cell.")
@click.option("--recruiter", type=click.Choice(list(RECRUITERS), case_sensitive=False), default="link")
@click.option("--pilot", is_flag=True, help="A trial, which needs no further settings.")
@click.option("--exclude", type=click.Choice(list(FLAGS)), multiple=True, help="Exclude finishers with this flag.")
@click.option("--blind", is_flag=True, help="Hide ratings and results until the run is unblinded.")
@click.option("--stop-on", metavar="EFFECT", help="Close the run when the evidence on this effect is clear.")
@click.option("--stop-at", type=float, help="The Bayes factor, for or against, that is clear enough. [default: 10]")
@click.option("--min-per-cell", type=int, help="Do not stop with fewer than this in each cell. [default: 20]")
@click.option("--quiz-attempts", type=int, help="End the study after this many failed quizzes.")
@click.option("--hold-minutes", type=float, help="How long someone who has gone quiet keeps a place. [default: 20]")
@click.option("--bar", "bar_runs", metavar="RUN", multiple=True, help="Turn away people who took part in this run.")
def launch(study: str, name: str, per_cell: int, recruiter: str, pilot: bool, **rules: Any) -> None:
    """Open a run of STUDY, which is a shipped study's name or a study file."""
    new = NewRun(name, per_cell, "pilot" if pilot else "real", recruiter, RunSettings.declared(**rules))
    run = launch_run(connect(), load_study(study), new)
    click.echo(f"The {run.source} run {run.name} is open: {len(run.study.cells)} cells of {per_cell}. Its link:")
    click.echo(run.link(Settings.from_environment().base_url))
