"""The two ways in which a study file differs between cells: `when` on a block, and `by_FACTOR` on a value."""

from collections.abc import Iterable, Mapping
from typing import Any

from plaxium.study.problems import StudyError, suggest

Factors = Mapping[str, tuple[str, ...]]


def applies(when: Any, levels: Mapping[str, str], factors: Factors, place: str) -> bool:
    if not isinstance(when, dict):
        raise StudyError([f'{place}: write `when` as when.frame = "category".'])
    wanted = {
        factor: [str(x) for x in (value if isinstance(value, list) else [value])] for factor, value in when.items()
    }
    for factor, chosen in wanted.items():
        _require_known(factor, chosen, factors, f"{place}: in `when`")
    return all(levels[factor] in chosen for factor, chosen in wanted.items())


def for_cell(value: Any, levels: Mapping[str, str], factors: Factors, place: str) -> Any:
    """`value` with each `by_FACTOR` table replaced by its entry for this cell."""
    if isinstance(value, list):
        return [for_cell(entry, levels, factors, place) for entry in value]
    if not isinstance(value, dict):
        return value
    key = next((key for key in value if key.startswith("by_")), None)
    if key is None:
        return {name: for_cell(entry, levels, factors, place) for name, entry in value.items()}

    factor, choices = key.removeprefix("by_"), value[key]
    if len(value) > 1 or not isinstance(choices, dict):
        raise StudyError([f"{place}: write `{key}` after a key and before a level, as in text.{key}.LEVEL = …"])
    _require_known(factor, choices, factors, f"{place}: in `{key}`")
    if levels[factor] not in choices:
        raise StudyError([f"{place}: `{key}` has nothing for the level `{levels[factor]}`. Add a line for it."])
    return for_cell(choices[levels[factor]], levels, factors, place)


def _require_known(factor: str, chosen: Iterable[str], factors: Factors, place: str) -> None:
    if factor not in factors:
        raise StudyError([f"{place}, `{factor}` is not in [factors]: {suggest(factor, factors)}"])
    for level in chosen:
        if level not in factors[factor]:
            raise StudyError([f"{place}, `{level}` is not a level of {factor}: {suggest(level, factors[factor])}"])
