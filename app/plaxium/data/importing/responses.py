"""Reads the cells of a row as the answers to questions of any kind, in a survey or in a trial."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plaxium.data.importing.headings import Choices, Headings, first_few
from plaxium.data.importing.programs import is_own_export
from plaxium.data.importing.ratings import RatingReader, is_blank, is_missing
from plaxium.data.trials import typed_questions
from plaxium.errors import Refused
from plaxium.runs.bulk import NewParticipant
from plaxium.spreadsheet import Row, from_cell, is_number, plain_name
from plaxium.study.blocks import Block
from plaxium.study.responses import Question

# Narrower than for a rating, since "none" or "n/a" may be what someone typed.
_GAPS = frozenset({"NA", "NaN", "null", "#NULL!", "-99", "CONSENT_REVOKED", "DATA_EXPIRED"})


class Responses:
    """What the readers of one file's questions share."""

    def __init__(self, headings: Headings, scale: str | None) -> None:
        self.headings, self.study, self.table = headings, headings.study, headings.table
        self.is_own = is_own_export(self.table)
        self.ratings = RatingReader(self.study, self.table, scale)
        self.typed = typed_questions(self.study)
        self._readers: dict[object, QuestionReader] = {}

    def reader(self, question: Question, columns: Mapping[str, int], in_survey: bool = False) -> "QuestionReader":
        """`columns` has those of its own that the file has. Trials that share a form and columns share a reader."""
        if (key := (id(question), *columns.items())) not in self._readers:
            self._readers[key] = QuestionReader(self, question, columns, in_survey)
        return self._readers[key]

    def detail_columns(self, question: Question) -> dict[str, int]:
        """Another program's column of the same name would mean something else."""
        found = {name: self.headings.optional(name) for name in question.detail_columns if self.is_own}
        return {name: column for name, column in found.items() if column is not None}


def details_in(row: Row, columns: Mapping[str, int]) -> dict[str, Any]:
    cells = ((name, from_cell(text)) for name, column in columns.items() if (text := row.text(column)))
    return {name: int(text) if text.isdecimal() and len(text) < 16 else text for name, text in cells}


class QuestionReader:
    def __init__(self, file: Responses, question: Question, columns: Mapping[str, int], in_survey: bool) -> None:
        self._file, self.question, self.columns = file, question, columns
        self._values: dict[tuple[str, ...], Any] = {}
        study, possible = file.study, question.possible_values(()) or []
        self._is_numeric = bool(possible) and all(isinstance(value, int | float) for value in possible)
        self._options = Choices(study, file.table, 0, [value for value in possible if isinstance(value, str)])
        self._scales = {name: question.scales[name] for name in columns if question.is_rating}
        for name, scale in self._scales.items():
            file.ratings.expect(columns[name], scale)
        is_scored = any(question.name in (*score.of, *score.reverse) for score in study.scores.values())
        is_loose = in_survey and not (is_scored or question.right or question.is_rating)
        # No result rests on the one, and the other's options came from an earlier answer.
        self._keeps_misfits = list(question.columns) == [question.name] and (
            is_loose or bool(question.quotes.keys() - {"text", "right"} and self._options.names)
        )

    def read(self, row: Row) -> Any:
        """None for a blank."""
        if (texts := tuple(map(row.text, self.columns.values()))) not in self._values:
            self._values[texts] = self._value(row)
        return self._values[texts]

    def _value(self, row: Row) -> Any:
        question, name = self.question, self.question.name
        cells = dict.fromkeys(question.columns, "") | {at: self._cell(row, at) for at in self.columns}
        if not any(cells.values()):
            return None
        with suppress(ValueError):
            return question.from_cells(cells)
        if name in self._scales or (self._keeps_misfits and not self._marks_a_gap(cells[name])):
            is_a_number = self._is_numeric and is_number(cells[name])
            return (int(n) if (n := float(cells[name])).is_integer() else n) if is_a_number else cells[name]
        cells = {at: "" if is_blank(text) else text for at, text in cells.items()}
        try:
            return question.from_cells(cells) if any(cells.values()) else None
        except ValueError as wanted:
            raise self._refusal(row, str(wanted)) from None

    def _marks_a_gap(self, text: str) -> bool:
        if self._file.is_own:
            return self._is_numeric and is_missing(text)
        return text in _GAPS or (self._is_numeric and is_blank(text))

    def _cell(self, row: Row, name: str) -> str:
        """As Plaxium would have written it."""
        text = row.text(column := self.columns[name])
        if self.question.is_typed:
            return "" if self._marks_a_gap(text) else from_cell(text)
        if scale := self._scales.get(name):
            labelled = [at for at, label in enumerate(scale.labels) if text and plain_name(label) == plain_name(text)]
            if len(labelled) == 1 and not is_number(text):
                return repr(scale.points[labelled[0]])
            rating = None if is_missing(text) else self._file.ratings.read(row, column, scale)
            return "" if rating is None else repr(rating)
        if self._is_numeric and is_number(text):
            return repr(self._file.table.number(row, column))
        return self._options.named(text) or from_cell(text)

    def _refusal(self, row: Row, wanted: str) -> Refused:
        table, texts = self._file.table, [row.text(column)[:40] for column in self.columns.values()]
        place = table.locate(row, next(iter(self.columns.values()))) + " and those beside it" * (len(texts) > 1)
        is_coded = self._options.names and is_number(texts[0])
        advice = " Export words in place of number codes, or add the codes to the study's [aliases]." * bool(is_coded)
        found = first_few(list(map(repr, texts)), 10)
        return Refused(f"{place}: the question {self.question.name} takes {wanted:.300}, not {found}.{advice}")


class Given(NamedTuple):
    responses: dict[str, Any]
    is_answered: bool
    is_enough: bool  # its page would have let them go on


@dataclass
class Screen:
    """Where a row holds one screen of a trial."""

    block: Block
    questions: Sequence[QuestionReader]
    rt_ms: int | None = None
    details: Mapping[str, int] = field(default_factory=dict)
    marks: Sequence[int] = ()  # columns that are filled in once the screen was sent, even with no answer

    def __post_init__(self) -> None:
        self._columns = [column for reader in self.questions for column in reader.columns.values()]
        self._given: dict[tuple[str, ...], Given] = {}

    def read(self, row: Row) -> Given:
        """A blank that the page would have refused is a gap in the file. It is left out, not counted as wrong."""
        if (given := self._given.get(texts := tuple(map(row.text, self._columns)))) is None:
            values = [(reader.question, reader.read(row)) for reader in self.questions]
            needed = {q.name for q, _ in values if q.required and not self.block.has_deadline}
            given = self._given[texts] = Given(
                {q.name: value for q, value in values if value is not None or q.name not in needed},
                any(value is not None for _, value in values),
                all(q.unanswered(value) is None for q, value in values if q.name in needed),
            )
        return given


class SurveyReader:
    def __init__(self, file: Responses) -> None:
        self._file, self._by_cell = file, dict[int, list[tuple[QuestionReader, dict[str, int]]]]()
        forms = [form for versions in file.study.question_versions.values() for form, _ in versions]
        found = {name: file.headings.optional(name) for form in forms for name in form.columns}
        self.columns = {name: column for name, column in found.items() if column is not None}

    def read(self, record: NewParticipant, rows: Sequence[Row]) -> None:
        """A long file may hold an answer on only one of a person's rows."""
        for reader, detail_columns in self._readers(record.cell):
            for row in rows:
                if (value := reader.read(row)) is not None:
                    record.survey[reader.question.name] = value
                    break
            if detail_columns and (details := details_in(rows[0], detail_columns)):
                record.survey.setdefault(reader.question.name, None)
                record.survey_details = (record.survey_details or {}) | details

    def _readers(self, cell: int) -> list[tuple[QuestionReader, dict[str, int]]]:
        """An answer to a question that only other cells are asked is kept too."""
        if cell not in self._by_cell:
            file = self._file
            self._by_cell[cell] = [
                (file.reader(question, columns, in_survey=True), file.detail_columns(question))
                for question in (file.study.survey_questions | file.study.cells[cell].survey_questions).values()
                if (columns := {name: self.columns[name] for name in question.columns if name in self.columns})
            ]
        return self._by_cell[cell]
