"""What a researcher reads about the classic designs, from the check to the results."""

import json
import re
import shutil
from itertools import pairwise

import pytest

from plaxium.analysis.means import load_results
from plaxium.runs.run import find_run
from plaxium.study.loading import load_study
from plaxium.study.plan import make_plan
from tests.reading import charts, rows_of
from tests.trials.test_classic_designs import DESIGNS, classify_beetles


@pytest.fixture
def changed(tmp_path):
    def change(name, old, new):
        path = shutil.copytree(DESIGNS, tmp_path / "designs") / f"{name}.toml"
        path.write_text(path.read_text().replace(old, new))
        return path

    return change


@pytest.mark.parametrize(
    ("name", "model", "size"), [("number-game", "numbers", 100), ("nonmonotonicity", "animals", 10)]
)
def test_a_model_with_its_own_items_refuses_another_number_of_positions(changed, plaxium, name, model, size):
    study = changed(name, f'model = "{model}"', f'model = "{model}"\npositions = 5')
    for command in ("check", "print"):
        assert f"positions` must be {size} for the {model} model, not 5" in plaxium(command, study, fails=True).stderr


def test_a_check_names_each_trials_evidence_and_probe(plaxium):
    said = plaxium("check", DESIGNS / "number-game.toml").stdout
    assert "Task game: 24 trials" in said
    assert "positive 16, 8, 2, 64\n      Predicted at kind = rule: 1.0 for 14, 1.0 for 17, 1.0 for 18" in said
    said = plaxium("check", DESIGNS / "nonmonotonicity.toml").stdout
    assert "positive horse, dolphin\n      Predicted at added = distant: 55.8 for cow\n" in said


def test_results_name_the_probe_and_not_its_row(launch, plaxium):
    launch(DESIGNS / "number-game.toml")
    said = plaxium("analyze", "run").stdout
    assert re.findall(r"given 16, 8, 2, 64 \(property frame\) +(\d+)", said) == ["14", "17", "18", "73"]
    assert "Mean rating in game" in said
    first = json.loads(plaxium("analyze", "run", "--json").stdout)["means"][0]
    assert (first["item"], first["label"]) == ("1", "14")


def dealt_to_many(path, block):
    study = load_study(str(path)).study
    return [[at for at, _ in make_plan(study, study.cells[0], seed).trials[block]] for seed in range(40)]


def test_groups_are_shuffled_and_keep_their_inner_order(changed):
    study = changed("nonmonotonicity", "shuffle = false", 'shuffle = "groups"\nkeep_together = "item"')
    orders = dealt_to_many(study, 2)
    assert len(set(map(tuple, orders))) == 6
    assert all(sorted(zip(one[::2], one[1::2], strict=True)) == [(0, 1), (2, 3), (4, 5)] for one in orders)


def test_no_trial_comes_twice_in_a_row():
    for order in dealt_to_many(DESIGNS / "category-learning.toml", 1):
        assert all(first != second for first, second in pairwise(order))
        assert [sorted(order[at : at + 4]) for at in range(0, 16, 4)] == [[0, 1, 2, 3]] * 4


def test_passes_and_trials_to_criterion_are_exported_and_imported_again(plaxium, arrive, tmp_path):
    study = DESIGNS / "category-learning.toml"
    assert "1 cell of 6" in plaxium("launch", study, "--name", "run", "--per-cell", 6, "--pilot").stdout
    assert classify_beetles(arrive(), errors=2) == 6
    (file := tmp_path / "long.csv").write_bytes(plaxium("export", "run").stdout_bytes)
    plaxium("import", file, "--study", study, "--name", "again")
    for run in ("run", "again"):
        rows = rows_of(plaxium("export", run).stdout_bytes)
        assert [row["pass"] for row in rows if row["task"] == "training"] == list("111122")
        (person,) = rows_of(plaxium("export", run, "--format", "participants").stdout_bytes)
        assert person["trials_to_criterion"] == "6"


def test_trials_are_counted_by_one_question(changed, plaxium):
    study = changed(
        "category-learning", 'of = "label"\ncount = "trials"', 'of = ["choice", "confidence"]\ncount = "trials"'
    )
    assert "to count trials, name just one" in plaxium("check", study, fails=True).stderr


def test_the_intervals_of_shares_stop_at_0_and_1(changed, plaxium, db):
    study = changed("category-learning", "last = 4\n", "")
    study.write_text(study.read_text().replace("learned < 1", "learned < 0.1"))
    said = plaxium("simulate", study, "--name", "run", "--per-cell", 3, "--seed", 1).stdout
    assert "trials with different right answers will differ" in said
    measures = {one.measure: one.conditions + one.by_levels for one in load_results(db, find_run(db, "run")).measures}
    ends = {
        name: [end for one in conditions for mean in one.means for end in (mean.lower, mean.upper)]
        for name, conditions in measures.items()
    }
    assert (min(ends["choice"]), max(ends["choice"]), max(ends["label_correct"]), max(ends["learned"])) == (0, 1, 1, 1)
    assert max(ends["confidence"]) > 5


def test_each_prediction_is_drawn_over_its_own_mean(plaxium, researcher):
    plaxium("simulate", DESIGNS / "nonmonotonicity.toml", "--name", "run", "--per-cell", 3)
    traces = next(iter(charts(researcher.get("/admin/runs/run").text).values()))["data"]
    dashes = {tuple(one["x"]) for one in traces if "prediction" in one["name"]}
    assert len(dashes) == 2
    assert dashes == {tuple(one["x"]) for one in traces if "prediction" not in one["name"]}
