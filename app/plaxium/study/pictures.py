"""Which pictures a study may use, and the names under which they are stored.

A participant's page waits until every picture has decoded, so one that is damaged must be refused before launch.
"""

import hashlib
import re
from io import BytesIO
from pathlib import PurePath
from xml.etree import ElementTree

from plaxium.study.files import check_size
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
MAX_PIXELS = 25_000_000

_SVG = "{http://www.w3.org/2000/svg}"
_sound: set[str] = set()  # stored names of those checked already: decoding a photograph takes a while


def stored_name(name: str, content: bytes) -> str:
    """A digest of the content: it never changes under a run, and tells a participant nothing."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in MEDIA_TYPES:
        raise StudyError([f"{name}: a picture must be one of {', '.join(MEDIA_TYPES)}. Save it as one of those."])
    check_size(name, len(content))
    stored = hashlib.sha256(content).hexdigest()[:20] + suffix
    if stored not in _sound:
        if fault := _drawing_fault(content) if suffix == ".svg" else _bitmap_fault(content):
            raise StudyError([f"{name}: {fault}"])
        _sound.add(stored)
    return stored


def _drawing_fault(content: bytes) -> str | None:
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        return f"the file is not an SVG drawing, or it is damaged ({error})."
    if root.tag != f"{_SVG}svg":
        return 'a browser cannot show this file. It must begin with <svg xmlns="http://www.w3.org/2000/svg" …>.'
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        for key, value in element.items():
            if tag in ("image", "use") and key.endswith("href") and not value.startswith(("#", "data:")):
                return "the drawing links to another file, which would not be shown. Save it with images embedded."
        if tag == "script" or any(re.fullmatch("on[a-z]+", key) for key in element.attrib):
            return "the drawing holds a script. Save it as a plain SVG, or as a PNG."
    return None


def _bitmap_fault(content: bytes) -> str | None:
    """Browsers tell these formats by their content, so a JPEG that is named .png is fine."""
    from PIL import Image  # most studies have only drawings

    too_large = f"the picture has more than {MAX_PIXELS // 1_000_000} million pixels. Save a smaller one."
    try:
        with Image.open(BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            if image.width * image.height > MAX_PIXELS:
                return too_large
            image.draft(None, (1, 1))
            image.load()
    except Image.DecompressionBombError:
        return too_large
    except (OSError, SyntaxError, ValueError):
        return "the file is not a PNG, JPEG, GIF or WebP picture, or it is damaged. Open it and save it again."
    return None
