"""Participants with their stored answers, read a batch at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import select

from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.store.tables import answers, identities, participants

BATCH = 100


class Answer(NamedTuple):
    participant_id: int
    turn: int
    kind: str
    block: int | None  # None for consent, and for those who did not come through the pages
    probe: int | None
    rating: int | None
    value: dict[str, Any] | None
    rt_ms: int | None
    server_ms: int | None
    display_scale: float | None
    flags: str
    answered_at: float | None


@dataclass(frozen=True)
class Person:
    """Has no token, so that nothing made from it can show one."""

    id: int
    label: str
    cell: int
    status: str
    simulated: bool
    flags: str
    excluded: str | None
    completion_code: str | None
    started_at: float | None
    finished_at: float | None
    recruiter_id: str | None
    answers: Sequence[Answer]

    @property
    def usable(self) -> bool:
        return self.status == "finished" and self.excluded is None

    @property
    def duration_s(self) -> float | None:
        return round(self.finished_at - self.started_at, 1) if self.started_at and self.finished_at else None

    @property
    def quiz_attempts(self) -> int | None:
        return len(self.answers_of("quiz")) or None

    @property
    def display_scale(self) -> float | None:
        return min((answer.display_scale for answer in self.answers_of("rating") if answer.display_scale), default=None)

    @cached_property
    def survey(self) -> dict[str, Any]:
        return {name: given for answer in self.answers_of("survey") for name, given in (answer.value or {}).items()}

    @cached_property
    def ratings(self) -> dict[int | None, int | None]:
        """By probe number."""
        return {answer.probe: answer.rating for answer in self.answers_of("rating")}

    def answers_of(self, kind: str) -> list[Answer]:
        return [answer for answer in self.answers if answer.kind == kind]

    def source(self, run: Run) -> str:
        return "simulated" if self.simulated else run.source


_OWN = ("id", "label", "cell", "status", "simulated", "flags", "excluded", "completion_code")
_PEOPLE = select(
    *participants.c[_OWN], participants.c.started_at, participants.c.finished_at, identities.c.recruiter_id
).outerjoin_from(participants, identities)
_ANSWERS = select(*answers.c[Answer._fields]).order_by(answers.c.participant_id, answers.c.turn)


def read_people(db: Database, ids: Sequence[int], kinds: Collection[str] = ()) -> Iterator[Person]:
    """In the order of `ids`, with answers of these kinds or else all. No connection is held between batches."""
    of_kinds = _ANSWERS.where(answers.c.kind.in_(kinds)) if kinds else _ANSWERS
    for start in range(0, len(ids), BATCH):
        batch, given = ids[start : start + BATCH], defaultdict(list)
        with db.read() as connection:
            # In this order, someone who finishes between the two queries never shows as finished with ratings missing.
            rows = {row.id: row for row in connection.execute(_PEOPLE.where(participants.c.id.in_(batch)))}
            for answer in map(
                Answer._make, connection.execute(of_kinds.where(answers.c.participant_id.in_(batch))).all()
            ):
                given[answer.participant_id].append(answer)
        yield from (Person(**rows[who]._asdict(), answers=given[who]) for who in batch if who in rows)
