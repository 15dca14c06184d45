"""Bayes factors for people. Everything starts from the logarithm, since the factor itself may overflow a float."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from math import log

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_STRENGTHS = [(100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate")]


def format_bayes_factor(log_bf: float) -> str:
    """Three significant digits, such as 0.167, 13.8 or 2,820; two when far from 1, such as 2.8 × 10⁶."""
    rounded = _exp(log_bf, digits=3)
    if -3 <= rounded.adjusted() < 4:
        return f"{rounded:,.{max(0, 2 - rounded.adjusted())}f}"
    mantissa, exponent = f"{_exp(log_bf, digits=2):.1e}".split("e")
    return f"{mantissa} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def describe_evidence(log_bf: float) -> str:
    """The customary band, such as "strong evidence for" or "moderate evidence against", or else "inconclusive"."""
    for threshold, strength in _STRENGTHS:
        if abs(log_bf) >= log(threshold):
            return f"{strength} evidence {'for' if log_bf > 0 else 'against'}"
    return "inconclusive"


def _exp(log_bf: float, digits: int) -> Decimal:
    return Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN).exp(Decimal(log_bf))
