"""A run, as read from the database."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from plaxium.errors import Refused
from plaxium.recruiters import RECRUITERS
from plaxium.recruiters.base import Recruiter
from plaxium.runs.settings import RunSettings
from plaxium.store.database import Database
from plaxium.store.pictures import read_picture
from plaxium.store.tables import designs, runs
from plaxium.study.loading import LoadedStudy
from plaxium.study.problems import suggest
from plaxium.study.schema import Study

RunSource = Literal["real", "pilot", "simulated", "imported"]
RunStatus = Literal["open", "paused", "closed"]


class NoSuchRun(Refused):
    pass


@dataclass(frozen=True)
class Run:
    id: int
    name: str
    source: RunSource
    status: RunStatus
    per_cell: int
    recruiter_name: str
    settings: RunSettings
    launched_at: float
    unblinded_at: float | None
    posting: dict[str, Any] | None
    study: Study

    @cached_property
    def recruiter(self) -> Recruiter:
        return RECRUITERS[self.recruiter_name].model_validate(self.settings.recruiter_options)

    @property
    def is_blind(self) -> bool:
        return self.settings.blind and self.unblinded_at is None

    @property
    def takes_participants(self) -> bool:
        """Whether this kind of run has a link at all."""
        return self.source in ("real", "pilot")

    @property
    def places_wanted(self) -> int:
        return self.per_cell * len(self.study.cells)

    def link(self, base_url: str) -> str:
        return f"{base_url}/s/{self.name}{self.recruiter.link_query}"

    def require_unblinded(self) -> None:
        if self.is_blind:
            raise Refused(f"The run {self.name} is blind: its ratings stay hidden until you unblind it.")


_NAMED = select(runs).where(runs.c.name == bindparam("name"))
_LOCK = (
    update(runs)
    .where(runs.c.id == bindparam("run"))
    .values(per_cell=runs.c.per_cell)
    .returning(runs.c.status, runs.c.per_cell, runs.c.posting)
)


def find_run(db: Database, name: str) -> Run:
    with db.read() as connection:
        row = connection.execute(_NAMED, {"name": name.lower()}).first() if name.isprintable() else None
        if row is None:
            names = connection.scalars(select(runs.c.name)).all()
            raise NoSuchRun(f"There is no run named `{name}` in {db.name}: {suggest(name, names)}")
    return _run(db, row)


def list_runs(db: Database, *conditions: ColumnElement[bool]) -> list[Run]:
    """Newest first."""
    with db.read() as connection:
        rows = connection.execute(select(runs).where(*conditions).order_by(runs.c.id.desc())).all()
    return [_run(db, row) for row in rows]


@lru_cache(maxsize=256)
def run_as_launched(db: Database, run_id: int) -> Run:
    """For those under way, who need only what a launch fixes. Its status and places may be out of date."""
    return list_runs(db, runs.c.id == run_id)[0]


def lock_run(connection: Connection, run: Run) -> Any:
    """Others wait until this transaction ends, on any host. Returns its current status, per_cell and posting."""
    # Updating the row locks it on both databases.
    return connection.execute(_LOCK, {"run": run.id}).one()


def study_pictures(connection: Connection, run: Run) -> Iterator[tuple[str, bytes]]:
    """By the name in the study file, and one at a time, since together they can be large."""
    return ((name, read_picture(connection, stored) or b"") for name, stored in run.study.pictures.items())


def study_files(connection: Connection, run: Run) -> dict[str, str]:
    """The study's files as they were written, by name. The study file is first."""
    return dict(connection.execute(select(designs.c.files).where(designs.c.run_id == run.id)).scalar_one())


def study_as_launched(db: Database, name: str) -> LoadedStudy:
    run = find_run(db, name)
    with db.read() as connection:
        pictures = {run.study.pictures[name]: content for name, content in study_pictures(connection, run)}
        return LoadedStudy(run.study, pictures, study_files(connection, run))


def registered_prediction(connection: Connection, run: Run) -> Any:
    return connection.execute(select(designs.c.prediction).where(designs.c.run_id == run.id)).scalar_one()


def _run(db: Database, row: Any) -> Run:
    values = row._asdict()
    values["recruiter_name"] = values.pop("recruiter")
    values["settings"] = RunSettings.model_validate_json(values["settings"])
    return Run(**values, study=_study(db, row.id))


@lru_cache(maxsize=256)
def _study(db: Database, run_id: int) -> Study:
    with db.read() as connection:
        stored = connection.execute(select(designs.c.study).where(designs.c.run_id == run_id)).scalar_one()
    return Study.model_validate_json(stored)
