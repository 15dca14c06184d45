"""SONA Systems. The server grants the credit, because the client-side redirect would show participants the token."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from pydantic import Field

from plaxium.recruiting.ledger import Offer
from plaxium.recruiting.owed import Account, Debt
from plaxium.recruiting.query import read_id
from plaxium.recruiting.service import Service
from plaxium.recruiting.sona import credits
from plaxium.recruiting.sona.credits import WHERE_TO_FIND
from plaxium.runs.recruiter import Arrival, Exit, Outcome, Query
from plaxium.runs.run import Run
from plaxium.store.database import Database


class Sona(Service):
    label = "SONA"
    about = "A university's participant pool. Finishers get their credit automatically."
    link_query = "?survey_code=%SURVEY_CODE%"
    trial_query = "?survey_code={}"
    why_no_bar = "SONA's codes change with each sign-up, so nobody can be barred. Use SONA's disqualifiers instead."
    screening_options = ("credit_screened_out",)
    chores = (credits.grant_due_credits,)
    tab_actions: ClassVar = {
        "credit-url": lambda db, run, form: credits.set_credit_url(db, run, form.text("credit_url")),
        "credit": lambda db, run, form: credits.grant_now(db, run, form.text("participant")),
    }

    # It holds the token, so it is kept apart from the run's settings, which pages and exports show.
    credit_url: str | None = Field(None, exclude=True, repr=False, title="Completion URL", description=WHERE_TO_FIND)
    credit_screened_out: bool = Field(
        False, title="Credit those who are screened out", description="They get the study's whole credit."
    )

    def model_post_init(self, _: object) -> None:
        if self.credit_url:
            credits.credit_address(self.credit_url)

    def read_arrival(self, query: Query) -> Arrival:
        return Arrival(read_id(query, "survey_code", re.compile(r"[0-9]+")))

    def describe_exit(self, outcome: Outcome, arrival: Arrival, completion_code: str | None) -> Exit:
        if outcome == "screened_out" and self.credit_screened_out:
            return Exit(arrival.recruiter_id, note="credit_follows")
        return Exit(completion_code, note="credit_follows" if completion_code else None)

    def problems(self, study_minutes: float) -> list[str]:
        return [] if self.credit_url else [f"No completion URL (--credit-url) is set for credits. {WHERE_TO_FIND}"]

    def after_launch(self, db: Database, run: Run) -> None:
        if self.credit_url:
            credits.set_credit_url(db, run, self.credit_url)

    def next_step(self, run: Run) -> str:
        return "Next: paste the link into SONA as the Study URL of an Online External Study."

    def tab_values(self, db: Database, run: Run) -> dict[str, Any]:
        return {"credits": credits.credits_of(db, run), "has_url": credits.credit_url(db, run) is not None}

    def warnings(self, db: Database, run: Run) -> list[str]:
        failed = credits.failed_credits(db, run)
        return super().warnings(db, run) + ([f"SONA credits that have failed: {failed}."] if failed else [])

    def pay_owed(self, account: Account) -> Iterator[Debt]:
        record, tried = account.record, [payment.status for payment in account.payments if payment.kind == "credit"]
        is_earned = record.completion_code or (account.payee.screened_out and self.credit_screened_out)
        if "done" not in tried and (tried or is_earned):
            grant = partial(credits.grant_now, account.db, account.run, record.label)
            offer = Offer("Grant their SONA credit now?", [], grant)
            yield Debt(record, "Their SONA credit has not been granted.", lambda: offer)
