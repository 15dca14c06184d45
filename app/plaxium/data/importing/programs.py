"""What Qualtrics, Gorilla, jsPsych and Prolific write, turned into a plain long or wide table."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import get_args

from plaxium.data.importing.headings import Choices, Headings, aliases_of, first_few
from plaxium.data.importing.ratings import is_missing
from plaxium.data.importing.trials import WideNames, response_columns, table_columns
from plaxium.errors import Refused
from plaxium.runs.run import RunSource
from plaxium.spreadsheet import Row, Table, as_text, plain_name
from plaxium.study.schema import Study

# Other headings for our columns, best first. A program's own label goes before a recruiter's ID.
_OTHER_HEADINGS = {
    "participant": (
        *("Participant Private ID", "ResponseId", "Response ID", "subject", "subject_id", "run_id"),
        *("Participant id", "Participant Public ID", "PROLIFIC_PID"),
    ),
    "status": ("Participant Status",),
    "excluded": ("exclude",),
}
_ITEM_HEADINGS = ("item", "Spreadsheet: item", "Question Key", "Object Name", "Question", "stimulus")
_STANDING_HEADINGS = ("status", "finished", "usable", "excluded", "flags", "source")
_RESPONSE_HEADINGS = ("rating", "response", "responses", "button_pressed")
_RESPONSE = "the response"  # No question has this name.
_QUALTRICS_CAPTIONS = {"responseid": "response id", "status": "response type", "startdate": "start date"}
_QUALTRICS_STATUS = {
    **{"0": "ip address", "1": "survey preview", "2": "survey test", "4": "imported", "8": "spam"},
    **{"9": "survey preview spam", "12": "imported spam", "16": "offline", "17": "offline survey preview"},
}


@dataclass
class ProgramExport:
    table: Table
    placed: dict[str, int] = field(default_factory=dict)  # columns, by our names for them
    replaced: list[int] = field(default_factory=list)  # columns that were read into others
    notes: list[str] = field(default_factory=list)


def is_own_export(table: Table) -> bool:
    run, source, study, usable = map(table.column, ("run", "source", "study", "usable"))
    if run is None or source is None or (study is None and usable is None):
        return False
    return any(plain_name(row.text(source)) in get_args(RunSource) for row in table.rows)


def qualtrics_status(table: Table) -> dict[str, str]:
    """What the numbers in `Status` mean, if Qualtrics wrote the file."""
    marks = ("ResponseId", "StartDate", "RecordedDate", "DistributionChannel")
    captioned = any(_is_import_ids(row) or "Response Type" in row.texts for row in table.title)
    return _QUALTRICS_STATUS if captioned or any(table.column(mark) is not None for mark in marks) else {}


def telling_headings(study: Study) -> list[str]:
    """Headings that tell a sheet of data from one of notes."""
    names = [*study.factors, *_items(study), *table_columns(study).values(), "item", "trial_type", "Event Index"]
    names += study.survey_questions if not study.trial_numbers else ()
    return [spelling for name in names for spelling in (name, *aliases_of(study, name))]


def _items(study: Study) -> list[str]:
    return [key.item for key in study.trial_numbers]


def read_export(study: Study, table: Table, wide: WideNames) -> ProgramExport:
    if is_own_export(table):
        return ProgramExport(table)
    export = ProgramExport(_data_rows(table))
    _drop_previews(export)
    headings = Headings(study, export.table)
    for name, others in _OTHER_HEADINGS.items():
        if not headings.has(name) and (found := headings.all_of(*others)):
            export.placed[name] = found[0]
    _place_gorillas_factors(export, headings)
    is_wide = _place_captioned_ratings(export, headings, wide)
    is_wide = is_wide or wide.are_in(headings, beside=headings.all_of(*response_columns(study)))
    main, responses = _main_questions(study), _response_columns(headings)
    if not is_wide and (responses or headings.all_of(*main)):
        if headings.all_of("trial_type", "trial_index", "Event Index", "Participant Private ID"):
            _Log(export, headings).keep_trials()
        elif responses:
            export.placed |= {name: responses[0] for name in main if not headings.has(name)}
    elif not is_wide and headings.has("Submission id"):
        raise Refused(
            "This is Prolific's demographic export, which holds no ratings. Import the file from the program that ran "
            "the study. To approve people from this one, use a run's Recruitment tab."
        )
    return export


def _main_questions(study: Study) -> list[str]:
    """Those that a column such as `response` can stand for: each is its trials' first, and takes one cell."""
    asked = [block.asks(study) for block in study.distinct_blocks if block.trials(study)]
    later = {question.name for _, *others in asked for question in others}
    return list(dict.fromkeys(q.name for q, *_ in asked if list(q.columns) == [q.name] and q.name not in later))


def _response_columns(headings: Headings) -> list[int]:
    """Those that other programs head in their own way, and that the study does not need for something else."""
    study = headings.study
    own = headings.all_of(*response_columns(study), *study.survey_questions)
    return [column for column in headings.all_of(*_RESPONSE_HEADINGS) if column not in own]


def _is_import_ids(row: Row) -> bool:
    return any(cell.startswith('{"ImportId"') for cell in row.texts)


def _data_rows(table: Table) -> Table:
    """Without Qualtrics' further headers, Gorilla's last line, and the header again where files were joined."""
    header, rows = table.header, table.rows
    captions = next((at + 1 for at, row in enumerate(rows[:2]) if _is_import_ids(row)), 0)
    pairs = list(zip(header.texts, rows[0].texts, strict=False)) if rows else []
    if ("V1", "ResponseID") in pairs:  # Qualtrics' legacy format names its own columns in the second row.
        header = Row(header.line, tuple(below if re.fullmatch(r"V\d+", name) else name for name, below in pairs))
        captions = captions or 1
    elif any(_QUALTRICS_CAPTIONS.get(plain_name(name)) == plain_name(below) for name, below in pairs):
        captions = captions or 1
    extra = {header.texts, *(row.texts for row in rows[:captions])}
    kept = [row for row in rows if row.texts not in extra and "".join(row.texts).upper() != "END OF FILE"]
    return replace(table, header=header, rows=kept, title=(*table.title, *rows[:captions]))


def _drop_previews(export: ProgramExport) -> None:
    table, codes = export.table, qualtrics_status(export.table)
    columns = [at for name in ("Status", "DistributionChannel") if (at := table.column(name)) is not None]

    def is_preview(row: Row) -> bool:
        words = (plain_name(row.text(at)) for at in columns)
        return any(re.fullmatch(r"(offline )?(survey )?(preview|test)( spam)?", codes.get(w, w)) for w in words)

    if lines := [str(row.line) for row in table.rows if is_preview(row)]:
        export.table = replace(table, rows=[row for row in table.rows if not is_preview(row)])
        export.notes.append(f"Left out previews and tests, on these lines: {first_few(lines)}.")


def _place_gorillas_factors(export: ProgramExport, headings: Headings) -> None:
    """Gorilla puts a condition under the key of the node that chose it, such as randomiser-ab12."""
    study, table = headings.study, headings.table
    nodes = [at for at, name in enumerate(table.header.texts) if re.match(r"(?i)randomiser|counterbalance", name)]
    for factor, levels in (dict(study.factors) | dict(study.within_factors)).items():
        found = headings.all_of(f"Spreadsheet: {factor}", f"Store: {factor}", f"Manipulation: {factor}")
        found += [at for at in nodes if any(map(Choices(study, table, at, levels).find, table.rows))]
        if len(found) == 1 and not headings.has(factor):
            export.placed[factor] = found[0]


def _place_captioned_ratings(export: ProgramExport, headings: Headings, wide: WideNames) -> bool:
    """Qualtrics heads a row of a matrix Q4_1, and captions it "The question - the row's text"."""
    study, table = headings.study, headings.table
    captions = next((row.texts for row in table.title if row.line > table.header.line), ())
    if not captions:
        return False
    keys = list(study.trial_numbers)
    places = [(p, keys[p.trial].item) for p, is_main in wide.places.items() if is_main and not p.repeat]
    times = Counter(item for _, item in places)
    items = Choices(
        study, table, 0, [item for place, item in places if not keys[place.trial].within and times[item] == 1]
    )
    named = [items.named(caption.rpartition(" - ")[2].strip("?:")) for caption in captions]
    absent = [
        (place, item) for place, item in places if named.count(item) == 1 and not wide.columns_for(place, headings)
    ]
    found = {wide.name(place): named.index(item) for place, item in absent}
    if found:
        export.placed |= found
        pairs = [f"{table.header.text(at)} as {name}" for name, at in found.items()]
        export.notes.append(f"Going by the question text, read {first_few(pairs, 40)}.")
    return bool(found)


def _first(rows: list[Row], columns: list[int]) -> str:
    """The first of these cells that holds a value."""
    return next((row.text(at) for at in columns for row in rows if not is_missing(row.text(at))), "")


class _Log:
    """jsPsych and Gorilla write a row for everything that happens, of which a few are trials."""

    def __init__(self, export: ProgramExport, headings: Headings) -> None:
        self._export, self._study = export, headings.study
        self._table = table = export.table
        self._headings = headings = Headings(self._study, table, export.placed)
        self._main = _main_questions(self._study)
        self._responses = headings.all_of(*self._main)[: len(self._main)]
        self._responses += [] if self._main and all(map(headings.has, self._main)) else _response_columns(headings)
        items = _items(self._study)
        self._items = Choices(self._study, table, 0, items)
        named = [Choices(self._study, table, at, items) for at in headings.all_of(*_ITEM_HEADINGS)]
        best = max(named, key=lambda choices: sum(bool(choices.find(row)) for row in table.rows), default=None)
        # Without names, a trial is known by the cells of its table, as jsPsych's timeline variables leave them.
        cells = headings.all_of(*table_columns(self._study).values())
        self._cells = [] if best and best.fits_any and best.column not in cells else cells
        self._item = [best.column] if best and not self._cells else []
        self._has_blanks = any(block.has_deadline for block in self._study.distinct_blocks)
        self._kinds = [table.column(name) for name in ("Zone Type", "Response Type", "Key")]

    def keep_trials(self) -> None:
        """Leaves a row for each trial. What is known of the person is added to it, whichever row said so."""
        study, headings, width = self._study, self._headings, len(self._table.header.texts)
        people = self._by_person()
        answers = {
            label: [(row, *one) for row in trials for one in self._answers(row)] for label, trials in people.items()
        }
        asked = {plain_name(name): name for given in answers.values() for _, name, _ in given if name}
        survey = [name for question in study.survey_questions.values() for name in question.columns]
        facts = {
            name: headings.all_of(name)[:1]
            for name in (*study.factors, *study.cells[0].orders, *survey, *_STANDING_HEADINGS)
            if headings.has(name) or (plain_name(name) in asked and name not in _STANDING_HEADINGS)
        }
        others = [name[:30] for name in asked.values() if not self._items.named(name)]
        if len(others) == len(asked) and study.trial_numbers and not self._cells:
            raise Refused(
                f"No trial names an item of {study.name}, such as {self._items.names[0]}. Give the rating trials a "
                "column `item`, or add their names to the study's [aliases]. "
                f"The names in the file: {first_few(others) or 'none'}."
            )
        rows = []
        for label, trials in people.items():
            said = {plain_name(name): response for _, name, response in answers[label]}
            known = {name: _first(trials, at) or said.get(plain_name(name), "") for name, at in facts.items()}
            rated = [answer for answer in answers[label] if self._is_trial(*answer[:2])]
            for row, item, rating in rated or [(trials[0], "", "")]:
                about = (_first([row], columns) or known[name] for name, columns in facts.items())
                own = (label, *[item] * (not self._cells), rating)
                rows.append(Row(row.line, (*map(row.text, range(width)), *own, *about)))
        added = {"participant": headings.all_of("participant")[:1], **({} if self._cells else {"item": self._item})}
        added[_RESPONSE] = self._responses[:1]
        self._replace_table(rows, added | facts)
        if ignored := [name for name in others if plain_name(name) not in map(plain_name, facts)]:
            self._export.notes.append(f"Ignored responses to: {first_few(ignored, 10)}.")

    def _is_trial(self, row: Row, name: str) -> bool:
        return bool(not name and _first([row], self._cells) if self._cells else self._items.named(name))

    def _replace_table(self, rows: list[Row], added: dict[str, list[int]]) -> None:
        """Each added column takes over the heading of the one that it was made from, so that messages name that."""
        header, export = self._table.header, self._export
        if times := self._headings.all_of("rt_ms", "rt", "Reaction Time"):
            export.placed["rt_ms"] = times[0]
        export.placed |= {name: at for at, name in enumerate(added, len(header.texts))}
        export.placed |= dict.fromkeys(self._main, export.placed.pop(_RESPONSE))
        names = [header.text(columns[0]) if columns else name for name, columns in added.items()]
        export.table = replace(self._table, header=Row(header.line, (*header.texts, *names)), rows=rows)
        export.replaced = [column for columns in added.values() for column in columns]

    def _by_person(self) -> dict[str, list[Row]]:
        rows, people = self._table.rows, dict[str, list[Row]]()
        if (label := self._headings.optional("participant")) is not None:
            for row in rows:
                people.setdefault(row.text(label), []).append(row)
            return people
        if (index := self._table.column("trial_index")) is None:
            raise self._headings.missing(["participant"])
        # jsPsych names nobody unless it is told to, but counts each person's trials from 0.
        counts = [self._table.number(row, index) for row in rows]
        for row, (before, count) in zip(rows, pairwise([float("inf"), *counts]), strict=True):
            if count <= before:
                trials = people[f"line-{row.line}"] = []
            trials.append(row)
        return people

    def _answers(self, row: Row) -> Iterator[tuple[str, str]]:
        """The name of each thing that was asked, and the response."""
        zone, kind, key = ("" if at is None else row.text(at).lower() for at in self._kinds)
        if (zone and not zone.startswith("response")) or kind not in ("", "response") or key == "quantised":
            return
        item, response = _first([row], self._item), _first([row], self._responses)
        if response.startswith("{"):  # jsPsych's surveys give one object for all the questions on a page.
            with suppress(ValueError, RecursionError):
                page = json.loads(response)
                only = item if len(page) == 1 and self._items.named(item) else ""
                yield from ((only or name, as_text(given)) for name, given in page.items())
                return
        if response or (self._has_blanks and self._is_trial(row, item)):
            yield item, response
