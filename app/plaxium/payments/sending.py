"""One HTTP request to a recruiter. No error from here holds an address or a header, since those hold keys."""

import logging
import ssl
from functools import cache
from typing import Any

import httpx

from plaxium.payments import failures
from plaxium.payments.failures import NotDone, Throttled, Unsure

# httpx logs the whole address of each request.
logging.getLogger("httpx").addFilter(lambda record: "credit_token" not in record.getMessage())

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, httpx.UnsupportedProtocol)


def send(service: str, method: str, url: str, **parts: Any) -> httpx.Response:
    try:
        reply = httpx.request(method, url, timeout=failures.TIMEOUT_S, verify=_certificates(), **parts)
    except _NEVER_SENT as error:
        raise NotDone(f"{service} cannot be reached ({type(error).__name__}).") from None
    except httpx.HTTPError as error:
        raise Unsure(f"{service} did not answer ({type(error).__name__}).") from None
    if reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
        raise Throttled(f"{service} is getting too many requests. Try again in a minute.")
    if reply.is_server_error:
        raise Unsure(f"{service} had a fault of its own (HTTP {reply.status_code}).")
    return reply


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a request does."""
    return httpx.create_ssl_context()
