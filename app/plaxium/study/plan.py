"""One participant's steps, and where they stand in them. A plan is stored at enrolment, so a deploy moves nobody."""

from __future__ import annotations

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from plaxium.spreadsheet import as_text
from plaxium.study.fields import as_list
from plaxium.study.scoring import BONUS, Memory
from plaxium.study.tasks import Item, Task

if TYPE_CHECKING:
    from plaxium.study.blocks import Block
    from plaxium.study.blocks.base import Response
    from plaxium.study.responses import Asked
    from plaxium.study.schema import Cell, Study
    from plaxium.study.tables import Trial

ItemStatus = Literal["positive", "negative", "unknown"]
T = TypeVar("T")


class Step(NamedTuple):
    kind: str
    block: int
    draw: int = 0  # how many of the block's draws came before this step


class Draw(NamedTuple):
    """One thing shown: an observation in a sample, or a probe, which has no status."""

    item: str
    status: ItemStatus | None
    picture: int
    mirrored: bool


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    draws: dict[int, tuple[Draw, ...]]  # by block
    option_orders: dict[int, tuple[tuple[int, ...], ...]]  # by block, then question
    # By block: the index of each trial that was dealt, and a random number from which its own orders follow.
    trials: dict[int, tuple[tuple[int, int], ...]] = field(default_factory=dict)

    def first_step_of(self, block: int) -> int:
        return bisect_left(self.steps, block, key=attrgetter("block"))

    def first_step_after(self, block: int) -> int:
        return self.first_step_of(block + 1)


class Planner:
    """Each block in turn adds its steps, and whatever it settles at random."""

    def __init__(self, study: Study, cell: Cell, seed: int, hand: int) -> None:
        self.study, self._cell, self._rng = study, cell, random.Random(seed)
        self.hand = hand  # People with the hands 0, 1, 2 and so on cover a table evenly between them.
        self._trials: dict[int, tuple[tuple[int, int], ...]] = {}
        self._decks: dict[object, list[tuple[int, bool]]] = defaultdict(list)
        self._block = 0
        self._steps: list[Step] = []
        self._draws: dict[int, tuple[Draw, ...]] = {}
        self._option_orders: dict[int, tuple[tuple[int, ...], ...]] = {}

    def plan(self) -> Plan:
        for index, block in enumerate(self._cell.blocks):
            self._block = index
            block.add_steps(self)
        return Plan(tuple(self._steps), self._draws, self._option_orders, self._trials)

    def add_step(self, kind: str, draw: int = 0) -> None:
        self._steps.append(Step(kind, self._block, draw))

    def draw(self, shown: Iterable[tuple[str, ItemStatus | None]], shuffle: bool) -> None:
        self._draws[self._block] = self.ordered([self._with_picture(*one) for one in shown], shuffle)

    def deal(self, trials: Iterable[int]) -> None:
        self._trials[self._block] = tuple((index, self._rng.getrandbits(30)) for index in trials)

    def order_options(self, questions: Iterable[tuple[int, bool]]) -> None:
        """For each question: its number of options, and whether to shuffle them."""
        self._option_orders[self._block] = tuple(self.ordered(range(count), shuffle) for count, shuffle in questions)

    def happens(self, chance: float) -> bool:
        return self._rng.random() < chance

    def ordered(self, things: Sequence[T], shuffle: bool) -> tuple[T, ...]:
        return tuple(self._rng.sample(things, len(things)) if shuffle else things)

    def _with_picture(self, name: str, status: ItemStatus | None) -> Draw:
        """No picture of an item comes twice until all of them have been used."""
        item = self.study.task_as_shown(self.study.task_of[name], self._cell, self._block).items[name]
        deck = self._decks[name, item.pictures]
        if not deck:
            sides = (False, True) if item.mirror else (False,)
            deck += [(picture, side) for picture in range(len(item.pictures) or 1) for side in sides]
            self._rng.shuffle(deck)
        return Draw(name, status, *deck.pop())


def make_plan(study: Study, cell: Cell, seed: int, hand: int = 0) -> Plan:
    return Planner(study, cell, seed, hand).plan()


class Card(NamedTuple):
    """A draw as it is shown. Between a box's two clicks, either its item or its status is withheld."""

    item: Item | None
    picture: str | None
    mirrored: bool
    status: str | None
    caption: str | None


@dataclass(frozen=True)
class Moment:
    """One step of one person's plan. Nothing that is shown at it may come from a later step."""

    study: Study
    cell: Cell
    plan: Plan
    cursor: int
    memory: Memory = field(default_factory=Memory)
    can_reread: bool = False  # whether a quiz offers its instructions again
    currency_sign: str = ""

    @cached_property
    def step(self) -> Step:
        return self.plan.steps[self.cursor]

    @cached_property
    def block(self) -> Block:
        return self.cell.blocks[self.step.block]

    @property
    def draws(self) -> tuple[Draw, ...]:
        return self.plan.draws[self.step.block]

    @property
    def progress(self) -> float:
        """From 0 to 1, against the longest cell, so that it hints at no cell."""
        done = sum(block.progress_weight for block in self.cell.blocks[: self.step.block])
        return (done + self.block.progress_at(self.step)) / self.study.longest_progress

    @cached_property
    def trial(self) -> Trial | None:
        return self.block.trial_at(self)

    @property
    def trial_number(self) -> int | None:
        return self.trial and self.study.trial_numbers[self.trial.key]

    @cached_property
    def asked(self) -> Sequence[Asked]:
        return self.block.asked_at(self)

    @property
    def note(self) -> Any:
        """What its block has `noted`."""
        return self.memory.notes.get(str(self.step.block))

    def quote(self, name: str) -> str | None:
        """What {{name}} stands for here."""
        if not self.is_past_end and self.trial and name in self.trial.row:
            return self.trial.row[name]
        if name == BONUS and self.study.bonus:
            return f"{self.currency_sign}{self.study.bonus.cents(self.study.scores, self.memory) / 100:.2f}"
        if name not in self.study.recalled:
            return None
        memory = self.memory
        if not self.is_past_end and (offered := self.block.draws_on_offer):  # before the first draw, a count is 0
            memory = memory.after_choosing(None, offered, self.block.name, self.study.scores)
        given = as_list(memory.recall(name, self.study.scores))
        return ", ".join(as_text(round(one, 2) if isinstance(one, float) else one) for one in given)

    @property
    def is_past_end(self) -> bool:
        return self.cursor == len(self.plan.steps)

    @property
    def ending(self) -> Literal["finished", "screened_out"] | None:
        return "finished" if self.is_past_end else self.block.ends_as

    def after(self, response: Response) -> Moment:
        """Where this answer leads, past any blocks whose `show_if` does not hold."""
        memory = self._remembering(response)
        cursor = self.block.next_cursor(self if memory is self.memory else replace(self, memory=memory), response)
        while cursor < len(self.plan.steps) and (index := self.plan.steps[cursor].block) != self.step.block:
            tests = self.cell.blocks[index].show_if
            if len(memory.holding(tests, self.study.scores)) == len(tests):
                break
            cursor, memory = (
                self.plan.first_step_after(index),
                replace(memory, skipped=sorted({*memory.skipped, index})),
            )
        if self.study.bonus and cursor == len(self.plan.steps):
            memory = replace(memory, bonus_cents=self.study.bonus.cents(self.study.scores, memory))
        return Moment(self.study, self.cell, self.plan, cursor, memory, self.can_reread, self.currency_sign)

    def _remembering(self, response: Response) -> Memory:
        memory, study = self.memory, self.study
        if (note := self.block.noted(self, response)) is not None:
            memory = replace(memory, notes=memory.notes | {str(self.step.block): note})
        if offered := self.block.draws_on_offer:
            return memory.after_choosing(self.block.item_drawn(response), offered, self.block.name, study.scores)
        if not (response.value and (study.recalled or study.scores)):
            return memory
        given = [(one.question, response.value[one.question.name]) for one in self.asked]
        return memory.after(given, self.block.name, study.scores, study.recalled)

    def task(self, draw: Draw, block: int | None = None) -> Task:
        """As it looks in this block, or in an earlier one."""
        index = self.step.block if block is None else block
        return self.study.task_as_shown(self.study.task_of[draw.item], self.cell, index)

    def card(self, draw: Draw, captioned: bool = True, block: int | None = None) -> Card:
        task = self.task(draw, block)
        item = task.items[draw.item]
        caption = getattr(task.captions, draw.status) if draw.status and captioned else None
        picture = item.pictures[draw.picture] if item.pictures else None
        return Card(item, picture, draw.mirrored, draw.status if caption else None, caption)

    def sample_so_far(self) -> list[Card]:
        """The evidence up to now, in the task of the latest sample."""
        here, blocks = self.step.block, self.cell.blocks
        shown = (at for at in range(here, -1, -1) if blocks[at].is_evidence and at not in self.memory.skipped)
        if (latest := next(shown, None)) is None:
            return []
        task = blocks[latest].evidence_task(self.study)
        return [
            self.card(draw, block.shows_captions, at)
            for at, block in self.cell.evidence_before(here + 1, task, self.study, here, self.memory.skipped)
            for draw in block.draws_seen(self, at)
        ]
