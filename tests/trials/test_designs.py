"""Designs from the literature, in which several features meet."""

import json
import re

import pytest

CHOICE = """
[factors]
group = ["a", "b"]

[[blocks]]
kind = "%s"

[[blocks.questions]]
name = "pick"
text = "Which?"
answer = "choice"
options.by_group.a = %s
options.by_group.b = %s
"""
MODELLED = """
[tasks.rocks]
items = { small = { position = 1, label = "Small" }, large = { position = 6, label = "Large" } }

[[blocks]]
kind = "trials"
task = "rocks"
table = "item\\nsmall\\nlarge"
text = "{{item}}"
positive = "small"
frame = "property"
questions = [{ name = "first", text = "First?", %s }, { name = "likely", text = "Likely?", answer = "slider" }]
"""
RATED_TWICE = """
[[blocks]]
kind = "trials"
table = "rows.csv"
text = "Row: {{item}}."
within.time = "%s"
draw = 3
questions = [{ min = 1, max = 7 }]
"""


@pytest.fixture
def everyone_picks(write, launch, arrive, plaxium):
    """Gives the means by measure and group."""

    def means(option, kind, *options):
        launch(write(CHOICE % (kind, *options)))
        for _ in range(2):
            assert arrive().post(pick=option).page.step == "end"
        found = json.loads(plaxium("analyze", "run", "--json").stdout)
        rows = found["means" if kind == "trials" else "person_means"]
        return {(row.get("measure") or row["name"], row["levels"]["group"]): row["mean"] for row in rows}

    return means


@pytest.mark.parametrize(("kind", "label"), [("trials", "Share choosing “Yes”"), ("survey", "pick (Yes)")])
def test_a_share_counts_the_same_option_where_their_order_is_counterbalanced(kind, label, everyone_picks, plaxium):
    assert everyone_picks("Yes", kind, ["Yes", "No"], ["No", "Yes"]) == {("pick", "a"): 1, ("pick", "b"): 1}
    assert label in plaxium("analyze", "run").stdout


def test_a_choice_of_two_is_comparable_with_the_cell_that_adds_a_decoy(everyone_picks):
    means = everyone_picks("rival", "trials", ["target", "rival"], ["target", "rival", "decoy"])
    assert means.pop(("pick_rival", "a")) == means.pop(("pick_rival", "b")) == 1
    assert means == {("pick_target", "a"): 0, ("pick_target", "b"): 0, ("pick_decoy", "b"): 0}


def test_a_share_is_not_named_after_one_cells_option(everyone_picks, plaxium):
    everyone_picks("gamble", "trials", ["200 saved", "gamble"], ["400 die", "gamble"])
    assert "Share choosing the first option" in plaxium("analyze", "run").stdout


@pytest.mark.parametrize(
    ("first", "predicted"),
    [
        ('answer = "choice", options = ["Yes", "No"]', "first, where a probability of 1 stands for “Yes”"),
        ('answer = "number", max = 100', "first, where a probability of 1 stands for 100"),
        ('answer = "number"', "likely"),
        ('answer = "choice", options = ["Yes", "No", "Unsure"]', "likely"),
        ('answer = "multiple", options = ["a", "b"]', "likely"),
        ('answer = "ranking", options = ["a", "b"]', "likely"),
        ('answer = "pair", options = ["a", "b"]', "likely"),
    ],
)
def test_the_model_predicts_the_first_answer_that_is_a_probability(first, predicted, write, plaxium):
    said = plaxium("check", write(MODELLED % first)).stdout
    assert f"The model predicts {predicted}" in said
    assert "rated from 1 to 10" not in said


def test_check_says_why_a_ranking_has_no_prediction(write, plaxium):
    study = MODELLED.replace('"slider"', '"text"') % 'answer = "ranking", options = ["a", "b"]'
    assert "no question is a rating or a choice between two" in plaxium("check", write(study)).stdout


def test_a_subset_can_be_judged_before_and_after(write, launch, arrive):
    launch(write(RATED_TWICE % "before" + RATED_TWICE % "after", rows_csv="item\n" + "\n".join("abcdefghi")))
    everyones = []
    for person in [arrive() for _ in range(3)]:
        seen = []
        while person.page.step != "end":
            seen += re.findall(r"Row: (.)", person.page.html)
            person.go_on()
        assert sorted(seen[:3]) == sorted(seen[3:])
        everyones += seen[:3]
    assert sorted(everyones) == list("abcdefghi")


def test_a_list_to_study_needs_only_a_button(write, launch, arrive, plaxium):
    block = '[[blocks]]\nkind = "trials"\ntable = "item\\nowl\\nbat"\ntext = "{{item}}"\n'
    launch(write(block + 'questions = [{ name = "read", answer = "choice", options = ["Next"] }]'))
    assert arrive().post(read="Next").post(read="Next").page.step == "end"
    assert plaxium("export", "run").stdout.count(",Next,") == 2


def test_a_survey_in_a_round_is_pointed_to_a_trials_block(write, plaxium):
    study = '[counterbalance]\nload = ["low", "high"]\n[[blocks]]\nkind = "survey"\neach = "load"\n'
    said = plaxium("check", write(study + 'questions = [{ name = "effort", text = "Effort?" }]'), fails=True)
    assert "To ask a question in every round, use a trials block." in said.stderr
