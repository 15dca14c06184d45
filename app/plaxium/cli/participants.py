"""Commands that act on one participant."""

import click

from plaxium.cli.installation import connect
from plaxium.cli.terminal import yes_option
from plaxium.errors import Refused
from plaxium.runs import erasure, exclusion
from plaxium.runs.lookup import Found, find_participant
from plaxium.runs.run import find_run
from plaxium.runs.same_person import find_person


@click.command()
@click.argument("run")
@click.argument("participant")
@click.option("--reason", required=True, help="Why. It goes into the exports and the audit log.")
def exclude(run: str, participant: str, reason: str) -> None:
    """Leave PARTICIPANT (a label, completion code or recruiter ID) out of the results of RUN, and free their place."""
    db = connect()
    who = find_participant(db, find_run(db, run), participant)
    exclusion.exclude(db, who, reason)
    click.echo(f"{who.label} is excluded. To undo this: plaxium include {who.run} {who.label}")


@click.command()
@click.argument("run")
@click.argument("participant")
def include(run: str, participant: str) -> None:
    """Undo the exclusion of PARTICIPANT from RUN."""
    db = connect()
    who = find_participant(db, find_run(db, run), participant)
    exclusion.include(db, who)
    click.echo(f"{who.label} is no longer excluded.")


@click.command()
@click.argument("participant")
@click.option("--run", "runs", multiple=True, help="Erase them from this run only. Give it once for each run.")
@yes_option
def erase(participant: str, runs: tuple[str, ...], yes: bool) -> None:
    """Delete everything stored about PARTICIPANT (a recruiter ID, completion code or label), in every run."""
    db = connect()
    found = find_person(db, participant, [find_run(db, name) for name in runs])
    records = found.records
    is_one_in_each_run = bool(runs) and len({record.run for record in records}) == len(records)
    if not (found.is_one_person or is_one_in_each_run):
        raise Refused(
            f"That could be different people: {_listed(records)}. Nothing was erased. "
            "Name each run that this person took part in with --run, or give their completion code or label."
        )
    if not yes:
        question = f"Erase {_listed(records)}? This cannot be undone, and Plaxium can no longer pay them."
        click.confirm(question, abort=True, err=True)
    click.echo(erasure.erase(db, records))
    if found.namesakes:
        click.echo(f"Kept, though they have the same recruiter ID: {_listed(found.namesakes)}.")


def _listed(records: list[Found]) -> str:
    return ", ".join(f"{record.label} in {record.run}" for record in records)
