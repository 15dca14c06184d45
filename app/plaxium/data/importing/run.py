"""Reads a long or a wide table as participants, and stores them as a new run, whole or not at all."""

from collections import Counter
from typing import IO, NamedTuple

from plaxium.data.export import headcount
from plaxium.data.importing.headings import Headings, first_few
from plaxium.data.importing.participants import PersonReader
from plaxium.data.importing.programs import is_own_export, read_export, telling_headings
from plaxium.data.importing.ratings import RatingReader, is_missing
from plaxium.data.progress import counted, stage, unreported
from plaxium.data.records import probe_name
from plaxium.errors import Refused
from plaxium.runs.advance import MAX_RT_MS
from plaxium.runs.bulk import NewParticipant, store_run
from plaxium.runs.launch import NewRun
from plaxium.runs.outcome import Answered
from plaxium.runs.run import Run, RunSource
from plaxium.spreadsheet import Row, Table, plain_name, read_table
from plaxium.store.database import Database
from plaxium.study.loading import LoadedStudy
from plaxium.study.predictions import predict_study
from plaxium.study.schema import Probe, Study
from plaxium_model import Progress


class Reader:
    def __init__(self, study: Study, table: Table, scale: str | None) -> None:
        export = read_export(study, table)
        self._study, self._table, self._scale, self.notes = study, export.table, scale, export.notes
        self._headings = Headings(study, export.table, export.placed)
        self._headings.use(export.replaced)
        self._rated = [{study.probes[probe] for probe in study.probes_of(cell)} for cell in study.cells]
        if not self._table.rows:
            raise Refused(" ".join(["The file has a header, but no participants.", *self.notes]))
        self.people = PersonReader(self._headings)

    def read(self, progress: Progress) -> list[NewParticipant]:
        is_long = self._headings.has("item") and self._headings.has("rating")
        records = self._long(progress) if is_long else self._wide(progress)
        if not records:
            raise Refused("Nobody in the file has a condition or a rating.")
        incomplete = [
            record
            for record in records
            if record.status == "finished" and len(record.trials) < len(self._rated[record.cell])
        ]
        for record in incomplete:
            record.status = "active"
        if incomplete:
            labels = first_few([record.label for record in incomplete])
            self.notes.append(f"Kept as unfinished, and left out of the results, for a missing rating: {labels}.")
        if ignored := self._headings.ignored:
            self.notes.append(f"Ignored columns: {first_few(ignored, 40)}.")
        return records

    def _wide(self, progress: Progress) -> list[NewParticipant]:
        table, people = self._table, self.people
        found = [self._headings.of_probe(probe) for probe in self._study.probes]
        columns = {probe: column for probe, column in enumerate(found) if column is not None}
        ratings = RatingReader(self._study, table, list(columns.values()), self._scale)
        rows, unassigned = list[Row](), list[Row]()
        for row in table.rows:
            empty = people.has_no_cell(row) and all(is_missing(row.text(at)) for at in columns.values())
            (unassigned if columns and empty else rows).append(row)
        records = [people.read(row) for row in rows]
        self.notes += _left_out(unassigned)
        needed = set().union(*(self._rated[cell] for cell in {record.cell for record in records}))
        if absent := [probe_name(p) for p, number in self._study.probes.items() if number in needed - set(columns)]:
            raise self._headings.missing(absent)
        first_line: dict[tuple[str, ...], int] = {}
        for row, record in counted(zip(rows, records, strict=True), len(rows), progress):
            if record.label and first_line.setdefault(row.texts, row.line) != row.line:
                raise Refused(f"Line {row.line} repeats line {first_line[row.texts]}, label and all. Delete one.")
            record.label = record.label or f"line-{row.line}"
            for probe, column in columns.items():
                self._put(record, probe, ratings.read(row, column, probe), row, column)
        self._check_coding(ratings)
        if repeated := _tell_apart(records):
            self.notes.append(f"Each row is one participant, so repeated labels were numbered: {first_few(repeated)}.")
        return records

    def _long(self, progress: Progress) -> list[NewParticipant]:
        study, table, headings, people = self._study, self._table, self._headings, self.people
        label_at, rating_at = headings.required("participant"), headings.required("rating")
        rt_at = headings.optional("rt_ms")
        items = headings.choices("item", [probe.item for probe in study.probes])
        within = {factor: headings.choices(factor, levels) for factor, levels in study.within_factors.items()}
        factors_of = {probe.item: [factor for factor, _ in probe.within] for probe in study.probes}
        ratings = RatingReader(study, table, [rating_at], self._scale)
        known: dict[str, tuple[Row, NewParticipant]] = {}
        unassigned: dict[str, Row] = {}
        for row in counted(table.rows, len(table.rows), progress):
            if (unrated := is_missing(row.text(rating_at))) and people.has_no_cell(row):
                unassigned.setdefault(row.text(label_at), row)
                continue
            if not (label := row.text(label_at)):
                raise Refused(f"{table.locate(row, label_at)}: the cell is empty, so the rating belongs to nobody.")
            first, record = known.get(label) or known.setdefault(label, (row, people.read(row)))
            for at in people.columns:
                if row.text(at) != first.text(at) and plain_name(row.text(at)) != plain_name(first.text(at)):
                    before = f"has {first.text(at)!r} on line {first.line}"
                    raise Refused(f"{table.locate(row, at)}: {label} {before}. Give each person a label of their own.")
            if unrated and is_missing(row.text(items.column)):
                continue
            item = items.read(row)
            probe = Probe(study.task_of[item], tuple((f, within[f].read(row)) for f in factors_of[item]), item)
            if (number := study.probes.get(probe)) is None:
                raise Refused(f"{table.locate(row, items.column)}: nobody in {study.name} rates {probe_name(probe)}.")
            if any(one.trial == number for one in record.trials):
                raise Refused(f"{table.locate(row, items.column)}: {label} has rated {probe_name(probe)} already.")
            self._put(record, number, ratings.read(row, rating_at, number), row, rating_at)
            if rt_at is not None and not is_missing(row.text(rt_at)) and not unrated:
                record.trials[-1] = record.trials[-1]._replace(rt_ms=self._rt_ms(row, rt_at))
        records = [record for _, record in known.values()]
        _tell_apart(records)
        self._check_coding(ratings)
        self.notes += _left_out([row for label, row in unassigned.items() if label not in known])
        return records

    def _check_coding(self, ratings: RatingReader) -> None:
        if not self._scale and not is_own_export(self._table):
            ratings.require_one_coding()

    def _put(self, record: NewParticipant, probe: int, rating: int | None, row: Row, column: int) -> None:
        if rating is not None and probe not in self._rated[record.cell]:
            cell, name = self._study.cells[record.cell].label, probe_name(list(self._study.probes)[probe])
            raise Refused(f"{self._table.locate(row, column)}: the cell “{cell}” does not rate {name}.")
        if rating is not None:
            record.trials.append(Answered(probe, {"rating": rating}))

    def _rt_ms(self, row: Row, column: int) -> int:
        if not 0 <= (rt_ms := self._table.number(row, column)) <= MAX_RT_MS:
            raise Refused(f"{self._table.locate(row, column)}: {rt_ms:g} is not a time in milliseconds.")
        return round(rt_ms)


def _left_out(rows: list[Row]) -> list[str]:
    lines = first_few([str(row.line) for row in rows])
    return [f"Left out, with no condition and no rating, those on these lines: {lines}."] if rows else []


def _tell_apart(records: list[NewParticipant]) -> list[str]:
    """Numbers the later ones that share a label, and returns their new labels."""
    taken, times, renamed = {record.label for record in records}, Counter[str](), []
    for record in records:
        label = record.label
        times[label] += 1
        if times[label] > 1:
            while (numbered := f"{label}_{times[label]}") in taken:
                times[label] += 1
            record.label = numbered
            renamed.append(numbered)
    return renamed


class Imported(NamedTuple):
    run: Run
    notes: list[str]


def import_run(
    db: Database,
    file: IO[bytes],
    loaded: LoadedStudy,
    name: str,
    scale: str | None = None,
    progress: Progress = unreported,
) -> Imported:
    table = read_table(file, headings=telling_headings(loaded.study))
    _require_study(table, loaded.study.name)
    reader = Reader(loaded.study, table, scale)
    records = reader.read(stage(progress, 10, 30))
    ratings = sum(len(record.trials) for record in records)
    simulated = sum(record.simulated for record in records)
    per_cell = max(Counter(record.cell for record in records).values())
    new = NewRun(name, per_cell, _source(reader.people.sources))
    prediction = predict_study(loaded.study)
    what = f"{len(records):,} participants and {ratings:,} ratings" + (f", read on the scale {scale}" if scale else "")
    run = store_run(db, new, loaded, prediction, counted(records, len(records), stage(progress, 30, 100)), what)

    notes = [f"The run {run.name} has {what}."]
    if table.sheet:
        notes.append(f"They come from the sheet {table.sheet!r}.")
    if others := headcount(db, run).others:
        notes.append(f"The results leave out {others}.")
    if simulated:
        notes.append(f"Simulated participants: {simulated:,}.")
    return Imported(run, notes + reader.notes)


def _require_study(table: Table, name: str) -> None:
    """Two studies can have the same columns. Only in our own exports is `study` sure to hold a study's name."""
    if not is_own_export(table) or (column := table.column("study")) is None:
        return
    named = {row.text(column) for row in table.rows}
    if others := {found for found in named if plain_name(found) not in ("", plain_name(name))}:
        raise Refused(
            f"This file was exported from the study {', '.join(sorted(others))}, and not from {name}. "
            "Choose that study or, if you are sure, delete the file's `study` column."
        )


def _source(sources: set[str]) -> RunSource:
    people = sources - {"simulated"}
    if "pilot" in people and len(people) > 1:
        raise Refused("The `source` column shows pilot participants among others. Import them as separate runs.")
    return "pilot" if "pilot" in people else "imported" if people else "simulated"
