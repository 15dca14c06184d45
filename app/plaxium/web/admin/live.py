"""A run's tab whose content refreshes itself, and costs next to nothing while nothing changes."""

import hashlib
from collections.abc import Callable

from flask import Response, render_template, request, url_for

from plaxium.runs.run import Run


def live_tab(run: Run, template: str, state: object, content: Callable[[], str]) -> Response:
    """The page, or for a poll of static/admin.js the `content` alone. `state` is all that the content depends on.

    Read the state before the content, so that a change between the two is caught by the next poll.
    """
    heading, version = _digest((run.status, run.per_cell, run.is_blind)), _digest(state)
    next_poll = url_for(str(request.endpoint), name=run.name, heading=heading, version=version)
    if "version" not in request.args:
        return Response(render_template(template, run=run, live_url=next_poll, content=content()))
    if request.args.get("heading") != heading:
        return Response(status=205)
    if request.args["version"] == version:
        return Response(status=204)
    return Response(content(), headers={"Live-Next": next_poll})


def _digest(state: object) -> str:
    return hashlib.sha256(repr(state).encode()).hexdigest()[:12]
