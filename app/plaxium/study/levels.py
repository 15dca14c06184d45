"""The two ways in which a study file differs between cells: `when` on a block, and `by_FACTOR` on a value."""

from collections.abc import Iterable, Mapping
from typing import Any

from plaxium.study.place import Place
from plaxium.study.problems import MOST_PROBLEMS_SHOWN, StudyError, refuse, suggest
from plaxium.study.source import Conditions

Factors = Mapping[str, tuple[str, ...]]


def levels_wanted(conditions: Conditions, factors: Factors) -> dict[str, list[str]]:
    """For each factor that the conditions name, the levels that meet them all."""
    wanted: dict[str, list[str]] = {}
    for when, place in conditions:
        if not isinstance(when, dict):
            raise StudyError([f'{place}: write `when` as when.frame = "category".'])
        for factor, value in when.items():
            chosen = [str(level) for level in (value if isinstance(value, list) else [value])]
            _require_known(factor, chosen, factors, place.at(factor), "when")
            wanted[factor] = [level for level in wanted.get(factor, factors[factor]) if level in chosen]
    return wanted


def for_cell(value: Any, levels: Mapping[str, str], factors: Factors, place: Place) -> Any:
    """`value` with each `by_FACTOR` table replaced by its entry for this cell."""
    if isinstance(value, list):
        return list(_each_for_cell(dict(enumerate(value)), levels, factors, place).values())
    if not isinstance(value, dict):
        return value
    key = next((key for key in value if key.startswith("by_")), None)
    if key is None:
        return _each_for_cell(value, levels, factors, place)

    for name in (name for name in value if name.startswith("by_")):
        if not isinstance(value[name], dict):
            fix = f"write `{name}` after a key and before a level, as in text.{name}.LEVEL = …"
            raise StudyError([f"{place.at(name)}: {fix}"])
        _require_known(name.removeprefix("by_"), value[name], factors, place.at(name), name)
    factor, choices, place = key.removeprefix("by_"), value[key], place.at(key)
    if other := next((name for name in value if name != key), None):
        raise StudyError([f"{place}: `{key}` cannot stand beside `{other}`. Write each line as KEY.{key}.LEVEL = …"])
    if (level := levels[factor]) not in choices:
        fault = f"`{place.path[-2]}.{key}` has nothing for the level `{level}`"
        raise StudyError([f"{place}: {fault}. Add a line for it."])
    return for_cell(choices[level], levels, factors, place.at(level))


def _each_for_cell(table: dict[Any, Any], levels: Mapping[str, str], factors: Factors, place: Place) -> dict[Any, Any]:
    """Reports every faulty entry, since a new level needs a new line under many keys."""
    chosen, problems = {}, list[str]()
    for name, entry in table.items():
        try:
            chosen[name] = for_cell(entry, levels, factors, place.at(name))
        except StudyError as error:
            problems += error.problems
            if len(problems) > MOST_PROBLEMS_SHOWN:
                break
    refuse(problems)
    return chosen


def _require_known(factor: str, chosen: Iterable[str], factors: Factors, place: Place, key: str) -> None:
    if factor not in factors:
        raise StudyError([f"{place}: in `{key}`, `{factor}` is not in [factors]: {suggest(factor, factors)}"])
    for level in chosen:
        if level not in factors[factor]:
            fault = f"in `{key}`, `{level}` is not a level of {factor}"
            raise StudyError([f"{place.at(level)}: {fault}: {suggest(level, factors[factor])}"])
