"""CloudResearch Connect. It adds the IDs to the link by itself, and its project wizard gives the way back."""

import re
from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from plaxium.errors import Refused
from plaxium.recruiting.money import Currency
from plaxium.recruiting.owed import Account, Debt
from plaxium.recruiting.query import optional_ids, read_id
from plaxium.recruiting.service import PayingRecruiter
from plaxium.runs.recruiter import Arrival, Exit, Outcome, Query
from plaxium.runs.run import Run


class Connect(PayingRecruiter):
    label = "CloudResearch Connect"
    about = "You post the project and pay on Connect's site."
    trial_query = "?participantId=trial{}"
    has_lifelong_ids = True
    pays_screen_outs = True
    least_hourly_cents: ClassVar[dict[Currency, int]] = {"USD": 750}

    completion_url: str | None = Field(
        None, title="Redirect URL", description="Where finishers go, from Connect's project wizard."
    )
    finished_code: str | None = Field(
        None, title="Completion code", description="Connect's code, if the project asks finishers to type one."
    )
    partial_url: str | None = Field(
        None, title="Partial completion URL", description="Where those who leave early go, if they get part pay."
    )

    def model_post_init(self, context: object) -> None:
        super().model_post_init(context)
        for url in filter(None, (self.completion_url, self.partial_url)):
            if not re.fullmatch(r"https://[^\s/]+/\S*", url):
                raise Refused(f"{url[:80]!r} is not a whole address. Copy it from Connect, from https:// to its end.")

    def read_arrival(self, query: Query) -> Arrival:
        return Arrival(read_id(query, "participantId"), optional_ids(query, "assignmentId", "projectId"))

    def describe_exit(self, outcome: Outcome, arrival: Arrival, completion_code: str | None) -> Exit:
        if completion_code:
            # Beside a redirect, our own code would only tempt people to type it into Connect.
            return Exit(self.finished_code or (None if self.completion_url else completion_code), self.completion_url)
        is_partial = outcome in ("failed_quiz", "screened_out") and self.partial_url
        return Exit(url=self.partial_url) if is_partial else Exit(note="return_task")

    def problems(self, study_minutes: float) -> list[str]:
        way_back = (
            "Finishers could not tell Connect that they are done. Copy the redirect URL (--completion-url) "
            "or the completion code (--finished-code) from Connect's project wizard."
        )
        return super().problems(study_minutes) + ([] if self.completion_url or self.finished_code else [way_back])

    def screening_problems(self) -> list[str]:
        unpaid = (
            "The study screens people out, and they could not be paid. Turn on partial completes in Connect's "
            "project wizard, and copy the address that it gives (--partial-url)."
        )
        return [] if self.partial_url else [unpaid]

    def next_step(self, run: Run) -> str:
        return "Next: paste the link into Connect as the project's URL."

    def pay_owed(self, account: Account) -> Iterator[Debt]:
        yield from account.unknown_reward()
        if account.record.status == "failed_quiz" and self.partial_url:
            yield account.perhaps_paid("They failed the quiz, and earned part pay.")
