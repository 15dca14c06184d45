"""Limits guesses at the password. The count is in the database, so more workers give no more guesses."""

import hmac
import time

from sqlalchemy import delete, func, insert, select

from plaxium.store.database import Database
from plaxium.store.tables import sign_in_attempts as attempts

MAX_ATTEMPTS = 5
WINDOW_S = 300


def client_group(address: str, key: str) -> str:
    """One of 4,096 groups, each of a million addresses, so that no address is stored."""
    return hmac.digest(key.encode(), address.encode(), "sha256").hex()[:3]


def take_attempt(db: Database, client: str) -> bool:
    """False when the client has none left. Written before it is counted, so that guesses sent together all count."""
    now = time.time()
    with db.write() as connection:
        connection.execute(delete(attempts).where(attempts.c.at < now - WINDOW_S))
        mine = connection.scalar(insert(attempts).values(client=client, at=now).returning(attempts.c.id))
    with db.write() as connection:
        made = connection.execute(select(func.count()).where(attempts.c.client == client)).scalar_one()
        if made > MAX_ATTEMPTS:
            connection.execute(delete(attempts).where(attempts.c.id == mine))
    return made <= MAX_ATTEMPTS


def forget_attempts(db: Database, client: str) -> None:
    with db.write() as connection:
        connection.execute(delete(attempts).where(attempts.c.client == client))
