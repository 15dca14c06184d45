"""What Plaxium needs from a recruiter: to read an arrival, and to describe an exit."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

Outcome = Literal["finished", "declined", "failed_quiz", "full", "barred", "withdrawn"]

MAX_ID_LENGTH = 200
# A placeholder that was never filled in is the same for everybody, and would merge them.
_PLACEHOLDER_MARKS = set("{}%$<>[]#")
_PLACEHOLDER_WORDS = {"null", "none", "undefined", "nan"}


class MissingId(Exception):
    def __init__(self, parameter: str) -> None:
        self.parameter = parameter


@dataclass(frozen=True)
class Arrival:
    recruiter_id: str | None = None
    details: dict[str, str] = field(default_factory=dict)
    preview: bool = False  # someone who is only looking, and takes no place


@dataclass(frozen=True)
class Exit:
    code: str | None = None
    url: str | None = None
    fields: dict[str, str] | None = None  # where given, the browser posts these to `url`


class Recruiter(BaseModel):
    """A recruiter's fields are the options that a launch gives it."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    label: ClassVar[str]
    link_query: ClassVar[str] = ""  # what follows the run's address in the link that the recruiter is given

    @property
    def frame_ancestors(self) -> tuple[str, ...]:
        """The sites that may show the study in a frame."""
        return ()

    @abstractmethod
    def read_arrival(self, query: Mapping[str, str]) -> Arrival: ...

    @abstractmethod
    def describe_exit(self, outcome: Outcome, arrival: Arrival, completion_code: str | None) -> Exit: ...


def read_id(query: Mapping[str, str], parameter: str) -> str:
    value = query.get(parameter, "").strip()
    unfilled = _PLACEHOLDER_MARKS & set(value) or value.lower() in {"", parameter.lower(), *_PLACEHOLDER_WORDS}
    if unfilled or len(value) > MAX_ID_LENGTH or not value.isprintable():
        raise MissingId(parameter)
    return value
