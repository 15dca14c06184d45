"""A plain link, for labs and classrooms."""

from collections.abc import Mapping

from plaxium.recruiters.base import Arrival, Exit, Outcome, Recruiter, read_id


class Link(Recruiter):
    label = "Plain link"

    def read_arrival(self, query: Mapping[str, str]) -> Arrival:
        return Arrival(read_id(query, "pid") if "pid" in query else None)

    def describe_exit(self, outcome: Outcome, arrival: Arrival, completion_code: str | None) -> Exit:
        return Exit(code=completion_code)
