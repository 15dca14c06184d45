"""Settings of a whole installation, read from PLAXIUM_* environment variables."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

DEFAULT_PORT = 8000


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    admin_password: str | None = field(default=None, repr=False)
    public_url: str | None = None

    @property
    def base_url(self) -> str:
        """Where a command takes the server to be."""
        return self.public_url or f"http://127.0.0.1:{DEFAULT_PORT}"

    @property
    def is_https(self) -> bool:
        return (self.public_url or "").startswith("https://")

    @classmethod
    def from_environment(cls) -> "Settings":
        home = os.environ.get("PLAXIUM_HOME")
        return cls(
            home=Path(home).expanduser().resolve() if home else user_data_path("plaxium", appauthor=False),
            database_url=os.environ.get("PLAXIUM_DATABASE_URL") or None,
            admin_password=os.environ.get("PLAXIUM_ADMIN_PASSWORD") or None,
            public_url=os.environ.get("PLAXIUM_PUBLIC_URL", "").rstrip("/") or None,
        )
