"""Errors in a study file, in a psychologist's terms: the file, the place, what is wrong and the likely fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from plaxium.errors import Refused

TableT = TypeVar("TableT", bound=BaseModel)

MOST_PROBLEMS_SHOWN = 12
_TABLE = "should be a table of keys, such as { key = value }"
_PLAIN_WORDS = {
    "missing": "is missing",
    "dict_type": _TABLE,
    "model_type": _TABLE,
    "tuple_type": "should be a list in square brackets",
    "string_type": "should be text in quotes",
    "bool_parsing": "should be true or false",
    "multiple_of": "should be a whole number, or halfway between two",
}


class StudyError(Refused):
    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        hidden = len(self.problems) - MOST_PROBLEMS_SHOWN
        super().__init__("\n".join(self.problems[:MOST_PROBLEMS_SHOWN] + [f"…and {hidden} more."] * (hidden > 0)))


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question, or else the choices."""
    known = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), known, n=1):
        return f"did you mean `{known[nearest[0]]}`?"
    listed = ", ".join(list(known.values())[:25])
    return f"the choices are {listed}." if known else "none is defined."


def validated(table: type[TableT], data: Any, place: str, other_keys: Iterable[str] = ()) -> TableT:
    """`other_keys` are valid here but were taken out of `data` earlier; they may be what a misspelling meant."""
    try:
        return table.model_validate(data)
    except ValidationError as error:
        # A list is also reported as too short when its only entry is faulty, which would mislead.
        details = [detail for detail in error.errors() if detail["type"] != "too_short" or not detail["input"]]
        problems = (f"{place}: {_explain(table, detail, other_keys)}" for detail in details or error.errors())
        raise StudyError(problems) from None


def _explain(table: type[BaseModel], detail: ErrorDetails, other_keys: Iterable[str]) -> str:
    location = [part for part in detail["loc"] if part != "[key]"]
    path = ".".join(str(part + 1) if isinstance(part, int) else part for part in location)
    if detail["type"] == "extra_forbidden":
        keys = [*_table_at(table, location[:-1]).model_fields, *(other_keys if len(location) == 1 else ())]
        return f"`{path}` is not a key here: {suggest(str(location[-1]), keys)}"
    if detail["type"] == "string_pattern_mismatch":
        wanted = "a code such as en or pt-BR" if path == "language" else "letters, digits and _ only, with no spaces"
        return f"`{path}` should be {wanted}, not {detail['input']!r}."
    if detail["type"] in _PLAIN_WORDS:
        return f"{f'`{path}`' if path else 'this'} {_PLAIN_WORDS[detail['type']]}."
    message = (
        detail["msg"].split(", unable")[0].replace(" after validation", "").replace("valid integer", "whole number")
    )
    return f"`{path}` {message.partition(' ')[2]} (it is {str(detail['input'])[:60]!r})."


def _table_at(table: type[BaseModel], location: list[int | str]) -> type[BaseModel]:
    """The table that a path of keys leads to. Each field that holds tables holds one kind."""
    parts = iter(location)
    for key in parts:
        held: Any = table.model_fields[str(key)].annotation
        if get_args(held):  # a list or a table of tables: the next part is a position or a name
            next(parts)
            held = next(kind for kind in get_args(held) if isinstance(kind, type) and issubclass(kind, BaseModel))
        table = held
    return table
