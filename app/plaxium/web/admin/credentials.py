"""The dashboard's password and session key. Neither has a default, and every host reads the same ones."""

import hmac
import secrets

from werkzeug.security import check_password_hash, generate_password_hash

from plaxium.settings import Settings
from plaxium.store.database import Database
from plaxium.store.shared_values import first_value, get_value, set_value

PASSWORD_HASH = "password_hash"


def session_key(db: Database) -> str:
    with db.write() as connection:
        return first_value(connection, "session_key", secrets.token_hex(32))


def first_password(db: Database) -> str | None:
    """Makes a password where there is none. Only its hash is kept, so this is the one time that it can be shown."""
    if _stored_hash(db):
        return None
    password, hashed = _new_password()
    with db.write() as connection:
        return password if first_value(connection, PASSWORD_HASH, hashed) == hashed else None


def replace_password(db: Database) -> str:
    password, hashed = _new_password()
    with db.write() as connection:
        set_value(connection, PASSWORD_HASH, hashed)
    return password


def is_password(settings: Settings, db: Database, typed: str) -> bool:
    if settings.admin_password:
        return hmac.compare_digest(settings.admin_password.encode(), typed.encode())
    stored = _stored_hash(db)
    return bool(stored) and check_password_hash(stored, typed.strip())


def password_mark(settings: Settings, db: Database, key: str) -> str:
    """Kept in the session. It changes with the password, so a new password signs everybody out."""
    return hmac.digest(key.encode(), (settings.admin_password or _stored_hash(db)).encode(), "sha256").hex()


def _stored_hash(db: Database) -> str:
    with db.read() as connection:
        return get_value(connection, PASSWORD_HASH) or ""


def _new_password() -> tuple[str, str]:
    password = "-".join(secrets.token_hex(2) for _ in range(5))
    return password, generate_password_hash(password)
