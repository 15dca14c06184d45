"""Approval in bulk, of exactly the submissions that the review advises."""

from collections.abc import Callable, Sequence

from plaxium.errors import Refused
from plaxium.payments.ledger import Charge, spending
from plaxium.payments.offer import Offer, people
from plaxium.payments.posting import currency_of
from plaxium.payments.review import Advice, summary
from plaxium.recruiters.money import money
from plaxium.runs.run import Run
from plaxium.store.database import Database


def offer_approvals(
    db: Database, run: Run, advice: Sequence[Advice], cents: int, batch_size: int, approve: Callable[[list[str]], None]
) -> Offer:
    """`approve` takes the IDs of one batch of submissions. `cents` is the reward."""
    due = [
        (entry.submission.id, Charge(entry.person.label, cents, entry.person.id))
        for entry in advice
        if entry.action == "approve" and entry.person
    ]
    if not due:
        raise Refused(f"There is nobody to approve ({summary(advice)}).")

    def amount(count: int) -> str:
        return f"{people(count)}, {money(count * cents, currency_of(run))}"

    def accept() -> str:
        for start in range(0, len(due), batch_size):
            ids, charges = zip(*due[start : start + batch_size], strict=True)
            with spending(db, run, "approval", charges, f"approval of {amount(len(ids))}", again_if=["unsure"]):
                approve(list(ids))
        return f"Approved {amount(len(due))}."

    notes = [
        f"Each gets {money(cents, currency_of(run))}, from the money that was set aside when the study was posted.",
        f"The review found {summary(advice)}. Nobody is rejected.",
    ]
    return Offer(f"Approve {amount(len(due))}?", notes, accept, due)
