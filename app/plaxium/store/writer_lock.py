"""SQLite has one writer, and those who wait for it poll less and less often, so a busy rival can starve them.

Writers queue here instead, and are woken at once. The queue is only for fairness: SQLite's own lock keeps data safe.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

if sys.platform == "win32":  # where the server is one process
    _threads = Lock()

    @contextmanager
    def writers_turn(database_path: str) -> Iterator[None]:
        with _threads:
            yield

else:
    import fcntl

    @contextmanager
    def writers_turn(database_path: str) -> Iterator[None]:
        file = os.open(f"{database_path}-lock", os.O_RDONLY | os.O_CREAT, 0o644)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough if a child process has the file too
            os.close(file)
