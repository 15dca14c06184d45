"""Stores a new run, with its study and pictures as they are now."""

import re
import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, insert
from sqlalchemy.exc import IntegrityError

from plaxium.errors import Refused
from plaxium.runs import audit
from plaxium.runs.run import RunSource
from plaxium.runs.settings import MAX_PER_CELL, RunSettings
from plaxium.store.pictures import save_pictures
from plaxium.store.tables import cells, designs, runs
from plaxium.study.loading import LoadedStudy


class NameTaken(Refused):
    pass


@dataclass(frozen=True)
class NewRun:
    name: str
    per_cell: int
    source: RunSource = "real"
    recruiter: str = "link"
    settings: RunSettings = field(default_factory=RunSettings)
    starts_closed: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", self.name):
            raise Refused("A run's name is part of its link: use up to 60 letters, digits, - and _, with no spaces.")
        check_places(self.per_cell)


def check_places(per_cell: int) -> None:
    if not 1 <= per_cell <= MAX_PER_CELL:
        raise Refused(f"The number of participants a cell must be from 1 to {MAX_PER_CELL:,}.")


def create_run(connection: Connection, new: NewRun, loaded: LoadedStudy, prediction: Any) -> int:
    """Returns the run's id. Names are stored in lower case, so that a link works however it is typed."""
    name = new.name.lower()
    row = {
        "name": name,
        "source": new.source,
        "status": "closed" if new.starts_closed else "open",
        "per_cell": new.per_cell,
        "recruiter": new.recruiter,
        "settings": new.settings.model_dump_json(),
        "launched_at": time.time(),
    }
    try:
        run_id: int = connection.execute(insert(runs).returning(runs.c.id), row).scalar_one()
    except IntegrityError:
        raise NameTaken(f"There is already a run named `{name}`. Choose another name.") from None
    study = loaded.study
    design = {"run_id": run_id, "study": study.model_dump_json(), "files": loaded.texts, "prediction": prediction}
    connection.execute(insert(designs), design)
    connection.execute(insert(cells), [{"run_id": run_id, "cell": i, "usable": 0} for i in range(len(study.cells))])
    save_pictures(connection, loaded.pictures)
    audit.record(connection, "launch", name, f"{new.source} run of {study.name}, {new.per_cell} a cell")
    return run_id
