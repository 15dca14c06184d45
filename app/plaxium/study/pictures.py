"""Which pictures a study may use, and the names under which they are stored."""

import hashlib
from pathlib import PurePath

from plaxium.study.problems import StudyError

MEDIA_TYPES = {
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
MAX_TOTAL_BYTES = 50_000_000


def stored_name(name: str, content: bytes) -> str:
    """A digest of the content: it never changes under a run, and tells a participant nothing."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in MEDIA_TYPES:
        raise StudyError([f"{name}: a picture must be one of {', '.join(MEDIA_TYPES)}."])
    return hashlib.sha256(content).hexdigest()[:20] + suffix
