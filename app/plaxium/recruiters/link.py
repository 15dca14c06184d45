"""A plain link, for labs and classrooms."""

from collections.abc import Mapping

from pydantic import Field

from plaxium.recruiters.base import Arrival, Exit, Outcome, Recruiter, find_parameter, read_id


class Link(Recruiter):
    label = "Plain link"
    about = "For a lab or a class. Each finisher gets a code of their own."

    require_id: bool = Field(
        False, title="Require an ID", description="Let in only those whose link ends in ?pid= and their ID."
    )

    def read_arrival(self, query: Mapping[str, str]) -> Arrival:
        anonymous = find_parameter(query, "pid") is None and not self.require_id
        return Arrival(None if anonymous else read_id(query, "pid"))

    def describe_exit(self, outcome: Outcome, arrival: Arrival, completion_code: str | None) -> Exit:
        return Exit(code=completion_code)
