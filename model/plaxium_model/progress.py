"""How a long computation reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # (done, total). It may raise, to stop the computation.


def silent(done: int, total: int) -> None:
    """Report nothing."""


def portion(progress: Progress, index: int, parts: int) -> Progress:
    """The progress of part `index` (from 0) of a job in equal `parts`."""
    return lambda done, total: progress(100 * index + 100 * done // total, 100 * parts)
