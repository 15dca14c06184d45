"""Signs that a participant's data may be poor. A flag excludes nobody unless the launch declared that it should."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Flag = Literal[
    "too_fast",
    "many_quiz_attempts",
    "left_tab",
    "reloaded",
    "long_gap",
    "identical_ratings",
    "automation",
    "untyped_text",
]

MANY_QUIZ_FAILURES = 3
LONG_GAP_S = 600
# The page holds every screen this long, so that a double click cannot answer the next one.
SHORTEST_WAIT_S = 0.3
CLOCK_SLACK_S = 0.1

FLAGS: dict[Flag, str] = {
    "too_fast": "Answered a screen sooner than its wait allows",
    "many_quiz_attempts": f"Failed the quiz {MANY_QUIZ_FAILURES} or more times",
    "left_tab": "Switched to another tab or app",
    "reloaded": "Reloaded or reopened a screen, which restarts its response time",
    "long_gap": f"Spent more than {LONG_GAP_S // 60} minutes on one screen",
    "identical_ratings": "Gave the same rating to everything",
    "automation": "The browser reported that a program controls it, or sent no timing",
    "untyped_text": "The browser reported text that was pasted or inserted, not typed. It may be their own",
}


def join_flags(flags: Iterable[str]) -> str:
    """As stored and exported: separated by spaces, in a fixed order."""
    present = set(flags)
    return " ".join(flag for flag in FLAGS if flag in present)


@dataclass
class Stopwatch:
    """Times one person's screens within this process, by a clock that cannot be set."""

    turn: int = 0
    started_s: float = -math.inf
    clock_offset_s: float = 0

    def start(self, turn: int) -> None:
        self.turn, self.started_s = turn, time.monotonic()
        self.clock_offset_s = time.time() - self.started_s

    def check(self, turn: int, elapsed_s: float, wait_s: float, browser_s: float | None) -> tuple[float, list[Flag]]:
        """The time spent on a screen, and its flags.

        `elapsed_s` is by the time of day, which can jump and can differ between hosts. So a flag needs a witness:
        this stopwatch if it was started for this screen, and otherwise the browser. A script that lies about its time
        is caught as soon as one process has had two of its answers too close together.
        """
        now_s = time.monotonic()
        if turn == self.turn:
            spent_s = witnessed_s = elapsed_s - (time.time() - now_s - self.clock_offset_s)
        else:
            at_most_s = now_s - self.started_s if turn > self.turn else math.inf
            spent_s, witnessed_s = elapsed_s, min(at_most_s, math.inf if browser_s is None else browser_s)
        flags = _timing_flags(elapsed_s, wait_s)
        return max(spent_s, 0), flags if flags == _timing_flags(witnessed_s, wait_s) else []


@lru_cache(maxsize=10_000)
def stopwatch_of(token: str) -> Stopwatch:
    return Stopwatch()


def _timing_flags(elapsed_s: float, wait_s: float) -> list[Flag]:
    if elapsed_s < max(wait_s, SHORTEST_WAIT_S) - CLOCK_SLACK_S:
        return ["too_fast"]
    return ["long_gap"] if elapsed_s > wait_s + LONG_GAP_S else []


def rating_flags(given: Sequence[float]) -> list[Flag]:
    return ["identical_ratings"] if len(given) > 2 and len(set(given)) == 1 else []
