"""A line or a paragraph of free text."""

from collections.abc import Mapping
from random import Random
from typing import Literal

from plaxium.study.responses.base import Asked, BadAnswer, PostedForm, Question, typed_in


class TextQuestion(Question):
    answer: Literal["text", "paragraph"]

    template = "text"
    is_typed = True

    @property
    def max_length(self) -> int:
        return 5000 if self.answer == "paragraph" else 500

    def read(self, form: PostedForm, asked: Asked) -> str | None:
        if len(text := typed_in(form, self.name)) > self.max_length:
            raise BadAnswer(f"{asked.study.wording.answer_too_long} {self.text}")
        return text or None

    def describe(self) -> str:
        return "free text"

    def from_cells(self, cells: Mapping[str, str]) -> str:
        return cells[self.name]

    def simulated(self, numbers: Mapping[str, float], rng: Random) -> str:
        return self.right[0] if self.right and numbers.get(self.accuracy_name, 1) > 0.5 else "simulated"
