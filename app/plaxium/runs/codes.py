"""Random labels and completion codes. Each begins with a letter, so that no spreadsheet takes it for a number."""

import secrets

_UNMISTAKABLE = "23456789ACDEFHJKMNPRTUVWXY"


def new_label() -> str:
    return "p" + _random(10).lower()


def new_completion_code() -> str:
    return "C" + _random(8)


def _random(length: int) -> str:
    return "".join(secrets.choice(_UNMISTAKABLE) for _ in range(length))
