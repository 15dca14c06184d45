"""Signs that a participant's data may be poor. A flag excludes nobody unless the launch declared that it should."""

from collections.abc import Iterable
from typing import Literal

Flag = Literal["too_fast", "many_quiz_attempts", "left_tab", "reloaded", "long_gap", "identical_ratings", "automation"]

MANY_QUIZ_FAILURES = 3
LONG_GAP_S = 600
# The page holds every screen this long, so that a double click cannot answer the next one.
SHORTEST_WAIT_S = 0.3
# Allows for the clocks of different hosts.
CLOCK_SLACK_S = 0.1

FLAGS: dict[Flag, str] = {
    "too_fast": "Answered a screen sooner than its wait allows",
    "many_quiz_attempts": f"Failed the quiz {MANY_QUIZ_FAILURES} or more times",
    "left_tab": "Switched to another tab or app",
    "reloaded": "Reloaded or reopened a screen, which restarts its response time",
    "long_gap": f"Spent more than {LONG_GAP_S // 60} minutes on one screen",
    "identical_ratings": "Gave the same rating to everything",
    "automation": "The browser reported that a program controls it, or sent no timing",
}


def join_flags(flags: Iterable[str]) -> str:
    """As stored and exported: separated by spaces, in a fixed order."""
    present = set(flags)
    return " ".join(flag for flag in FLAGS if flag in present)


def timing_flags(elapsed_s: float, wait_s: float) -> list[Flag]:
    if elapsed_s < max(wait_s, SHORTEST_WAIT_S) - CLOCK_SLACK_S:
        return ["too_fast"]
    return ["long_gap"] if elapsed_s > wait_s + LONG_GAP_S else []


def rating_flags(ratings: Iterable[int | None]) -> list[Flag]:
    given = [rating for rating in ratings if rating is not None]
    return ["identical_ratings"] if len(given) > 2 and len(set(given)) == 1 else []
