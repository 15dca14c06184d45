"""One of a row of points."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from plaxium.study.responses.base import Asked, Fault, NumericQuestion, PostedForm
from plaxium.study.tasks import Scale


class ScaleQuestion(NumericQuestion, Scale):
    answer: Literal["scale"]
    display: Literal["buttons", "radio"] = "buttons"  # buttons only where it is alone on a trial's screen

    template = "scale"
    can_quote = ("text", "right", "low", "high", "labels")
    is_rating = True

    @cached_property
    def scale(self) -> Scale:
        return Scale.model_construct(**{key: getattr(self, key) for key in Scale.model_fields})

    def problems(self) -> Iterator[Fault]:
        yield from [("max", fault) for fault in self.scale.faults()] or super().problems()

    def submits(self, asked: Asked) -> bool:
        return self.display == "buttons" and asked.is_alone and self.required

    def read(self, form: PostedForm, asked: Asked) -> float | None:
        if not (posted := form.get(self.name)):
            return None
        for point in self.scale.points:
            if str(point) == posted:
                return point
        raise asked.refusal()

    def describe(self) -> str:
        return f"a rating {self.scale.in_words()}"
