"""SONA's WebstudyCredit service. It answers a failure with HTTP 200 too, so only the XML can tell."""

import re
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

from plaxium.payments.failures import NotDone, Unsure
from plaxium.payments.sending import send

# What a retry meets when the answer to the first try was lost.
_HAS_CREDIT = re.compile(r"already (been )?(received|granted|given|credited)", re.IGNORECASE)


def grant_credit(credit_url: str, survey_code: str) -> None:
    """The message of a failure is stored, so it holds neither the token nor the survey code."""
    reply = send("SONA", "GET", credit_url + survey_code)
    try:
        answer = ElementTree.fromstring(reply.content)
    except ElementTree.ParseError:
        raise Unsure(f"SONA's answer (HTTP {reply.status_code}) could not be read. Check the completion URL.") from None
    errors = " ".join(text.strip() for part in answer.iterfind(".//{*}Errors") for text in part.itertext()).strip()
    if (answer.findtext(".//{*}credit_status") == "G" and not errors) or _HAS_CREDIT.search(errors):
        return
    for secret in (*parse_qs(urlsplit(credit_url).query)["credit_token"], survey_code):
        errors = re.sub(re.escape(secret), "…", errors, flags=re.IGNORECASE)
    raise NotDone(f"SONA refused: {errors[:300] or f'no reason was given (HTTP {reply.status_code}).'}")
