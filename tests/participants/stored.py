"""What the database holds, and a way to make it older."""

from sqlalchemy import select, update

from plaxium.store.tables import answers, participants


def stored_answers(db, kind=None):
    with db.read() as connection:
        rows = connection.execute(select(answers).order_by(answers.c.participant_id, answers.c.turn)).all()
    return [row for row in rows if kind in (None, row.kind)]


def stored_participants(db):
    with db.read() as connection:
        return connection.execute(select(participants).order_by(participants.c.id)).all()


def let_time_pass(db, seconds):
    with db.write() as connection:
        connection.execute(update(participants).values(seen_at=participants.c.seen_at - seconds))
