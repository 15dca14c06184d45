"""Makes a run's study on Prolific, or adopts one that was made by hand. Neither spends anything."""

import html
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from plaxium.errors import Refused
from plaxium.payments.posting import DESCRIPTION, TITLE, recruiter_of, reward_to_post
from plaxium.payments.prolific import api
from plaxium.payments.prolific.study import remember
from plaxium.recruiters.prolific import Prolific
from plaxium.runs.run import Run, find_run
from plaxium.settings import Settings
from plaxium.store.database import Database

COUNTRIES = {"UK": "0", "US": "1"}
# By outcome: what it is for, Prolific's type of code, and the reason given for asking for a return.
CODES = {
    "finished": ("Finished", "COMPLETED", None),
    "declined": ("Declined or withdrew", "NO_CONSENT", "Did not give consent, or withdrew it"),
    "failed_quiz": ("Failed the quiz", "OTHER", "Failed the comprehension check at every attempt"),
    "full": ("Turned away", "OTHER", "The study had no place for you"),
}


@dataclass(frozen=True)
class Listing:
    """What participants read on Prolific, and who may take part."""

    title: str = TITLE
    description: str = DESCRIPTION
    reward: str | None = None
    countries: tuple[str, ...] = ()
    min_approval: int | None = None
    project: str | None = None


def code_table(run: Run) -> list[tuple[str, str, str]]:
    """Who gets each code, the code, and what Prolific should do: for a study that is set up by hand."""
    codes = recruiter_of(run, Prolific).codes.items()
    return [(CODES[o][0], code, "Request a return" if CODES[o][2] else "Manually review") for o, code in codes]


def create_draft(db: Database, run: Run, listing: Listing, settings: Settings) -> str:
    prolific = recruiter_of(run, Prolific)
    cents = reward_to_post(run, prolific, listing.reward, settings)
    draft = {
        "name": listing.title,
        "internal_name": run.name,
        "description": html.escape(listing.description, quote=False),
        "external_study_url": run.link(settings.base_url),
        "prolific_id_option": "url_parameters",
        "total_available_places": run.places_wanted,
        "estimated_completion_time": prolific.whole_minutes(run.study.minutes),
        "reward": cents,
        "completion_codes": [_completion_code(outcome, code) for outcome, code in prolific.codes.items()],
        "filters": _filters(db, run, listing),
    }
    study = api.ask("POST", "/studies/", draft | ({"project": listing.project} if listing.project else {}))
    remember(db, run, study, f"draft {study['id']} made on Prolific")
    return f"The draft {study['id']} is on Prolific. Nobody sees it, and nothing is spent, until you publish it."


def attach(db: Database, run: Run, pasted: str) -> str:
    """`pasted` is the study's ID, or the address of its page on Prolific."""
    recruiter_of(run, Prolific)
    if run.posting:
        raise Refused(f"The run {run.name} is already on Prolific, as {run.posting['id']}.")
    found = re.search(r"(?:^|/studies/)(\w+)(?:[/?#]|$)", pasted.strip(), re.ASCII)
    if found is None:
        raise Refused("Give the study's ID, or the address of its page on Prolific.")
    study = api.ask("GET", f"/studies/{found[1]}/")
    link = study.get("external_study_url") or ""
    if urlsplit(link).path.rstrip("/").lower() != f"/s/{run.name}":
        raise Refused(f"That study sends people to {link}, which is not the link of the run {run.name}.")
    remember(db, run, study, f"study {study['id']} on Prolific attached")
    return f"The run {run.name} now goes with the study {study['id']} on Prolific."


def _completion_code(outcome: str, code: str) -> dict[str, Any]:
    _, kind, reason = CODES[outcome]
    action = {"action": "REQUEST_RETURN", "return_reason": reason} if reason else {"action": "MANUALLY_REVIEW"}
    return {"code": code, "code_type": kind, "actions": [action]}


def _filters(db: Database, run: Run, listing: Listing) -> list[dict[str, Any]]:
    barred = (find_run(db, name).posting for name in run.settings.bar_runs)
    selected = {
        "current-country-of-residence": [value for name, value in COUNTRIES.items() if name in listing.countries],
        # So that those whom the run would turn away are not invited at all.
        "previous_studies_blocklist": [posting["id"] for posting in barred if posting],
    }
    filters: list[dict[str, Any]] = [{"filter_id": k, "selected_values": v} for k, v in selected.items() if v]
    if listing.min_approval:
        filters.append({"filter_id": "approval_rate", "selected_range": {"lower": listing.min_approval, "upper": 100}})
    return filters
