"""Which records, in different runs, are certain to be one person's. `?pid=1` is somebody else in every class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, or_

from plaxium.errors import Refused
from plaxium.runs.codes import is_random_label
from plaxium.runs.lookup import Found, records_named, records_where
from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.store.tables import identities, participants

# These give a person one ID for life. SONA gives a new code for each sign-up.
LIFELONG_IDS = ("prolific", "mturk", "connect")


@dataclass(frozen=True)
class Candidates:
    records: list[Found]
    namesakes: list[Found]  # have the same recruiter ID as one of the records, but may be other people
    is_one_person: bool


def find_person(db: Database, name: str, within: Sequence[Run] = ()) -> Candidates:
    """Those with this label, completion code or recruiter ID, and their records in other runs or just `within` some."""
    run_ids = [run.id for run in within]
    with db.read() as connection:
        named = records_named(connection, name, *([participants.c.run_id.in_(run_ids)] if within else []))
        if not named:
            where = ", ".join(run.name for run in within) or db.name
            raise Refused(f"Nobody in {where} has that recruiter ID, completion code or label.")
        # Three steps: from an imported copy to its original, to their other runs, and to the copies of those.
        related = _related(connection, _related(connection, _related(connection, named)))
    records = [record for record in _linked(named, related) if not within or record.run_id in run_ids]
    ids = {record.recruiter_id for record in records if record.recruiter_id}
    namesakes = [record for record in related if record.recruiter_id in ids and record not in records]
    return Candidates(records, namesakes, is_one_person=set(named) <= set(_linked(named[:1], related)))


def _related(connection: Connection, records: list[Found]) -> list[Found]:
    """All that could share a mark with these."""
    ids = {record.recruiter_id.lower() for record in records if record.recruiter_id}
    unique = {name for record in records for kind, name in _marks(record) if kind == "anywhere"}
    return records_where(
        connection,
        or_(
            participants.c.label.in_({record.label for record in records}),
            func.lower(identities.c.recruiter_id).in_(ids | unique),
            *(participants.c.label.istartswith(name, autoescape=True) for name in unique),
        ),
    )


def _linked(start: list[Found], related: list[Found]) -> list[Found]:
    marks = {mark for record in start for mark in _marks(record)}
    found = [record for record in related if marks & _marks(record)]
    return found if len(found) <= len(start) else _linked(found, related)


def _marks(record: Found) -> set[tuple[str, str]]:
    """Two records that share a mark are one person's."""
    marks = {("record", str(record.id))}
    if is_random_label(record.label):
        marks.add(("label", record.label))
    if record.recruiter_id and record.recruiter in LIFELONG_IDS:
        marks.add((record.recruiter, record.recruiter_id))
    # An imported label can be a recruiter ID, which the import numbered if it stood twice.
    names = (record.recruiter_id or "", re.sub(r"_[2-9]$", "", record.label))
    return marks | {("anywhere", name.lower()) for name in names if _looks_unique(name)}


def _looks_unique(name: str) -> bool:
    """An e-mail address, or a long random mix of letters and digits: nothing that a lab would hand out twice."""
    words = re.findall(r"[A-Za-z0-9]{12,}", name)
    # Three small letters in a row that are not hexadecimal suggest words, as in exp1group2sub3.
    is_random = any(len(re.findall(r"[0-9][A-Za-z]", word)) >= 2 and not re.search(r"[g-z]{3}", word) for word in words)
    return is_random or re.fullmatch(r"\S+@\S+\.\S+", name) is not None
