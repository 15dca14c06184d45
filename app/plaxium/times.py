"""Times as text. They are stored as seconds since 1970, and always shown in UTC."""

import time


def iso_time(seconds: float | None) -> str | None:
    """For files and scripts."""
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def utc_time(seconds: float | None) -> str:
    """For people."""
    return "" if seconds is None else time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
