"""An answer no longer has to rewrite an index of the participants."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.drop_index("ix_participants_run_id_status_seen_at", "participants")
    op.create_index("ix_participants_run_id_status", "participants", ["run_id", "status"])
