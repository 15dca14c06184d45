"""Takes a person's identifiers out of text in which somebody typed them."""

import re
from collections.abc import Container, Iterable
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, select, update

from plaxium.runs.codes import is_completion_code
from plaxium.runs.run import Run
from plaxium.store.tables import answers, audit_log, participants, payments

# A shorter ID, such as 12, cannot be told from an ordinary number or word.
SHORTEST_SOUGHT = 4
_ORDINARY = re.compile(r"\d{4}|[^\d@_]{,15}")
# From this length, an ID is found even where it runs on from a word: "myidis5f3a…".
DISTINCTIVE = 8
BLANK = "[ID removed]"


class Mentions:
    def __init__(self, identifiers: Iterable[str | None]) -> None:
        sought = sorted({name for name in identifiers if name and len(name) >= SHORTEST_SOUGHT}, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_for, sought)) or "(?!)", re.IGNORECASE)

    def removed_from(self, value: Any, kept_keys: Container[str] = ()) -> Any:
        """`value` is text, or JSON that holds text."""
        if isinstance(value, dict):
            return {key: part if key in kept_keys else self.removed_from(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.removed_from(part) for part in value]
        return self._pattern.sub(BLANK, value) if isinstance(value, str) else value

    def remove_from_run(self, connection: Connection, run: Run) -> None:
        in_run = participants.c.run_id == run.id
        surveys = answers.c.participant_id.in_(select(participants.c.id).where(in_run)) & (answers.c.kind == "survey")
        picked = [name for name, question in run.study.survey_questions.items() if question.answer == "choice"]
        self._rewrite(connection, answers.c.value, surveys, picked)
        self._rewrite(connection, participants.c.excluded, in_run)
        self._rewrite(connection, payments.c.details, payments.c.run_id == run.id)
        self._rewrite(connection, audit_log.c.detail, audit_log.c.run == run.name)

    def _rewrite(
        self, connection: Connection, column: Column[Any], where: ColumnElement[bool], kept_keys: Container[str] = ()
    ) -> None:
        keys = list(column.table.primary_key)
        for text, *key in connection.execute(select(column, *keys).where(where, column.is_not(None))).all():
            if (cleaned := self.removed_from(text, kept_keys)) != text:
                the_row = (part == value for part, value in zip(keys, key, strict=True))
                connection.execute(update(column.table).where(*the_row).values({column: cleaned}))


def could_be_ordinary_text(identifier: str) -> bool:
    """Such as a year or a word, which other people may have typed with nobody in mind."""
    return _ORDINARY.fullmatch(identifier) is not None and not is_completion_code(identifier)


def _pattern_for(identifier: str) -> str:
    if len(identifier) < DISTINCTIVE:
        return rf"(?<![a-z0-9]){re.escape(identifier)}(?![a-z0-9])"
    # Another digit makes it another ID: participant_1 is not in participant_12.
    return "(?<![0-9])" * identifier[0].isdigit() + re.escape(identifier) + "(?![0-9])" * identifier[-1].isdigit()
