"""A run's study on Prolific: publish, pause, resume and top up."""

from typing import Any

from plaxium.errors import Refused
from plaxium.payments.ledger import Charge, spending
from plaxium.payments.offer import Offer
from plaxium.payments.posting import currency_of, posting_of, recruiter_of, require_open, save_posting
from plaxium.payments.prolific import api
from plaxium.payments.prolific.previews import REASON, previews_of_draft
from plaxium.payments.review import AWAITING, PAID
from plaxium.recruiters.money import SYMBOLS, money
from plaxium.recruiters.prolific import Prolific
from plaxium.runs.exclusion import exclude
from plaxium.runs.places import places_by_cell
from plaxium.runs.run import Run, find_run
from plaxium.store.database import Database

RECRUITING = ("ACTIVE", "PUBLISHING", "SCHEDULED")


def remember(db: Database, run: Run, study: dict[str, Any], logged: str = "") -> Run:
    """Keeps what Prolific said, so that pages need not ask it. Returns the run with that posting."""
    posting = {
        "id": study["id"],
        "status": study["status"],
        "places": int(study["total_available_places"]),
        "reward_cents": round(study["reward"]),
        "currency": study.get("currency_code") if study.get("currency_code") in SYMBOLS else currency_of(run),
        "stopped": run.status != "open" and study["status"] not in RECRUITING,
    }
    save_posting(db, run, posting, logged)
    return find_run(db, run.name)


def refreshed(db: Database, run: Run) -> Run:
    """The study can also be changed on Prolific's site."""
    recruiter_of(run, Prolific)
    return remember(db, run, api.ask("GET", _path(run)))


def describe(run: Run) -> str:
    posting = posting_of(run)
    places = f"{posting['places']:,} places at {money(posting['reward_cents'], currency_of(run))}"
    return f"The study {posting['id']} is {posting['status'].lower()}, with {places}."


def offer_to_publish(db: Database, run: Run) -> Offer:
    run = refreshed(db, run)
    require_open(run)
    _require_status(run, "UNPUBLISHED")
    places, reward = posting_of(run)["places"], posting_of(run)["reward_cents"]
    cents = api.cost_cents(reward, places)
    what = f"{places:,} places at {money(reward, currency_of(run))}, {money(cents, currency_of(run))} with fees"
    previews = previews_of_draft(db, run, posting_of(run)["id"]) if run.source == "real" else []

    def accept() -> str:
        for preview in previews:
            exclude(db, preview, REASON)
        # Prolific publishes only a draft, so it refuses a repeat itself.
        with spending(db, run, "places", [Charge("first", cents)], f"publishing {what}", ["unsure", "done"]):
            _transition(db, run, "PUBLISH")
        return "The study is published. Participants can now start."

    notes = ["Prolific sets the money aside now, and participants can start at once."]
    notes += [f"{preview.label} was a preview, and will be excluded from the results." for preview in previews]
    return Offer(f"Publish {what}?", notes + _surplus(places, run.places_wanted), accept)


def offer_to_top_up(db: Database, run: Run, total: int | None) -> Offer:
    """`total` is the new number of places, so that a repeat changes nothing. The default is as many as fill the run."""
    run = refreshed(db, run)
    require_open(run)
    if posting_of(run)["status"] == "UNPUBLISHED":
        raise Refused("The study is still a draft. Change its places on Prolific's site, and then publish it.")
    places, reward, needed = posting_of(run)["places"], posting_of(run)["reward_cents"], _places_needed(db, run)
    total = needed if total is None else total
    if total <= places:
        raise Refused(f"The study already has {places:,} places, and {needed:,} fill the run. Places can only rise.")
    cents = api.cost_cents(reward, total - places)
    what = f"from {places:,} to {total:,} places, {money(cents, currency_of(run))} with fees"

    def accept() -> str:
        with spending(db, run, "places", [Charge(str(total), cents)], f"top-up {what}", ["unsure"]):
            study = api.ask("PATCH", _path(run), {"total_available_places": total})
        remember(db, run, study)
        return f"The study now has {total:,} places."

    return Offer(f"Top up {what}?", _surplus(total, needed), accept)


def pause(db: Database, run: Run) -> str:
    _require_status(refreshed(db, run), "ACTIVE")
    _transition(db, run, "PAUSE")
    return "The study on Prolific is paused. Those under way can finish."


def resume(db: Database, run: Run) -> str:
    require_open(run)
    _require_status(refreshed(db, run), "PAUSED")
    _transition(db, run, "START")
    return "The study on Prolific is recruiting again."


def _transition(db: Database, run: Run, action: str) -> None:
    study = api.ask("POST", f"{_path(run)}transition/", {"action": action})
    remember(db, run, study, f"{action.lower()} on Prolific")


def _places_needed(db: Database, run: Run) -> int:
    """An excluded finisher uses up a place on Prolific, but none here."""
    used = sum(submission.state in AWAITING | PAID for submission in api.submissions(posting_of(run)["id"]))
    with db.read() as connection:
        return used + sum(max(0, run.per_cell - places.usable) for places in places_by_cell(connection, run))


def _surplus(places: int, needed: int) -> list[str]:
    warning = f"{needed:,} places fill the run. The rest would be turned away, unless you raise the number a cell."
    return [warning] if places > needed else []


def _require_status(run: Run, wanted: str) -> None:
    if (status := posting_of(run)["status"]) != wanted:
        raise Refused(f"The study on Prolific is {status.lower()}, and this needs it to be {wanted.lower()}.")


def _path(run: Run) -> str:
    return f"/studies/{posting_of(run)['id']}/"
