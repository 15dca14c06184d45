"""Parameter values as a page's sliders give them."""

from collections.abc import Mapping

from plaxium.errors import Refused
from plaxium.runs.responses import number_within
from plaxium_model import Model
from plaxium_model.models import Values


def slider_values(model: Model, typed: Mapping[str, str], usual: Values) -> dict[str, float]:
    """`usual`, apart from what is typed. Beyond a slider's range a prediction can be slow, so that is refused."""
    values = dict(usual)
    for parameter in model.parameters:
        if (text := typed.get(parameter.name)) is None:
            continue
        lower, upper = min(parameter.lower, usual[parameter.name]), max(parameter.upper, usual[parameter.name])
        if (number := number_within(text, lower, upper)) is None:
            raise Refused(f"{parameter.name} must be a number from {lower:g} to {upper:g}.")
        values[parameter.name] = number
    return values
