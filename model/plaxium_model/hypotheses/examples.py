"""From a list of examples to counts by position."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from plaxium_model.errors import ModelError
from plaxium_model.inputs import Sample


def sample_of(
    examples: Iterable[int | str],
    items: int | Sequence[int | str] = 100,
    frame: str = "property",
    negative: Iterable[int | str] = (),
) -> Sample:
    """Count examples, repeats included. `items` lists the names in order, or is K for the numbers 1 to K.

    Letter case and surrounding spaces do not matter. The default frame is strong sampling.
    """
    names = [str(item) for item in (range(1, items + 1) if isinstance(items, int) else items)]
    index = {name.strip().casefold(): position for position, name in enumerate(names)}

    def count(given: Iterable[int | str]) -> list[int]:
        counts = [0] * len(names)
        for example in [given] if isinstance(given, str) else given:
            key = str(example).strip().casefold()
            if key in index:
                counts[index[key]] += 1
            elif isinstance(items, int):
                raise ModelError(f"An example must be a whole number from 1 to {items}, not {example!r}.")
            else:
                raise unknown_name("item", str(example), names)
        return counts

    return Sample(frame, count(examples), count(negative))


def unknown_name(kind: str, name: str, known: Sequence[str]) -> ModelError:
    close = get_close_matches(name.casefold(), known, n=1)
    advice = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    return ModelError(f"There is no {kind} {name!r}. {advice}")
