"""The ANOVA's numbers, against the reference tables and against brute force."""

import numpy as np
import pytest
from scipy.special import logsumexp

from plaxium.statistics import mixed_anova
from tests.shared import needs_shared
from tests.statistics.authors import experiment, reference
from tests.statistics.dense import DenseModel
from tests.statistics.simulated import simulate

TOLERANCE = 0.02  # 0.05 is promised
EXPERIMENTS = [("E1", ""), ("E2", ""), ("E2", "_slopes"), ("E4", "")]
SUBSETS = ["E1|frame=category", "E1|frame=property", "E2|sample_size=2", "E2|sample_size=6", "E2|sample_size=12"]


@needs_shared
@pytest.mark.parametrize(("name", "slopes"), EXPERIMENTS)
def test_every_model_of_the_authors_data_matches_the_reference(name, slopes):
    anova = mixed_anova(*experiment(name), random_slopes=bool(slopes))
    expected = {row["model_terms"]: float(row["log_bf" + slopes]) for row in reference("anova_models.csv", name)}
    assert {" + ".join(model.terms): model.log_bf for model in anova.models} == pytest.approx(expected, abs=TOLERANCE)


@needs_shared
@pytest.mark.parametrize(("name", "slopes"), EXPERIMENTS + [(subset, "") for subset in SUBSETS])
def test_both_inclusion_factors_of_the_authors_data_match_the_reference(name, slopes):
    effects = mixed_anova(*experiment(name), random_slopes=bool(slopes)).effects
    rows = reference("anova_inclusion.csv", name)
    assert list(effects) == [row["term"] for row in rows]
    for effect, row in zip(effects.values(), rows, strict=True):
        assert effect.log_bf_all == pytest.approx(float(row["all" + slopes]), abs=TOLERANCE)
        assert effect.log_bf_matched == pytest.approx(float(row["matched" + slopes]), abs=TOLERANCE)


@pytest.mark.parametrize(
    ("between", "within", "per_cell", "slopes", "random"),
    [
        ({"a": 3}, {}, [3, 9, 4], True, []),
        ({"a": 2, "b": 2}, {}, [9, 3, 3, 8], True, []),
        ({}, {"x": 4}, 4, True, ["participant"]),
        ({"a": 2}, {"x": 2}, [3, 5], True, ["participant"]),
        ({}, {"x": 2, "y": 3}, 3, False, ["participant"]),
        ({}, {"x": 2, "y": 2, "z": 2}, 3, False, ["participant"]),
        ({}, {"x": 2, "y": 2}, 4, True, ["participant", "participant:x", "participant:y"]),
    ],
)
def test_small_designs_match_dense_quadrature(between, within, per_cell, slopes, random):
    data = simulate(between, within, per_cell, effect=1)
    dense = DenseModel(*data)
    null = dense.log_marginal(random)
    models = [model for model in mixed_anova(*data, random_slopes=slopes).models if len(random) + len(model.terms) <= 4]
    expected = [dense.log_marginal([*random, *model.terms]) - null for model in models]
    assert expected
    assert [model.log_bf for model in models] == pytest.approx(expected, abs=TOLERANCE)


def test_inclusion_factors_follow_their_definitions():
    anova = mixed_anova(*simulate({"a": 2, "b": 3}, {"x": 3}, 8))
    log_bfs = {frozenset(): 0.0} | {frozenset(model.terms): model.log_bf for model in anova.models}

    def total(models):
        return logsumexp([log_bfs[model] for model in models])

    for term, effect in anova.effects.items():
        having = [model for model in log_bfs if term in model]
        lacking = [model for model in log_bfs if term not in model]
        matched = [model for model in having if model - {term} in log_bfs]
        prior_odds = np.log(len(having) / len(lacking))
        assert effect.log_bf_all == pytest.approx(total(having) - total(lacking) - prior_odds, abs=1e-3)
        assert effect.log_bf_matched == pytest.approx(total(matched) - total(m - {term} for m in matched), abs=1e-3)


def test_a_pure_interaction_lends_its_evidence_to_main_effects_only_across_all_models():
    ratings, cells, between, within = simulate({"a": 2}, {"x": 2}, 60, effect=0)
    crossed = ratings + np.array([[1, -1], [-1, 1]])[cells]
    effects = mixed_anova(crossed, cells, between, within).effects
    assert effects["a:x"].log_bf_matched > 20
    assert effects["a"].log_bf_all > 20
    assert effects["a"].log_bf_matched < 0


def test_default_random_slopes_keep_individual_differences_from_passing_as_an_effect():
    ratings, *design = simulate({}, {"x": 2, "item": 10}, 12, effect=0)
    own_slopes = np.linspace(-3, 4, 12)[:, None] * np.repeat([-1, 1], 10)
    by_default = mixed_anova(ratings + own_slopes, *design)
    intercepts = mixed_anova(ratings + own_slopes, *design, random_slopes=False)
    assert (by_default.random_slopes, intercepts.random_slopes) == (True, False)
    assert by_default.effects["x"].log_bf_matched < 0 < intercepts.effects["x"].log_bf_matched
