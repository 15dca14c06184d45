"""The fourteen qualitative claims that the paper tests against random parameters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from plaxium_model.paper import CONDITIONS, POSITIONS, SAMPLE_SIZES, Key
from plaxium_model.prediction import Prediction


@dataclass(frozen=True)
class Quantity:
    """A number computed from predictions, with a bound on its numerical error."""

    value: float
    error: float

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.value + other.value, self.error + other.error)

    def __sub__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.value - other.value, self.error + other.error)


@dataclass(frozen=True)
class Draw:
    """One set of parameters. `predict` takes a key of `paper.CONDITIONS`."""

    predict: Callable[[Key], Prediction]

    def mean(self, experiment: str, frame: str, level: object, first: int = 1, last: int = POSITIONS) -> Quantity:
        prediction, span = self.predict((experiment, frame, str(level))), slice(first - 1, last)
        return Quantity(fmean(prediction.mean[span]), fmean(prediction.error[span]))

    def frame_effect(self, experiment: str) -> Quantity:
        levels = [level for name, frame, level in CONDITIONS if (name, frame) == (experiment, "category")]
        return _total(self.mean(experiment, "category", v) - self.mean(experiment, "property", v) for v in levels)

    def drop_with_negatives(self, frame: str) -> Quantity:
        return self.mean("E1", frame, "positive") - self.mean("E1", frame, "positive_negative")

    def rises(
        self, frame: str, first: int = 1, last: int = POSITIONS, sizes: Iterable[int] = SAMPLE_SIZES
    ) -> list[Quantity]:
        return [after - before for before, after in pairwise(self.mean("E2", frame, n, first, last) for n in sizes)]

    def base_rate_gap(self, frame: str, higher: str, first: int, last: int) -> Quantity:
        lower = "large_rare" if higher == "large_common" else "large_common"
        return self.mean("E4", frame, higher, first, last) - self.mean("E4", frame, lower, first, last)

    def base_rate_effect(self, frame: str) -> Quantity:
        gaps = (self.base_rate_gap(frame, "large_common", i, i) for i in range(1, POSITIONS + 1))
        return _total(Quantity(abs(gap.value), gap.error) for gap in gaps)


def _total(quantities: Iterable[Quantity]) -> Quantity:
    return sum(quantities, Quantity(0, 0))


@dataclass(frozen=True)
class Contrast:
    """A claim that holds when all its `margins` are above 0. `published` is the paper's count out of 1,000."""

    claim: str
    published: int
    margins: Callable[[Draw], list[Quantity]]


CONTRASTS = (
    Contrast(
        "E1: negative evidence lowers generalisation",
        998,
        lambda d: [d.drop_with_negatives("category") + d.drop_with_negatives("property")],
    ),
    Contrast("E1: property is below category", 967, lambda d: [d.frame_effect("E1")]),
    Contrast(
        "E1: negative evidence lowers category more than property",
        994,
        lambda d: [d.drop_with_negatives("category") - d.drop_with_negatives("property")],
    ),
    Contrast("E2 category: rises from 2 to 6 to 12 rocks", 989, lambda d: d.rises("category")),
    Contrast(
        "E2 category: rises more at position 2 than at 7",
        977,
        lambda d: [_total(d.rises("category", 2, 2, (2, 12))) - _total(d.rises("category", 7, 7, (2, 12)))],
    ),
    Contrast("E2 property: positions 1-2 rise from 2 to 6 to 12", 593, lambda d: d.rises("property", 1, 2)),
    Contrast(
        "E2 property: positions 5-7 fall from 2 to 6 to 12",
        759,
        lambda d: d.rises("property", 5, 7, reversed(SAMPLE_SIZES)),
    ),
    Contrast("E2: property is below category", 997, lambda d: [d.frame_effect("E2")]),
    Contrast("E4: property is below category", 1000, lambda d: [d.frame_effect("E4")]),
    Contrast(
        "E4 property: positions 1-2 higher if large is common",
        660,
        lambda d: [d.base_rate_gap("property", "large_common", 1, 2)],
    ),
    Contrast(
        "E4 property: positions 3-7 lower if large is common",
        930,
        lambda d: [d.base_rate_gap("property", "large_rare", 3, 7)],
    ),
    Contrast(
        "E4 category: positions 1-2 higher if large is common",
        496,
        lambda d: [d.base_rate_gap("category", "large_common", 1, 2)],
    ),
    Contrast(
        "E4 category: positions 3-7 lower if large is common",
        477,
        lambda d: [d.base_rate_gap("category", "large_rare", 3, 7)],
    ),
    Contrast(
        "E4: base rates matter less under category",
        940,
        lambda d: [d.base_rate_effect("property") - d.base_rate_effect("category")],
    ),
)
