"""The ratings of a run's usable participants, as arrays. Every result starts here, so blindness is enforced here."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Text, cast, func, select

from plaxium.runs.places import IS_USABLE
from plaxium.runs.run import Run, run_as_launched
from plaxium.store.database import Database
from plaxium.store.tables import participants
from plaxium.study.predictions import RatedCondition, rated_conditions
from plaxium.study.schema import Study
from plaxium.study.tasks import Scale
from plaxium_model import Curve
from plaxium_model.models import Array
from plaxium_model.people import mean_interval


@dataclass(frozen=True, eq=False)
class ConditionRatings:
    """One rate block of one cell. `values` is (participants, items) as displayed, with NaN for a missing rating.

    Each summary has one number an item. It is NaN where there are too few ratings: a mean needs one, the rest two.
    """

    rated: RatedCondition
    scale: Scale
    participants: tuple[str, ...]
    values: Array

    @property
    def label(self) -> str:
        return ", ".join(self.rated.levels.values()) or "everyone"

    @cached_property
    def n(self) -> NDArray[np.int_]:
        return np.asarray(np.isfinite(self.values).sum(axis=0))

    @cached_property
    def means(self) -> Array:
        return np.asarray(np.nansum(self.values, axis=0) / np.where(self.n > 0, self.n, np.nan))

    @cached_property
    def sd(self) -> Array:
        squares = np.nansum((self.values - self.means) ** 2, axis=0)
        return np.asarray(np.sqrt(squares / np.where(self.n > 1, self.n - 1, np.nan)))

    @property
    def se(self) -> Array:
        return self.sd / np.sqrt(np.maximum(self.n, 1))

    @property
    def interval(self) -> tuple[Array, Array]:
        return mean_interval(self.means, self.se, self.n, self.scale.min, self.scale.max)

    def as_probability(self, ratings: Array) -> Array:
        return (ratings - self.scale.min) / self.scale.span

    def curve(self, run_id: int | None) -> Curve:
        """For fitting: the items that somebody has rated, as probabilities."""
        rated = self.n > 0
        positions = np.array(self.rated.positions)[rated].tolist()
        shares = self.as_probability(self.values[:, rated])
        # Two runs can use the same labels, and their people must not be resampled as one.
        people = [(run_id, label) for label in self.participants]
        return Curve.from_ratings(self.rated.condition, positions, shares, people, self.label)


@dataclass(frozen=True, eq=False)
class Ratings:
    """One row a usable participant, in order of enrolment. `values` has a column for each of `study.probes`."""

    study: Study
    participants: tuple[str, ...]
    cells: NDArray[np.int_]
    simulated: NDArray[np.bool_]
    values: Array

    @classmethod
    def made_up(cls, study: Study, by_cell: Array) -> "Ratings":
        """Of simulated people, from an array (cells, people, probes)."""
        cells = np.repeat(np.arange(len(by_cell)), by_cell.shape[1])
        return cls(study, ("simulated",) * len(cells), cells, np.full(len(cells), True), np.concatenate(by_cell))

    @property
    def n(self) -> int:
        return len(self.participants)

    @property
    def n_by_cell(self) -> list[int]:
        return list(np.bincount(self.cells, minlength=len(self.study.cells)).tolist())

    @cached_property
    def conditions(self) -> list[ConditionRatings]:
        """In the order of `rated_conditions`, which is that of the stored prediction. Empty ones are included."""
        found, everyone = [], np.array(self.participants, object)
        for rated in rated_conditions(self.study):
            rows = np.flatnonzero(self.cells == rated.cell)
            scale = rated.scale
            found.append(ConditionRatings(rated, scale, tuple(everyone[rows]), self.values[rows][:, rated.probes]))
        return found

    def curves(self, task: str | None = None, run_id: int | None = None) -> list[Curve]:
        """The conditions that have ratings, of one task or of all."""
        return [one.curve(run_id) for one in self.conditions if one.n.any() and task in (None, one.rated.task)]


def load_ratings(db: Database, run: Run) -> Ratings:
    """Refuses a blind run. The arrays are shared between callers, and cannot be written to."""
    run.require_unblinded()
    return load_for_stopping_rule(db, run)


def load_for_stopping_rule(db: Database, run: Run) -> Ratings:
    """The one reader that may see a blind run's ratings. It must show nothing that it learns from them."""
    reader = _reader(db, run.id)
    with reader.lock, db.read() as connection:
        return reader.read(connection)


def ratings_version(connection: Connection, run: Run) -> str:
    """Changes when anyone finishes, is excluded, is reinstated or is erased. It reads an index and no ratings."""
    number = cast(participants.c.id, BigInteger)
    # The scrambled sum tells apart two sets of people whose ids happen to add up alike.
    scrambled = (number * number % 2_147_483_647) * (number % 65_521) % 2_147_483_629
    sums = select(func.count(), func.sum(number), func.sum(scrambled)).where(participants.c.run_id == run.id, IS_USABLE)
    return "-".join(str(value or 0) for value in connection.execute(sums).one())


class _Reader:
    """A finisher's ratings never change, so each is read once. Reading a large run again would hold up participants."""

    def __init__(self, db: Database, run_id: int) -> None:
        study = run_as_launched(db, run_id).study
        self.run_id, self.lock, self.ids = run_id, Lock(), np.empty(0, int)
        self.ratings = Ratings(study, (), self.ids, np.empty(0, bool), np.empty((0, len(study.probes))))

    def read(self, connection: Connection) -> Ratings:
        old, columns = self.ratings, participants.c
        listed = select(func.aggregate_strings(cast(columns.id, Text), " ")).where(columns.run_id == self.run_id)
        usable = np.fromstring(connection.scalar(listed.where(IS_USABLE)) or "", int, sep=" ")
        new = np.setdiff1d(usable, self.ids, assume_unique=True).tolist()
        if not new and len(usable) == len(self.ids):
            return old
        parts = [(self.ids, np.array(old.participants, object), old.cells, old.simulated, old.values)]
        query = select(*columns["id", "label", "cell", "simulated"], cast(columns.ratings, Text)).where(IS_USABLE)
        for start in range(0, len(new), 500):
            if rows := connection.execute(query.where(columns.id.in_(new[start : start + 500]))).all():
                ids, labels, cells, simulated, texts = zip(*rows, strict=True)
                values = np.full((len(ids), len(old.study.probes)), np.nan)
                for row, (probes, given) in zip(values, json.loads(f"[{','.join(texts)}]"), strict=True):
                    row[probes] = given
                parts.append((np.array(ids), np.array(labels, object), np.array(cells), np.array(simulated), values))
        joined = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(joined[0], kind="stable")
        kept = order[np.isin(joined[0][order], usable)]
        self.ids, names, *arrays = (column[kept] for column in joined)
        arrays[-1].flags.writeable = False
        self.ratings = Ratings(old.study, tuple(names), *arrays)
        return self.ratings


_reader = lru_cache(maxsize=4)(_Reader)
