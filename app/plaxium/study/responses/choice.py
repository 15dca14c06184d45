"""One of several options, which may be pictures."""

from collections.abc import Iterable, Iterator, Mapping
from random import Random
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from plaxium.spreadsheet import is_number, plain_name
from plaxium.study.fields import Label, Pictures, Spellings
from plaxium.study.problems import suggest
from plaxium.study.responses.base import Asked, Fault, PostedForm, Question, typed_in
from plaxium.study.tasks import Scale


class QuestionWithOptions(Question):
    options: Annotated[tuple[Label, ...], Field(max_length=300)] = ()
    pictures: Pictures = ()  # one for each option, which is then its description
    shuffle: bool = False

    can_quote: ClassVar[tuple[str, ...]] = ("text", "right", "options", "pictures")

    def problems(self) -> Iterator[Fault]:
        if not self.options:
            yield "options", f'needs both answer = "{self.answer}" and `options`, or neither'
        if self.pictures and len(self.pictures) != len(self.options):
            yield "pictures", f"has {len(self.options)} options, and needs a picture for each, not {len(self.pictures)}"
        if (self.shuffle or self.right or self.pictures) and len(set(self.options)) < len(self.options):
            yield "options", "has the same option twice"
        for right in self.right:
            if self.option_named(right) is None:
                yield "right", f"has a right answer, `{right:.60}`, that is no option: {suggest(right, self.options)}"

    @property
    def shuffled(self) -> int:
        return len(self.options) * self.shuffle

    @property
    def picture_names(self) -> tuple[str, ...]:
        return self.pictures

    def option_named(self, text: str) -> str | None:
        """However a spreadsheet spells it."""
        alike = (option for option in self.options if plain_name(option) == plain_name(text))
        return text if text in self.options else next(alike, None)


class ChoiceQuestion(QuestionWithOptions):
    answer: Literal["choice"]
    display: Literal["list", "radio", "buttons"] | None = None
    worth: Spellings = ()  # of each option, in a score

    template = "choice"
    can_quote = (*QuestionWithOptions.can_quote, "worth")

    def problems(self) -> Iterator[Fault]:
        yield from super().problems()
        if self.worth and (len(self.worth) != len(self.options) or not all(map(is_number, self.worth))):
            yield "worth", f"needs a number under `worth` for each of its {len(self.options)} options"

    def submits(self, asked: Asked) -> bool:
        return self.display in (None, "buttons") and asked.is_alone and self.required

    def read(self, form: PostedForm, asked: Asked) -> str | None:
        if (chosen := typed_in(form, self.name)) and chosen not in self.options:
            raise asked.refusal()
        return chosen or None

    def describe(self) -> str:
        return f"one of: {'; '.join(self.options)}"

    def from_cells(self, cells: Mapping[str, str]) -> str:
        if (option := self.option_named(cells[self.name])) is None:
            raise ValueError(self.describe())
        return option

    @property
    def scales(self) -> dict[str, Scale]:
        """A choice between two is the share who take the first."""
        if len(self.options) != 2:
            return {}
        return {self.name: Scale.model_construct(min=0, max=1, low=self.options[1], high=self.options[0])}

    def numbers(self, value: Any) -> dict[str, float]:
        return {self.name: int(value == self.options[0])} if len(self.options) == 2 else {}

    def score_points(self, value: Any) -> dict[str, float]:
        return {self.name: self._worth[self.options.index(value)]} if self.worth else self.numbers(value)

    @property
    def _worth(self) -> list[float]:
        return [float(text.replace(",", ".")) if is_number(text) else 0 for text in self.worth]

    @property
    def score_ranges(self) -> dict[str, tuple[float, float]]:
        return {self.name: (min(self._worth), max(self._worth))} if self.worth else super().score_ranges

    def is_correct(self, value: Any) -> bool:
        return value is not None and value in map(self.option_named, self.right)

    def possible_values(self, near: Iterable[float]) -> list[str]:
        return list(self.options)

    def simulated(self, numbers: Mapping[str, float], rng: Random) -> str:
        if self.right:
            wanted = numbers.get(self.accuracy_name, 1) > 0.5
            return rng.choice([option for option in self.options if self.is_correct(option) == wanted] or self.options)
        return self.options[numbers[self.name] <= 0.5] if self.name in numbers else rng.choice(self.options)
