"""Stored answers in a researcher's terms: which screen, what it showed or asked, and what was answered."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from plaxium.analysis.records.people import Answer, Person
from plaxium.study.blocks import Quiz
from plaxium.study.checks import RESERVED_COLUMNS
from plaxium.study.schema import Cell, Probe, Study


class Entry(NamedTuple):
    """One screen, or one question of a screen that asks several."""

    stored: Answer
    screen: str | None
    question: str | None = None
    answer: Any = None
    correct: bool | None = None
    item: str | None = None
    item_status: str | None = None
    box: int | None = None

    @property
    def asked(self) -> str:
        return self.question or ", ".join(filter(None, [self.item, self.item_status]))

    @property
    def given(self) -> str:
        text = f"box {self.box}" if self.box else "" if self.answer is None else str(self.answer)
        return text if self.correct is None else f"{text or 'No answer'} ({'right' if self.correct else 'wrong'})"


def probe_name(probe: Probe) -> str:
    """Such as R1 or R1_sample_size_2. It heads a column, so it begins with a letter and is none of Plaxium's own."""
    name = "_".join([probe.item, *(part for pair in probe.within for part in pair)])
    return name if re.match(r"[^\W\d_]", name) and name.lower() not in RESERVED_COLUMNS else f"rating_{name}"


def screen_names(cell: Cell) -> list[str]:
    """A name for each block: its title, numbered from the second time that it stands."""
    names, seen = [], Counter[str]()
    for block in cell.blocks:
        title = block.title or block.name or f"Untitled {block.kind}"
        seen[title] += 1
        names.append(title if seen[title] == 1 else f"{title} ({seen[title]})")
    return names


class Screens:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._names = [screen_names(cell) for cell in study.cells]
        self._probes = [(probe_name(probe), probe.item) for probe in study.probes]

    def entries(self, person: Person) -> Iterator[Entry]:
        blocks = self._study.cells[person.cell].blocks
        for stored in person.answers:
            value = stored.value or {}
            screen = None if stored.block is None else self._names[person.cell][stored.block]
            if stored.kind == "consent":
                yield Entry(stored, self._study.consent.title, answer=self._study.consent.agree)
            elif stored.probe is not None:
                name, item = self._probes[stored.probe]
                yield Entry(stored, screen, name, stored.rating, item=item)
            elif stored.kind == "survey":
                yield from (Entry(stored, screen, name, given) for name, given in value.items())
            elif stored.kind == "quiz" and isinstance(quiz := blocks[stored.block or 0], Quiz):
                for question, chosen in zip(quiz.questions, value["chosen"], strict=True):
                    yield Entry(stored, screen, question.text, chosen, chosen == question.right_option)
            else:
                yield Entry(stored, screen, None, None, None, value.get("item"), value.get("status"), value.get("box"))
