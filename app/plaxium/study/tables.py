"""Trials, and the tables that they come from."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from plaxium.errors import Refused
from plaxium.spreadsheet import plain_name, read_table
from plaxium.study.fields import Section
from plaxium.study.problems import StudyError
from plaxium_model import Frame

MAX_ROWS = 10_000
MAX_COLUMNS = 100
MAX_TABLE_BYTES = 10_000_000
MAX_CELL_LENGTH = 5000

Levels = tuple[tuple[str, str], ...]  # (factor, level), sorted


class TrialKey(NamedTuple):
    """What makes a trial the same one for everybody."""

    task: str
    within: Levels
    item: str


class Evidence(NamedTuple):
    """What one trial shows, as positions of its task's model."""

    frame: Frame
    positive: tuple[float, ...]
    negative: tuple[float, ...]


class Trial(NamedTuple):
    task: str
    within: Levels
    item: str
    row: Mapping[str, str] = {}  # by the column's heading, as `plain_name` writes it
    line: int = 0  # of its table
    is_filler: bool = False  # it is stored and exported, but left out of means and tests
    position: float | None = None  # of what is asked about, where the task has a model
    evidence: Evidence | None = None  # where it has its own, in place of the samples so far

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.task, self.within, self.item)


class TrialTable(Section):
    """Every cell is text, exactly as it stands in the file."""

    label: str  # for messages
    headings: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ((),)
    lines: tuple[int, ...] = (0,)

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each heading as `plain_name` writes it, and as the file does."""
        return {plain_name(heading): heading for heading in self.headings}

    @cached_property
    def records(self) -> list[dict[str, str]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """What blocks have worked out from it. Many cells use a table in the same way."""
        return {}

    def locate(self, line: int, column: str = "") -> str:
        where = [self.label, f"row {line}" * bool(line), f"column `{self.columns.get(column, column)}`" * bool(column)]
        return ", ".join(filter(None, where))


def is_written_out(table: str) -> bool:
    """Whether a block's `table` holds the rows themselves, and not a file's name."""
    return "\n" in table


def read_trial_table(label: str, content: bytes) -> TrialTable:
    try:
        table = read_table(content, MAX_TABLE_BYTES)
    except Refused as error:
        raise StudyError([f"{label}: {error}"]) from None
    header, rows = table.header, table.rows
    if not 1 <= len(rows) <= MAX_ROWS:
        fault = f"a table needs a row of headings and then 1 to {MAX_ROWS:,} rows of trials, but this has {len(rows):,}"
        raise StudyError([f"{label}: {fault}."])
    used = [at for at, heading in enumerate(header.texts) if heading or any(row.text(at) for row in rows)]
    if len(used) > MAX_COLUMNS:
        raise StudyError([f"{label}: a table can have at most {MAX_COLUMNS} columns, but this has {len(used)}."])
    names = [plain_name(header.text(at)) for at in used]
    for at, name in zip(used, names, strict=True):
        if not name or names.count(name) > 1:
            fault = f"two columns are headed `{header.text(at):.60}`" if name else f"column {at + 1} has no heading"
            raise StudyError([f"{label}, row {header.line}: {fault}. Give each column a heading of its own."])
    cells = tuple(tuple(row.text(at).replace("\r\n", "\n") for at in used) for row in rows)
    for row, texts in zip(rows, cells, strict=True):
        if max(map(len, texts)) > MAX_CELL_LENGTH:
            raise StudyError([f"{label}, row {row.line}: a cell can hold at most {MAX_CELL_LENGTH:,} characters."])
    headings = tuple(header.text(at) for at in used)
    return TrialTable(label=label, headings=headings, rows=cells, lines=tuple(row.line for row in rows))
