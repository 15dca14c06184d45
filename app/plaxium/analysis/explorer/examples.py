"""Examples as people type them."""

import re

from plaxium.errors import Refused

MAX_EXAMPLES = 200
MAX_CHARACTERS = 600  # They travel in the address, whose length servers limit.


def read_examples(text: str) -> list[str]:
    """Spaces, commas or semicolons separate them, and `horse x3` is three horses."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The examples can take at most {MAX_CHARACTERS:,} characters. Write a repeat as in 5x20.")
    examples: list[str] = []
    for word in (
        re.sub(r"\s*[xX×*]\s*(?=[0-9])", "×", " ".join(text.split())).replace(";", ",").replace(",", " ").split()
    ):
        repeated = re.fullmatch(r"([^×]+)×([0-9]+)", word)
        example, times = (repeated[1], int(repeated[2])) if repeated else (word, 1)
        if len(examples) + times > MAX_EXAMPLES:
            raise Refused(f"The explorer takes at most {MAX_EXAMPLES} examples of each sort, counting repeats.")
        examples += [example] * times
    return examples
