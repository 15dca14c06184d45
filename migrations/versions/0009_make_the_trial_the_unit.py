"""Format 3: each kind of question has only its own keys, and people need not all have the same trials."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

KEYS_OF = {"number": ("min", "max"), "choice": ("options",)}
BATCH = 1000


def upgrade() -> None:
    op.add_column("participants", sa.Column("memory", sa.JSON))
    op.add_column("participants", sa.Column("hand", sa.Integer))
    op.add_column("participants", sa.Column("order_unknown", sa.Boolean))
    op.add_column("answers", sa.Column("details", sa.JSON))
    connection = op.get_bind()
    _trim_questions(connection)
    _list_probes(connection)
    _note_open_boxes(connection)


def _trim_questions(connection: sa.Connection) -> None:
    designs = sa.table("designs", *map(sa.column, ("run_id", "study", "format")))
    for run_id in connection.scalars(sa.select(designs.c.run_id)).all():
        its_own = designs.c.run_id == run_id
        study = json.loads(connection.execute(sa.select(designs.c.study).where(its_own)).scalar_one())
        surveys = [block for cell in study["cells"] for block in cell["blocks"] if block["kind"] == "survey"]
        for question in (question for block in surveys for question in block["questions"]):
            for key in {"min", "max", "options"} - set(KEYS_OF.get(question["answer"], ())):
                del question[key]
        connection.execute(designs.update().where(its_own).values(format=3, study=json.dumps(study)))


def _list_probes(connection: sa.Connection) -> None:
    """Format 2 has a place for every probe of the study."""
    people = sa.table("participants", sa.column("id"), sa.column("ratings", sa.JSON))
    batch = sa.select(people).where(people.c.ratings.is_not(None)).order_by(people.c.id).limit(BATCH)
    last = 0
    while rows := connection.execute(batch.where(people.c.id > last)).all():
        # A database that was copied by another program can hold JSON's null in place of SQL's.
        if changes := [{"who": who, "ratings": _two_lists(ratings)} for who, ratings in rows if ratings is not None]:
            connection.execute(people.update().where(people.c.id == sa.bindparam("who")), changes)
        last = rows[-1].id


def _two_lists(ratings: list[int | None]) -> list[list[Any]]:
    probes = [probe for probe, rating in enumerate(ratings) if rating is not None]
    return [probes, [ratings[probe] for probe in probes]]


def _note_open_boxes(connection: sa.Connection) -> None:
    people = sa.table("participants", sa.column("id"), sa.column("status"), sa.column("memory", sa.JSON))
    answers = sa.table("answers", *map(sa.column, ("participant_id", "kind", "block")), sa.column("value", sa.JSON))
    under_way = (people.c.id == answers.c.participant_id, people.c.status == "active", answers.c.kind == "sample")
    notes: dict[int, dict[str, list[int]]] = {}
    for who, block, value in connection.execute(sa.select(people.c.id, *answers.c["block", "value"]).where(*under_way)):
        if value and "box" in value:
            notes.setdefault(who, {}).setdefault(str(block), []).append(value["box"])
    for who, opened in notes.items():
        connection.execute(people.update().where(people.c.id == who).values(memory={"notes": opened}))
