"""Whatever spends money is first an offer, which a page or a command shows and asks about."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Offer:
    question: str  # names the amount
    notes: Sequence[str]
    accept: Callable[[], str]  # spends the money, and says what happened
    covers: Sequence[object] = ()  # who or what is paid for, where the words above do not say

    @property
    def fingerprint(self) -> str:
        """A page's confirmation holds this, so that a yes to one offer is never taken as a yes to another."""
        return hashlib.sha256(repr((self.question, self.notes, self.covers)).encode()).hexdigest()


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"
