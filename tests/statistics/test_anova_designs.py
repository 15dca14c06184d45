"""What the ANOVA accepts, what it refuses, and what must not change its answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plaxium.errors import Refused
from plaxium.statistics import TooLittleData, mixed_anova
from tests.statistics.simulated import simulate

quickly = settings(derandomize=True, deadline=None, max_examples=20, database=None)


@st.composite
def data_sets(draw):
    between = dict(zip("ab", draw(st.lists(st.integers(2, 3), max_size=2)), strict=False))
    within_levels = st.lists(st.integers(2, 4), min_size=0 if between else 1, max_size=min(2, 3 - len(between)))
    within = dict(zip("xy", draw(within_levels), strict=False))
    cell_count = int(np.prod(list(between.values())))
    per_cell = draw(st.lists(st.integers(3, 40), min_size=cell_count, max_size=cell_count))
    effect, participant_sd = draw(st.sampled_from([0, 0.3, 5])), draw(st.sampled_from([0, 1, 10]))
    return simulate(between, within, per_cell, effect=effect, participant_sd=participant_sd)


def log_bfs(*data):
    return [model.log_bf for model in mixed_anova(*data).models]


@quickly
@given(data_sets(), st.sampled_from([-1, 1e-6, 10, 1e9]))
def test_the_rating_scale_and_the_order_of_participants_do_not_matter(data, scale):
    ratings, cells, *factors = data
    order = np.random.default_rng(0).permutation(len(cells))
    assert log_bfs((ratings[order] + 100) * scale, cells[order], *factors) == pytest.approx(log_bfs(*data), abs=1e-5)


@quickly
@given(data_sets())
def test_the_order_of_factors_and_levels_matters_no_more_than_the_stated_error(data):
    ratings, cells, between, within = data
    cell_order = np.flip(np.arange(cells.max() + 1).reshape(tuple(between.values()))).T.ravel()
    rating_order = np.flip(np.arange(ratings.shape[1]).reshape(tuple(within.values()))).T.ravel()
    backwards = [dict(reversed(factors.items())) for factors in (between, within)]
    turned = mixed_anova(ratings[:, rating_order], np.argsort(cell_order)[cells], *backwards).effects
    turned = {frozenset(term.split(":")): effect for term, effect in turned.items()}
    for term, effect in mixed_anova(*data).effects.items():
        other = turned[frozenset(term.split(":"))]
        assert 0 < effect.error_matched < 0.02
        assert abs(effect.log_bf_matched - other.log_bf_matched) < 5 * (effect.error_matched + other.error_matched)


def test_the_same_data_give_exactly_the_same_result():
    data = simulate({"frame": 2}, {"item": 6}, 10)
    assert mixed_anova(*data) == mixed_anova(*data)


def test_terms_name_between_factors_first_in_the_order_given():
    effects = mixed_anova(*simulate({"frame": 2, "base_rate": 2}, {"age": 2}, 10)).effects
    assert " ".join(effects) == "frame base_rate age frame:base_rate frame:age base_rate:age frame:base_rate:age"


@pytest.mark.parametrize(
    ("between", "within", "model_count"),
    [
        ({"a": 2, "b": 3, "c": 2}, {"x": 7}, 166),
        ({"a": 2, "b": 2}, {"x": 3, "y": 4}, 166),
        ({"a": 2, "b": 2, "c": 2}, {"x": 2, "y": 3}, 7579),
    ],
)
def test_large_designs_find_just_the_effects_that_were_planted(between, within, model_count):
    ratings, cells, *_ = simulate(between, within, 40, effect=0)
    ratings[cells > cells.max() / 2] += np.linspace(-1, 1, within["x"]).repeat(within.get("y", 1))
    anova = mixed_anova(ratings, cells, between, within)
    assert len(anova.models) == model_count
    assert [term for term, effect in anova.effects.items() if effect.log_bf_matched > 4] == ["x", "a:x"]


def test_overwhelming_evidence_stays_finite_and_precise():
    effect = mixed_anova(*simulate({"frame": 2}, {"item": 7}, 50_000, effect=3)).effects["frame:item"]
    assert 1e5 < effect.log_bf_matched < 1e7
    assert effect.error_matched < 0.01


def test_a_factor_with_one_level_is_dropped():
    ratings, cells, between, within = simulate({"frame": 2}, {}, 10)
    padded = mixed_anova(ratings, cells, {"site": 1, "frame": 2}, {"item": 1})
    assert padded == mixed_anova(ratings, cells, between, within)


def test_ranks_are_analysed_although_everybody_has_the_same_mean():
    ratings, *design = simulate({"frame": 2}, {"item": 5}, 20, effect=2)
    effects = mixed_anova(ratings.argsort().argsort(), *design).effects
    assert effects["frame"].log_bf_matched < 0 < effects["item"].log_bf_matched


@pytest.mark.parametrize(("per_cell", "smallest"), [([0, 0], "none"), ([9, 0], "none"), ([1, 1], "1"), ([2, 30], "2")])
def test_a_small_cell_gives_no_number(per_cell, smallest):
    with pytest.raises(TooLittleData, match=f"at least 3 participants, and the smallest has {smallest}"):
        mixed_anova(*simulate({"frame": 2}, {"item": 6}, per_cell))


@pytest.mark.parametrize(
    ("ratings", "cause"),
    [
        ([[0.1, 0.1]] * 6, "every rating is the same"),
        ([[9, 2]] * 3 + [[8, 1], [7, 5], [6, 6]], "all 3 participants in one cell gave the same answers"),
        ([[level, level] for level in range(6)], "same pattern"),
        ([[level / 10, level / 10 + 0.7] for level in range(6)], "same pattern"),
    ],
)
def test_ratings_without_noise_give_no_number(ratings, cause):
    with pytest.raises(TooLittleData, match=cause):
        mixed_anova(ratings, [0, 0, 0, 1, 1, 1], {"frame": 2}, {"item": 2})


@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_a_missing_rating_is_refused(missing):
    ratings, *design = simulate({"frame": 2}, {"item": 3}, 5)
    ratings[4, 1] = missing
    with pytest.raises(Refused, match="missing"):
        mixed_anova(ratings, *design)


@pytest.mark.parametrize(
    ("between", "within", "cause"),
    [
        (dict.fromkeys("abcd", 2), {}, "at most 3 between-participant factors"),
        ({}, dict.fromkeys("wxyz", 2), "at most 3 within-participant factors"),
        (dict.fromkeys("abc", 2), dict.fromkeys("xyz", 2), "at most 5 factors in all"),
        ({"a": 9, "b": 8}, {}, "at most 64 between-participant cells"),
        ({}, {"item": 10**9}, "at most 200 ratings"),
        ({"a": 4, "b": 4}, {"item": 100}, "at most 1,000 combinations"),
        ({}, {"item": 1}, "nothing to compare"),
        ({"a": 0}, {"item": 3}, "at least one level"),
        ({"item": 2}, {"item": 3}, "different names"),
    ],
)
def test_a_design_beyond_the_limits_is_refused_before_any_data_arrive(between, within, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        mixed_anova([], [], between, within)
    assert not isinstance(refusal.value, TooLittleData)


def test_data_that_do_not_fit_the_design_are_the_callers_error():
    ratings, cells, between, within = simulate({"frame": 2}, {"item": 3}, 5)
    with pytest.raises(ValueError, match="one row a participant"):
        mixed_anova(ratings.T, cells, between, within)
    with pytest.raises(ValueError, match="from 0 to 1"):
        mixed_anova(ratings, cells + 1, between, within)
