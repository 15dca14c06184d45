"""Random labels and completion codes. Each begins with a letter, so that no spreadsheet takes it for a number."""

import re
import secrets

_UNMISTAKABLE = "23456789ACDEFHJKMNPRTUVWXY"


def new_label() -> str:
    return "p" + _random(10).lower()


def is_random_label(label: str) -> bool:
    """Whether `new_label` could have made it. An imported label can be anything, such as 1 or a recruiter ID."""
    return re.fullmatch(f"p[{_UNMISTAKABLE.lower()}]{{10}}", label) is not None


def new_completion_code() -> str:
    return "C" + _random(8)


def is_completion_code(text: str) -> bool:
    return re.fullmatch(f"C[{_UNMISTAKABLE}]{{8}}", text) is not None


def _random(length: int) -> str:
    return "".join(secrets.choice(_UNMISTAKABLE) for _ in range(length))
