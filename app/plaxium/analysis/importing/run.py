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
from plaxium.runs.run import Run, find_run
from plaxium.spreadsheet import read_table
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
    records = reading.records
    ratings = sum(len(record.ratings) - record.ratings.count(None) for record in records)
    simulated = sum(record.simulated for record in records)
    per_cell = max(Counter(record.cell for record in records).values())
    new = NewRun(name, per_cell, "simulated" if simulated == len(records) else "imported")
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
