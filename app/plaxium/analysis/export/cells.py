"""CSV that R and Excel both read rightly, in which nobody's text can act as a formula."""

import csv
import io
import re
from collections.abc import Iterable
from typing import IO, Any

# Text that already has apostrophes before such a sign gets one more, so that an import can take exactly one off.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def as_cell(value: Any) -> Any:
    """True and false are 1 and 0, which no language's Excel translates."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value) else value
    return int(value) if isinstance(value, bool) else value


def from_cell(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def write_header(file: IO[bytes], names: Iterable[str]) -> None:
    """Without the byte-order mark, Excel garbles everything but ASCII."""
    write_rows(file, [map(as_cell, names)], "utf-8-sig")


def write_rows(file: IO[bytes], rows: Iterable[Iterable[Any]], encoding: str = "utf-8") -> None:
    """The values must have been through `as_cell`."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    file.write(text.getvalue().encode(encoding))
