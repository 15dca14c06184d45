"""What each cell has seen by each rate block. The model is given this, so it cannot drift from the screens."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from plaxium.study.blocks import Block, Frame, Rate, Sample
from plaxium.study.schema import Cell, Study


@dataclass(frozen=True)
class FramedCounts:
    frame: Frame
    positive: tuple[int, ...]
    negative: tuple[int, ...]


@dataclass(frozen=True)
class Evidence:
    block: Rate
    task: str
    samples: tuple[FramedCounts, ...]  # one for each frame used; observations of unknown status say nothing
    base_rate: dict[int, Literal["common", "rare"]]  # by position, for the kind of thing that was sampled


def evidence_by_block(study: Study, cell: Cell) -> Iterator[Evidence]:
    for index, block in enumerate(cell.blocks):
        if isinstance(block, Rate):
            task = study.task_of[block.items[0]]
            samples = _samples(study, task, cell.blocks[:index])
            yield Evidence(block, task, samples, _base_rate(study, task, cell, cell.blocks[:index], samples))


def _samples(study: Study, task: str, blocks: tuple[Block, ...]) -> tuple[FramedCounts, ...]:
    tallies: dict[Frame, dict[str, Counter[float]]] = {}
    for block in (block for block in blocks if isinstance(block, Sample)):
        for item, status in block.observations:
            if study.task_of[item] == task and status != "unknown":
                tally = tallies.setdefault(block.frame, {"positive": Counter(), "negative": Counter()})
                tally[status][study.items[item].position] += 1
    size = study.tasks[task].positions
    counts = tuple(
        FramedCounts(frame, _by_position(tally["positive"], size), _by_position(tally["negative"], size))
        for frame, tally in tallies.items()
    )
    return counts or (FramedCounts("random", (0,) * size, (0,) * size),)


def _by_position(tally: Counter[float], size: int) -> tuple[int, ...]:
    """Things halfway between two positions are shared between them, the odd one going up, as in the paper."""
    counts = [0] * size
    for position, count in tally.items():
        counts[math.floor(position) - 1] += count // 2
        counts[math.ceil(position) - 1] += count - count // 2
    return tuple(counts)


def _base_rate(
    study: Study, task: str, cell: Cell, blocks: tuple[Block, ...], samples: tuple[FramedCounts, ...]
) -> dict[int, Literal["common", "rare"]]:
    """The standing, in the population shown last, of each group that the positive observations came from."""
    sampled = {position for sample in samples for position, count in enumerate(sample.positive, 1) if count}
    for block in reversed(blocks):
        population = cell.populations.get(block.population or "")
        groups = {
            name: {int(study.items[item].position) for item in group.items if study.task_of[item] == task}
            for name, group in (population.groups.items() if population else ())
        }
        if population and any(groups.values()):
            standings = ((population.standing(name), at) for name, at in groups.items() if at & sampled)
            return {position: standing for standing, at in standings if standing for position in sorted(at)}
    return {}
