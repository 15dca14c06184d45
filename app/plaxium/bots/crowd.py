"""Many bots at once, and how they fared."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

import numpy as np

from plaxium.analysis.models.noise import SimulatedPeople
from plaxium.bots.bot import Bot
from plaxium.bots.browser import Browser
from plaxium.errors import Refused
from plaxium.runs.run import Run, registered_prediction
from plaxium.store.database import Database

ARRIVALS_PER_S = 50  # until all that are wanted at once are under way


class Crowd:
    def __init__(
        self, db: Database, run: Run, url: str, count: int, pace_s: float | None = None, fetches_files: bool = True
    ) -> None:
        if run.source != "pilot":
            raise Refused(f"Bots go only through pilots, and {run.name} is a {run.source} run. Launch with --pilot.")
        with db.read() as connection:
            prediction = registered_prediction(connection, run)
        ratings = SimulatedPeople(run.study, prediction).ratings(count, np.random.default_rng()).swapaxes(0, 1)
        self._stopped, self._arrival_gap_s = Event(), 0 if pace_s == 0 else 1 / ARRIVALS_PER_S
        self.bots = [Bot(db, run, Browser(url, self._stopped, fetches_files), its, pace_s) for its in ratings]

    def go(self, at_once: int, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """`progress(done, total)` counts bots."""
        with ThreadPoolExecutor(at_once) as threads:
            try:
                going = [
                    threads.submit(bot.take_part, number * self._arrival_gap_s if number < at_once else 0)
                    for number, bot in enumerate(self.bots)
                ]
                for done, bot in enumerate(as_completed(going), 1):
                    bot.result()
                    progress(done, len(self.bots))
            finally:
                self.stop()

    def stop(self) -> None:
        self._stopped.set()

    @property
    def outcomes(self) -> Counter[str | None]:
        return Counter(bot.outcome for bot in self.bots)

    @property
    def retries(self) -> Counter[str]:
        return sum((bot.browser.traffic.retries for bot in self.bots), Counter[str]())

    @property
    def answers(self) -> int:
        return sum(len(bot.acknowledged) for bot in self.bots)

    def latency_ms(self, percentile: float) -> float:
        """Over every request that got a reply."""
        latencies_s = [seconds for bot in self.bots for seconds in bot.browser.traffic.latencies_s]
        return 1000 * float(np.percentile(latencies_s or [np.nan], percentile))
