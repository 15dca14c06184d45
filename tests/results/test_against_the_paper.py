import csv
import json
import math
import re

import pytest

from plaxium.runs.run import find_run
from plaxium_model import Parameters, Sample, predict
from tests.people import Participant
from tests.shared import SHARED, needs_shared
from tests.statistics.authors import reference

STUDIES = {"E1": "birds-e1", "E2": "sodor-e2", "E3": "sodor-e3", "E4": "sodor-e4"}
CARD = re.compile(r'class="face"><img src="[^"]*" alt="([^"]*)"[^>]*>\s*</div>\s*<p class="(positive|negative)"')


def curves(result):
    """The predicted probabilities, by the set of each condition's levels."""
    found, lowest = {}, 0 if result["study"] == "birds-e1" else 1
    for mean in result["means"]:
        found.setdefault(frozenset(mean["levels"].values()), []).append((mean["predicted"] - lowest) / (10 - lowest))
    return found


@needs_shared
@pytest.mark.parametrize("experiment", STUDIES)
def test_registered_predictions_match_the_reference(experiment, launch, analyze):
    launch(STUDIES[experiment])
    cases = map(json.loads, (SHARED / "reference/gp_paper.jsonl").read_text().splitlines())
    modelled = experiment.replace("E3", "E4")
    expected = {
        frozenset(re.sub(r"\bn=?", "", case["name"]).split()[1:]): case["expected"]
        for case in cases
        if case["name"].startswith(modelled)
    }
    found = curves(analyze())
    assert found.keys() == expected.keys()
    for levels, curve in found.items():
        assert curve == pytest.approx(expected[levels][: len(curve)], abs=0.003)


def seen_by_rate_block(person):
    """Walks to the end. At each block of ratings, yields the cards seen so far and the rocks of the last population."""
    cards, rocks_cm, rating = [], [], False
    while person.page.step != "end":
        page = person.page
        if page.step == "rating" and not rating:
            yield list(cards), rocks_cm
        elif page.step != "rating" and (shown := CARD.findall(page.html)):
            cards = cards + shown if "unboxing" in page.html else shown
        rocks_cm = [float(width) for width in re.findall(r"--y:[-\d.]+;--d:([\d.]+)", page.html)] or rocks_cm
        rating = page.step == "rating"
        person.go_on()


def counts(cards, status, position_of):
    positions = [position_of[alt] for alt, its_status in cards if its_status == status]
    tally = [positions.count(position) for position in range(1, 11)]
    halfway = positions.count(1.5)
    return [tally[0] + halfway // 2, tally[1] + halfway - halfway // 2, *tally[2:]]


@pytest.mark.parametrize("name", STUDIES.values())
def test_the_model_is_given_what_participants_see(name, launch, client, db, analyze):
    link, done = launch(name, per_cell=1), set()
    study = find_run(db, "run").study
    position_of = {item.alt: item.position for item in study.items.values()}
    for _ in study.cells:
        seen = list(seen_by_rate_block(Participant(client, db, link)))
        result = analyze()
        rated = [mean["levels"] for mean in result["means"] if mean["n"] and mean["item"] in ("R1", "sparrow")]
        own = [levels for levels in rated if frozenset(levels.values()) not in done]
        for levels, (cards, rocks_cm) in zip(own, seen, strict=True):
            alpha = [0.35] * 10
            if "base_rate" in levels:
                alpha[:2] = [20 if sum(width <= 0.6 for width in rocks_cm) > len(rocks_cm) / 2 else 0.01] * 2
            sample = Sample(levels["frame"], *(counts(cards, s, position_of) for s in ("positive", "negative")))
            curve = curves(result)[frozenset(levels.values())]
            assert curve == pytest.approx(predict([sample], Parameters(alpha=alpha)).mean[: len(curve)], abs=1e-6)
            done.add(frozenset(levels.values()))


@pytest.fixture
def imported(plaxium, experiment):
    scale = ["--scale", "0-9"] if experiment == "E2" else []
    plaxium(
        "import",
        SHARED / f"authors-data/expt{experiment[1]}.csv",
        "--study",
        STUDIES[experiment],
        "--name",
        "run",
        *scale,
    )


@needs_shared
@pytest.mark.parametrize(
    ("experiment", "sizes", "r"),
    [("E1", [25, 25, 25, 25], 0.945), ("E2", [114, 111], 0.908), ("E4", [110, 107, 111, 95], 0.916)],
)
def test_the_authors_data_give_the_papers_results(experiment, sizes, r, imported, analyze):
    default, published = analyze(), analyze("--as-published")
    assert [cell["n"] for cell in default["cells"]] == sizes
    assert default["fit"]["r"] == pytest.approx(r, abs=0.005)

    means = {(*mean["levels"].values(), mean["item"]): mean for mean in default["means"]}
    factors = list(default["means"][0]["levels"])
    rows = reference("published_means.csv", experiment)
    assert len(rows) == len(means)
    for row in rows:
        mean = means[*(row[factor] for factor in factors), row["item"]]
        assert [mean[key] for key in ("n", "mean", "sd", "published")] == pytest.approx(
            [float(row[key]) for key in ("n", "mean", "sd", "mean")], abs=0.0001
        )

    rows = reference("anova_inclusion.csv", experiment)
    for result, suffix in ((published, ""), (default, "_slopes" if experiment == "E2" else "")):
        assert [effect["term"] for effect in result["effects"]] == [row["term"] for row in rows]
        for effect, row in zip(result["effects"], rows, strict=True):
            assert effect["log_bf_all"] == pytest.approx(float(row[f"all{suffix}"]), abs=0.05)
            assert effect["log_bf_matched"] == pytest.approx(float(row[f"matched{suffix}"]), abs=0.05)

    follow_ups = {
        (f"{experiment}|{factor}={level}", effect["term"]): effect["log_bf_all"]
        for effect in published["follow_ups"]
        for factor, level in effect["at"].items()
    }
    with (SHARED / "reference/anova_inclusion.csv").open() as file:
        for row in (row for row in csv.DictReader(file) if row["experiment"].startswith(f"{experiment}|")):
            assert follow_ups[row["experiment"], row["term"]] == pytest.approx(float(row["all"]), abs=0.05)

    for row in reference("ttests.csv", experiment):
        (test,) = (test for test in default["t_tests"] if test["t"] == pytest.approx(float(row["t"])))
        assert test["log_bf"] == pytest.approx(math.log(float(row["bf10"])), abs=0.001)
