"""A run's credit address. It holds SONA's token, so it is kept where no page or export looks."""

from plaxium.payments.posting import recruiter_of
from plaxium.recruiters.sona import Sona, credit_address
from plaxium.runs import audit
from plaxium.runs.run import Run
from plaxium.store.database import Database
from plaxium.store.shared_values import get_value, set_value


def set_credit_url(db: Database, run: Run, pasted: str) -> str:
    recruiter_of(run, Sona)
    address = credit_address(pasted)
    with db.write() as connection:
        set_value(connection, f"sona_credit_url_{run.id}", address)
        audit.record(connection, "posting", run.name, "SONA's completion URL was set")
    return "The completion URL is saved."


def credit_url(db: Database, run: Run) -> str | None:
    with db.read() as connection:
        return get_value(connection, f"sona_credit_url_{run.id}")
