"""The reference material that lies beside a developer's checkout. Users do not have it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference folder ../shared is absent")
