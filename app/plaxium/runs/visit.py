"""Where one participant stands in a run."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, select

from plaxium.recruiters.base import Arrival
from plaxium.runs.run import Run, run_as_launched
from plaxium.store.database import Database
from plaxium.store.tables import answers, identities, participants, plans
from plaxium.study.blocks import Sample
from plaxium.study.plan import Plan
from plaxium.study.schema import Cell

ParticipantStatus = Literal["active", "finished", "failed_quiz", "withdrawn"]

PLAN_JSON = TypeAdapter(Plan)
read_plan = lru_cache(maxsize=2048)(PLAN_JSON.validate_json)


@dataclass(frozen=True)
class Visit:
    run: Run
    plan: Plan
    token: str
    id: int
    cell_number: int
    status: ParticipantStatus
    cursor: int
    turn: int
    quiz_failures: int
    flags: str
    seen_at: float
    completion_code: str | None
    opened_boxes: tuple[int, ...] = ()  # in the block at the cursor, in order

    @property
    def cell(self) -> Cell:
        return self.run.study.cells[self.cell_number]


_STATE = ("id", "cell", "status", "cursor", "turn", "quiz_failures", "flags", "seen_at", "completion_code")
_BY_TOKEN = (
    select(participants.c.run_id, plans.c.plan, *participants.c[_STATE])
    .join_from(participants, plans)
    .where(participants.c.token == bindparam("token"))
)
_BLOCK_VALUES = (
    select(answers.c.value)
    .where(answers.c.participant_id == bindparam("id"), answers.c.block == bindparam("block"))
    .order_by(answers.c.turn)
)


def find_visit(db: Database, token: str) -> Visit | None:
    with db.read() as connection:
        row = connection.execute(_BY_TOKEN, {"token": token}).first()
    if row is None:
        return None
    run, plan = run_as_launched(db, row.run_id), read_plan(row.plan)
    opened: tuple[int, ...] = ()
    if row.status == "active":
        index = plan.steps[row.cursor].block
        block = run.study.cells[row.cell].blocks[index]
        if isinstance(block, Sample) and block.display == "boxes":
            with db.read() as connection:
                values = connection.scalars(_BLOCK_VALUES, {"id": row.id, "block": index})
                opened = tuple(value["box"] for value in values if value and "box" in value)
    return Visit(run, plan, token, *row[2:], opened_boxes=opened)  # type: ignore[misc]


def arrival_of(connection: Connection, participant_id: int) -> Arrival:
    query = select(identities.c.recruiter_id, identities.c.details).where(identities.c.participant_id == participant_id)
    row = connection.execute(query).first()
    return Arrival(row.recruiter_id, row.details) if row else Arrival()
