from math import log

import pytest

from plaxium.statistics import describe_evidence, format_bayes_factor


@pytest.mark.parametrize(
    ("log_bf", "text"),
    [
        (0, "1.00"),
        (log(13.79), "13.8"),
        (log(9.999), "10.0"),
        (log(0.16712), "0.167"),
        (log(0.0012), "0.00120"),
        (log(2822), "2,820"),
        (log(9999), "1.0 × 10⁴"),
        (log(2.8e6), "2.8 × 10⁶"),
        (log(9.99e6), "1.0 × 10⁷"),
        (log(0.00043), "4.3 × 10⁻⁴"),
        (log(3) + 400 * log(10), "3.0 × 10⁴⁰⁰"),
        (log(3) - 2_000_000 * log(10), "3.0 × 10⁻²⁰⁰⁰⁰⁰⁰"),
    ],
)
def test_a_bayes_factor_of_any_size_is_readable(log_bf, text):
    assert format_bayes_factor(log_bf) == text


@pytest.mark.parametrize(
    ("bayes_factor", "words"),
    [
        (2.9, "inconclusive"),
        (0.4, "inconclusive"),
        (3.1, "moderate evidence for"),
        (1 / 11, "strong evidence against"),
        (31, "very strong evidence for"),
        (1e-9, "extreme evidence against"),
    ],
)
def test_evidence_is_described_in_both_directions(bayes_factor, words):
    assert describe_evidence(log(bayes_factor)) == words
