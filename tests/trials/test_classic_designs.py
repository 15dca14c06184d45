"""Three classic designs that Plaxium does not ship, each of which needs only a study file and a table."""

import json
import re
from collections import Counter
from itertools import groupby
from pathlib import Path
from statistics import mean

import pytest

from plaxium_model import predict_numbers, sample_of
from tests.reading import rows_of

DESIGNS = Path(__file__).with_name("designs")


@pytest.fixture
def export(plaxium):
    return lambda *options: rows_of(plaxium("export", "run", *options).stdout_bytes)


@pytest.fixture
def analyze(plaxium):
    return lambda: json.loads(plaxium("analyze", "run", "--json").stdout)


def shown(person, pattern):
    return re.search(pattern, re.sub(r"<[^>]+>", "", person.page.html))[1]


def test_a_premise_is_added_to_each_argument_under_helpful_or_random_sampling(launch, arrive, export, analyze):
    launch(DESIGNS / "nonmonotonicity.toml", per_cell=1)
    premises = ["horse", "horse, dolphin", "chimp", "chimp, rhino", "mouse", "mouse, seal"]
    strengths = {"helpful": [80, 50, 70, 40, 60, 30], "random": [50, 55, 40, 45, 60, 65]}
    for person in (arrive(), arrive()):
        sampling = person.levels["sampling"]
        assert ("chose the facts to help you" in person.page.html) == (sampling == "helpful")
        person.go_to("trial")
        for premise, strength in zip(premises, strengths[sampling], strict=True):
            assert shown(person, r"have enzyme \w: ([^.]+)\.") == premise
            person.post(strength=str(strength))
        assert person.page.step == "end"

    rows, results = export(), analyze()
    for sampling, given in strengths.items():
        exported = [(row["premises"], int(row["strength"])) for row in rows if row["sampling"] == sampling]
        assert exported == list(zip(premises, given, strict=True))
    means = {(at["levels"]["sampling"], at["levels"]["added"]): at["mean"] for at in results["level_means"]}
    assert means == pytest.approx(
        {("helpful", "none"): 70, ("helpful", "distant"): 40, ("random", "none"): 50, ("random", "distant"): 55}
    )
    cow = {
        (at["levels"]["sampling"], at["levels"]["added"]): at["predicted"]
        for at in results["means"]
        if at["item"] == "hoofed"
    }
    assert cow["helpful", "none"] == pytest.approx(52.98, abs=0.01)
    assert cow["helpful", "distant"] == pytest.approx(55.82, abs=0.01)
    assert cow["random", "none"] == pytest.approx(78.88, abs=0.01)


def classify_beetles(person, errors):
    """Gets the first `errors` training trials wrong, then calls the long beetles weks. Gives the trials of training."""
    person.go_to("trial")
    trained = 0
    while person.page.step == "trial":
        is_wek, errs = int(shown(person, r"(\d+) mm")) > 12, trained < errors
        person.post(label="Wek" if is_wek != errs else "Dax")
        assert ("No, that was a" in person.page.html) == errs
        person.post()
        trained += 1
    person.go_to("trial")
    while person.page.step == "trial":
        length = int(shown(person, r"(\d+) mm"))
        choice = "Wek" if length > 12 else "Dax"
        assert "How sure" not in person.page.html
        assert shown(person.post(choice=choice), r"You said (\w+)") == choice
        person.post(confidence="2" if 10 < length < 14 else "5")
    assert person.page.step == "end"
    return trained


def test_categories_are_learned_to_a_criterion_and_non_learners_are_excluded(launch, arrive, export):
    launch(DESIGNS / "category-learning.toml")
    assert classify_beetles(arrive(), errors=2) == 6
    assert classify_beetles(arrive(), errors=13) == 16

    people = {(float(row["learned"]), row["usable"]) for row in export("--format", "participants")}
    assert people == {(1, "1"), (0.75, "0")}
    rows = export()
    assert [row["label_correct"] for row in rows if row["task"] == "training"] == list("001111")
    assert sorted((row["item"], row["choice"], row["confidence"]) for row in rows if row["task"] == "transfer") == [
        ("n1", "Dax", "5"),
        ("n2", "Dax", "5"),
        ("n3", "Dax", "2"),
        ("n4", "Wek", "2"),
        ("n5", "Wek", "5"),
        ("n6", "Wek", "5"),
    ]


def test_the_number_game_deals_whole_sets_and_predicts_each_probe_from_its_own_set(launch, arrive, export, analyze):
    launch(DESIGNS / "number-game.toml")
    answered = {}
    for person in (arrive(), arrive()):
        person.go_to("trial")
        while person.page.step == "trial":
            examples, number = shown(person, r"It accepts: ([\d, ]*\d)"), shown(person, r"program accept (\d+)")
            answered[examples, number] = int(number) % 7 + 1
            person.post(rating=str(answered[examples, number]))
        assert person.page.step == "end"

    rows, results = export(), analyze()
    assert len(rows) == len(answered) == 48
    assert {(row["examples"], row["number"]): int(row["rating"]) for row in rows} == answered
    for _, own in groupby(rows, lambda row: row["participant"]):
        sets = [(kind, len(list(probes))) for (kind, _), probes in groupby(own, lambda row: (row["kind"], row["set"]))]
        assert Counter(sets) == {("rule", 4): 2, ("cluster", 4): 2, ("single", 4): 2}

    assert {at["levels"]["kind"]: at["mean"] for at in results["level_means"]} == pytest.approx(
        {
            kind: mean(int(row["rating"]) for row in rows if row["kind"] == kind)
            for kind in ("rule", "cluster", "single")
        }
    )
    predicted = {at["item"]: at["predicted"] for at in results["means"]}
    for row in rows:
        chances = predict_numbers([sample_of([int(example) for example in row["examples"].split(",")])]).mean
        assert predicted[row["item"]] == pytest.approx(1 + 6 * chances[int(row["number"]) - 1], abs=0.01)
