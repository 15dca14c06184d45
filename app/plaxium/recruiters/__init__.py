"""How participants arrive and leave. The clients that post studies and pay people are in `plaxium.payments`."""

from plaxium.recruiters.base import Recruiter
from plaxium.recruiters.connect import Connect
from plaxium.recruiters.link import Link
from plaxium.recruiters.mturk import MTurk
from plaxium.recruiters.prolific import Prolific
from plaxium.recruiters.sona import Sona

RECRUITERS: dict[str, type[Recruiter]] = {
    "link": Link,
    "prolific": Prolific,
    "sona": Sona,
    "connect": Connect,
    "mturk": MTurk,
}
