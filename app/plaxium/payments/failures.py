"""How a request to a recruiter can fail. What matters is whether the recruiter may have acted on it."""

import time
from collections.abc import Callable
from typing import TypeVar

from plaxium.errors import Refused

T = TypeVar("T")

TIMEOUT_S = 20.0
PAUSES_S = (0.5, 1, 2, 4)


class NotDone(Refused):
    """The recruiter certainly did nothing."""


class Throttled(NotDone):
    pass


class Unsure(Refused):
    """No clear answer came, so the recruiter may or may not have acted."""


def patiently(request: Callable[[], T], harmless: bool) -> T:
    """Tries again when throttled. Only a `harmless` request is repeated after an unclear answer."""
    passing = (Throttled, Unsure) if harmless else (Throttled,)
    for pause_s in PAUSES_S:
        try:
            return request()
        except passing:
            time.sleep(pause_s)
    return request()
