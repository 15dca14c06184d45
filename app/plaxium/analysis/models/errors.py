"""Where the model library's errors become the application's."""

from collections.abc import Iterator
from contextlib import contextmanager

from plaxium.errors import Refused
from plaxium_model import ModelError


@contextmanager
def refusing_model_errors() -> Iterator[None]:
    """Use as `with refusing_model_errors():` or as the decorator `@refusing_model_errors()`."""
    try:
        yield
    except ModelError as error:
        raise Refused(str(error)) from error
