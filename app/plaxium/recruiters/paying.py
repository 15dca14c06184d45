"""What the recruiters that pay have in common: a reward, and the least that it may be."""

import math
from typing import ClassVar

from pydantic import Field

from plaxium.recruiters.base import Recruiter
from plaxium.recruiters.money import Currency, money, read_cents


class PayingRecruiter(Recruiter):
    sends_replacements = True
    least_hourly_cents: ClassVar[dict[Currency, int]] = {"USD": 0}

    reward: str | None = Field(None, title="Reward", description="What each finisher is paid, such as 1.50.")
    minutes: float | None = Field(
        None, gt=0, le=600, title="Minutes", description="How long most people take. The default is the study's own."
    )

    @property
    def pays_in(self) -> Currency:
        return "USD"

    @property
    def reward_cents(self) -> int | None:
        return None if self.reward is None else read_cents(self.reward, self.pays_in)

    def model_post_init(self, _: object) -> None:
        self.reward_cents  # noqa: B018  A reward that cannot be read is refused at once, in a pilot too.

    def whole_minutes(self, study_minutes: float) -> int:
        return math.ceil(self.minutes or study_minutes)

    def pay_problems(self, cents: int | None, study_minutes: float) -> list[str]:
        minutes, hourly = self.whole_minutes(study_minutes), self.least_hourly_cents[self.pays_in]
        least = max(1, math.ceil(hourly * minutes / 60))
        fix = f"Set the reward (--reward) to at least {money(least, self.pays_in)}."
        if cents is None:
            return [f"No reward is set. {fix}"]
        if cents >= least:
            return []
        rate = f" of {money(hourly, self.pays_in)} an hour" if hourly else ""
        return [f"{money(cents, self.pays_in)} for {minutes} minutes is below {self.label}'s minimum{rate}. {fix}"]

    def problems(self, study_minutes: float) -> list[str]:
        return self.pay_problems(self.reward_cents, study_minutes)
