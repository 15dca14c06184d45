import numpy as np
import pytest
from scipy import integrate, stats

from plaxium.errors import Refused
from plaxium.statistics import Group, TooLittleData, t_tests
from tests.shared import needs_shared
from tests.statistics.authors import experiment, reference


def compare(first, second):
    return t_tests(Group.of(first), Group.of(second))


def authors_tests(name):
    """In the order of the reference file."""
    ratings, cells, *_ = experiment(name)
    if name == "E1":
        scores, pairs = ratings.mean(axis=1), [(0, 1), (2, 3)]
    elif name == "E2":
        scores, pairs = ratings.reshape(-1, 3, 7).mean(axis=2), [(0, 1)]
    else:
        scores, pairs = ratings, [(0, 2), (1, 3)]
    return [test for first, second in pairs for test in compare(scores[cells == first], scores[cells == second])]


@needs_shared
@pytest.mark.parametrize("name", ["E1", "E2", "E4"])
def test_the_authors_data_give_the_values_that_r_gives(name):
    for test, row in zip(authors_tests(name), reference("ttests.csv", name), strict=True):
        assert test.t == pytest.approx(float(row["t"]))
        assert test.log_bf == pytest.approx(np.log(float(row["bf10"])), abs=1e-6)


@pytest.mark.parametrize(("n1", "n2", "shift"), [(3, 3, 0), (4, 30, -1.5), (50, 40, 0.6)])
def test_it_matches_the_noncentral_t_integrated_over_the_cauchy_prior(n1, n2, shift):
    rng = np.random.default_rng(1)
    first, second = rng.normal(shift, size=n1), rng.normal(size=n2)
    t, df, root_n = stats.ttest_ind(first, second).statistic, n1 + n2 - 2, (1 / n1 + 1 / n2) ** -0.5
    effect = np.linspace(-8, 8, 801)
    marginal = integrate.trapezoid(stats.nct.pdf(t, df, effect * root_n) * stats.cauchy.pdf(effect, 0, 0.707), effect)
    [test] = compare(first, second)
    assert (test.t, test.df) == (pytest.approx(t), df)
    assert test.log_bf == pytest.approx(np.log(marginal / stats.t.pdf(t, df)), abs=1e-6)


def test_an_item_on_which_nobody_varies_does_not_hold_back_the_others():
    tests = compare([[0.1, 3], [0.1, 5], [0.1, 4]], [[0.7, 7], [0.7, 9], [0.7, 6]])
    assert tests == [None, *compare([3, 5, 4], [7, 9, 6])]


def test_overwhelming_evidence_stays_finite():
    [test] = t_tests(Group(100_000, mean=9, sd=0.5), Group(100_000, mean=2, sd=0.5))
    assert test.log_bf == pytest.approx(100_000 * np.log(50), rel=1e-3)


@pytest.mark.parametrize(
    ("first", "second"), [([], [1, 2, 3]), ([1, 2], [1, 2, 3]), ([0] * 5, [0] * 5), ([9] * 5, [1] * 5)]
)
def test_too_little_data_give_no_number(first, second):
    with pytest.raises(TooLittleData):
        compare(first, second)


def test_summaries_are_held_to_the_same_rules_as_ratings():
    with pytest.raises(TooLittleData):
        t_tests(Group(2, 5, 1), Group(9, 4, 1))
    with pytest.raises(Refused, match="missing"):
        t_tests(Group(9, np.nan, 1), Group(9, 4, 1))
