"""Stores a file as a new run, whole or not at all."""

from collections import Counter
from typing import IO, NamedTuple

from plaxium.analysis.export.files import headcount
from plaxium.analysis.importing.layouts import Reader
from plaxium.analysis.models.predictions import predict_study
from plaxium.errors import Refused
from plaxium.runs import audit
from plaxium.runs.bulk import add_records
from plaxium.runs.creation import NewRun, create_run
from plaxium.runs.run import Run, RunSource, find_run
from plaxium.spreadsheet import Table, plain_name, read_table
from plaxium.store.database import Database
from plaxium.study.loading import LoadedStudy


class Imported(NamedTuple):
    run: Run
    notes: list[str]


def import_run(db: Database, file: IO[bytes], loaded: LoadedStudy, name: str, scale: str | None = None) -> Imported:
    table = read_table(file)
    if not table.rows:
        raise Refused("The file has a header, but no participants.")
    reading = Reader(loaded.study, table, scale).read()
    _require_study(table, loaded.study.name)
    records = reading.records
    ratings = sum(len(record.ratings) - record.ratings.count(None) for record in records)
    simulated = sum(record.simulated for record in records)
    per_cell = max(Counter(record.cell for record in records).values())
    new = NewRun(name, per_cell, _source(table), starts_closed=True)
    prediction = predict_study(loaded.study)
    what = f"{len(records):,} participants and {ratings:,} ratings" + (f", shifted from {scale}" if scale else "")
    with db.write() as connection:
        add_records(connection, create_run(connection, new, loaded, prediction), records)
        audit.record(connection, "import", name.lower(), what)

    run = find_run(db, name)
    notes = [f"The run {run.name} has {what}."]
    if others := headcount(db, run).others:
        notes.append(f"The results leave out {others}.")
    if simulated:
        notes.append(f"Simulated participants: {simulated:,}.")
    return Imported(run, notes + reading.notes)


def _require_study(table: Table, name: str) -> None:
    """Two studies can have the same columns. Only in our own exports is `study` sure to hold a study's name."""
    others = {found for found in _values(table, "study") if plain_name(found) not in ("", plain_name(name))}
    if others and _values(table, "run") and _values(table, "source"):
        raise Refused(
            f"This file was exported from the study {', '.join(sorted(others))}, and not from {name}. "
            "Choose that study or, if you are sure, delete the file's `study` column."
        )


def _source(table: Table) -> RunSource:
    sources = set(map(plain_name, _values(table, "source")))
    people = sources - {"simulated"}
    if "pilot" in people and len(people) > 1:
        raise Refused("The `source` column shows pilot participants among others. Import them as separate runs.")
    return "pilot" if "pilot" in people else "imported" if people or not sources else "simulated"


def _values(table: Table, heading: str) -> set[str]:
    column = table.column(heading)
    return set() if column is None else {row.cell(column) for row in table.rows}
