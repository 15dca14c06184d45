"""Reads what a row says about a participant, apart from ratings."""

from typing import Any, cast, get_args

from plaxium.analysis.export.cells import from_cell
from plaxium.analysis.importing.headings import Choices, Headings
from plaxium.analysis.importing.ratings import is_missing
from plaxium.errors import Refused
from plaxium.runs.bulk import Record
from plaxium.runs.visit import ParticipantStatus
from plaxium.spreadsheet import Row, is_number, plain_name
from plaxium.study.blocks import SurveyQuestion

MAX_PARTICIPANTS = 100_000
MAX_LABEL_LENGTH = 200
_NO = frozenset({"0", "false", "no", "none", "n", "f"})


class PersonReader:
    def __init__(self, headings: Headings) -> None:
        self._study, self._table = study, table = headings.study, headings.table
        self._count = 0
        self._label = headings.optional("participant")
        self._factors = [headings.choices(factor, levels) for factor, levels in study.factors.items()]
        self._cells = {
            tuple(cell.levels[factor] for factor in study.factors): number for number, cell in enumerate(study.cells)
        }
        self._status = headings.choices("status", get_args(ParticipantStatus)) if headings.has("status") else None
        self._standing = {name: headings.optional(name) for name in ("source", "usable", "excluded", "flags")}
        self._survey = [
            (question, Choices(study, table, column, question.options))
            for name, question in study.survey_questions.items()
            if (column := headings.optional(name)) is not None
        ]
        # What must be the same in all of a participant's rows.
        self.columns = [choices.column for choices in (*self._factors, self._status) if choices]
        self.columns += [column for column in self._standing.values() if column is not None]

    def _label_in(self, row: Row) -> str:
        """Empty where the row has none."""
        if self._label is None:
            return ""
        label = from_cell(row.cell(self._label))
        if len(label) > MAX_LABEL_LENGTH or not label.isprintable():
            fault = f"a label is one line of at most {MAX_LABEL_LENGTH} characters"
            raise Refused(f"{self._table.place(row, self._label)}: {fault}.")
        return label

    def read(self, row: Row) -> Record:
        """Call once for each participant."""
        self._count += 1
        if self._count > MAX_PARTICIPANTS:
            raise Refused(f"The file has more than {MAX_PARTICIPANTS:,} participants. Split it into several runs.")
        said = {name: "" if column is None else row.cell(column) for name, column in self._standing.items()}
        status = cast(ParticipantStatus, self._status.read(row) if self._status else "finished")
        excluded = None if is_missing(reason := from_cell(said["excluded"])) or plain_name(reason) in _NO else reason
        if plain_name(said["usable"]) in _NO and status == "finished":
            excluded = reason or "Marked as not usable in the imported file"
        survey = {question.name: _survey_answer(question, choices, row) for question, choices in self._survey}
        return Record(
            label=self._label_in(row),
            cell=self._cells[tuple(factor.read(row) for factor in self._factors)],
            ratings=[None] * len(self._study.probes),
            survey={name: given for name, given in survey.items() if given is not None},
            status=status,
            simulated=plain_name(said["source"]) == "simulated",
            flags=said["flags"].lower(),
            excluded=excluded,
        )


def _survey_answer(question: SurveyQuestion, choices: Choices, row: Row) -> Any:
    """Kept as it was typed where it does not fit the question: no result rests on it."""
    text = row.cell(choices.column)
    if question.answer == "number" and is_missing(text):
        return None
    if question.answer == "number" and is_number(text):
        number = choices.table.number(row, choices.column)
        return int(number) if number.is_integer() else number
    return choices.find(row) or from_cell(text) or None
