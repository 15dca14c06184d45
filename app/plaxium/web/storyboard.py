"""Every screen that a study can show, in order. Nothing here reads or writes the database."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from plaxium.runs.recruiter import Exit, Outcome
from plaxium.study.plan import Moment, make_plan
from plaxium.study.schema import Cell
from plaxium.study.scoring import Memory
from plaxium.web.participant.rendering import Screen, Screens

SEED = 0  # one of the random orders, and always the same one
EARLY_EXITS: dict[Outcome, tuple[str, str]] = {
    "withdrawn": ("Withdrawn", "After someone confirms that they withdraw."),
    "declined": ("Consent declined", "For someone who does not agree to take part."),
    "failed_quiz": ("Out of quiz attempts", "Only where a run limits the attempts at a quiz."),
    "full": ("No place", "When the run is full, paused or closed."),
    "barred": ("Turned away", "Only where a run bars those who took part in another."),
}


@dataclass(frozen=True)
class Slide:
    label: str
    note: str  # what the picture of the screen does not tell
    draw: Callable[[], Screen]


def cell_slides(screens: Screens, cell: Cell) -> list[Slide]:
    ending = "The code is an example. A recruiter may add a button that leads back to its site, or replace the code."
    return [
        Slide("Consent", "", screens.consent),
        *(_slide(screens, moment) for moment in _moments(screens, cell)),
        Slide("Debriefing", ending, partial(screens.exit, "finished", Exit(code="EXAMPLE"))),
    ]


def shared_slides(screens: Screens) -> list[Slide]:
    """Those off the usual path. They are the same in every cell."""
    return [
        Slide("Withdrawal", "From the link at the foot of every screen.", screens.withdrawal),
        *(Slide(*about, partial(screens.exit, outcome, Exit())) for outcome, about in EARLY_EXITS.items()),
        Slide("Incomplete link", "When a link's ID is missing or damaged.", partial(screens.missing_id, "pid")),
        Slide("Coming back", "When a link with no ID is opened again in the same browser.", screens.returning),
    ]


def _moments(screens: Screens, cell: Cell) -> Iterator[Moment]:
    plan = make_plan(screens.study, cell, SEED)
    memory = Memory()
    for cursor in range(len(plan.steps)):
        yield (moment := Moment(screens.study, cell, plan, cursor, memory))
        memory = moment.after(moment.block.read(moment, moment.block.simulated_answer(moment, ()))).memory
        memory = replace(memory, skipped=[])


def _slide(screens: Screens, moment: Moment) -> Slide:
    block = moment.block
    label, *notes = block.slide(moment)
    if blank_s := block.blank_before_s(moment.step):
        notes.append(f"Blank for {blank_s:g} s first.")
    if wait_s := block.wait_before_answer_s(moment.step):
        notes.append(f"Can be answered after {wait_s:g} s.")
    return Slide(label, " ".join(filter(None, notes)), partial(screens.step, moment))
