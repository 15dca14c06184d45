"""Pages with a part that static/redraw.js fetches again as a form changes."""

from collections.abc import Callable
from typing import Any

from flask import Response, render_template, request
from flask.typing import ResponseReturnValue

from plaxium.errors import Refused


def redrawn_page(
    page: str, part: str, draw: Callable[[], Any], around: Callable[[], dict[str, Any]]
) -> ResponseReturnValue:
    """`page` includes `part`, which shows what `draw` returns as `drawn`. A redraw is sent the part alone."""
    try:
        drawn, error = draw(), ""
    except Refused as refusal:
        drawn, error = None, str(refusal)
    if "X-Redraw" not in request.headers:
        return render_template(page, drawn=drawn, error=error, **around()), 400 if error else 200
    return Response(error, 400, mimetype="text/plain") if error else render_template(part, drawn=drawn)
