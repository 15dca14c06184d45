"""How participants arrive and leave. The clients that post studies and pay people are separate."""

from plaxium.recruiters.base import Recruiter
from plaxium.recruiters.link import Link

RECRUITERS: dict[str, type[Recruiter]] = {"link": Link}
