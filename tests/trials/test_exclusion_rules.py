import pytest
from playwright.sync_api import expect

from plaxium.runs.run import find_run, study_as_launched
from plaxium.study.loading import load_study
from tests.participants.stored import stored_participants
from tests.people import Participant

CHECKS = """
[scores.attention]
of = ["first", "second"]
count = "right"

[[blocks]]
kind = "survey"
questions = [
  { name = "first", text = "Type 1", answer = "number", min = 0, max = 9, right = "1", required = true },
  { name = "second", text = "Type 2", answer = "number", min = 0, max = 9, right = "2", required = true },
  { name = "serious", text = "Were you serious?", answer = "choice", options = ["Yes", "No"] },
]

[[blocks]]
kind = "trials"
text = "How much?"
questions = [{ min = 1, max = 7 }]
"""
RULE = 'exclude_if = ["attention < 2"]'
DECLARED = "Rule declared at launch: "


def test_rules_from_the_file_and_the_launch_exclude_at_the_finish_and_free_the_place(write, launch, arrive, db, client):
    launch(write(CHECKS, RULE), "--exclude-if", "serious = No", "--exclude-if", "attention<2", per_cell=1)
    for second, serious in [("3", "Yes"), ("3", "No"), ("2", "No"), ("2", "")]:
        assert arrive().post(first="1", second=second, serious=serious).post(rating="4").page.step == "end"
    reasons = ["attention < 2", "attention < 2, serious = No", "serious = No"]
    assert [person.excluded for person in stored_participants(db)] == [*(DECLARED + r for r in reasons), None]
    assert Participant(client, db, "/s/run").page.step == "full"


def test_a_runs_own_files_hold_the_rules_that_were_added(write, launch, db, tmp_path):
    (consent := tmp_path / "consent.txt").write_text("Approved.")
    launch(write(CHECKS, RULE), "--exclude-if", 'serious = "No"', "--consent", consent)
    (folder := tmp_path / "files").mkdir()
    for name, text in study_as_launched(db, "run").texts.items():
        (folder / name).write_text(text)
    study = load_study(str(folder / "trial.toml")).study
    assert (study.exclude_if, study.consent.text) == (("attention < 2", 'serious = "No"'), "Approved.")


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        (["atention < 2"], "did you mean `attention`"),
        (["attention > 2"], "can never hold, since attention is a number from 0 to 2"),
        (["attention < 3"], "would exclude everybody"),
        (["attention < 2", "attention = 2"], "would exclude everybody"),
        (["serious = Maybe"], "can never hold"),
        (["attention"], "a name, a sign and a value"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused_in_the_file_and_at_launch(write, plaxium, rules, said):
    cells = '\n[factors]\ngroup = ["a", "b"]'
    assert said.lower() in plaxium("check", write(CHECKS, f"exclude_if = {rules}{cells}"), fails=True).stderr.lower()
    options = [part for rule in rules for part in ("--exclude-if", rule)]
    refused = plaxium("launch", write(CHECKS, cells), "--name", "run", "--per-cell", 1, *options, fails=True)
    assert said.lower() in refused.stderr.lower()


def test_checks_hidden_among_trials_count_only_as_many_as_there_are(write, plaxium):
    hidden = """
[scores.attention]
of = "rating"
count = "right"

[[blocks]]
kind = "trials"
table = "rows.csv"
repeat = 2
questions = [{ right = "{{key}}" }]
"""
    rows = "item,key\na,\nb,1\nc,\nd,\n"
    plaxium("check", write(hidden, RULE, rows_csv=rows))
    assert "exclude everybody" in plaxium("check", write(hidden, RULE.replace("2", "3")), fails=True).stderr


def test_an_import_applies_the_rules_and_keeps_those_whose_score_is_unknown(write, plaxium, db, tmp_path):
    (file := tmp_path / "people.csv").write_text("participant,first,second,rating\na,1,2,1\nb,1,3,7\nc,1,,4\n")
    said = plaxium("import", file, "--study", write(CHECKS, RULE), "--name", "old").output
    assert '"attention < 2" excludes 1 of the finishers. It could not be tested for 1' in said
    assert [person.excluded for person in stored_participants(db)] == [None, DECLARED + "attention < 2", None]


def test_the_launch_page_counts_the_cells_and_takes_further_rules(dashboard, server, db):
    dashboard.goto(f"{server}/admin/launch")
    dashboard.select_option("[name=study]", "frames-within")
    dashboard.get_by_label("Participants wanted").fill("30")
    expect(dashboard.get_by_text("4 cells of 30, which makes 120 in all")).to_be_visible()
    dashboard.select_option("[name=study]", "sodor-e2")
    dashboard.get_by_label("Name of the run").fill("run")
    dashboard.get_by_text("Rules to declare now").click()
    dashboard.get_by_label("Also exclude").fill("age < 21\n\naeg > 80")
    dashboard.get_by_role("button", name="Launch").click()
    expect(dashboard.get_by_role("alert")).to_contain_text('"aeg > 80" names no question or score')
    dashboard.get_by_label("Also exclude").fill("age < 21\n\nage > 80")
    dashboard.get_by_role("button", name="Launch").click()
    expect(dashboard.get_by_text("The run is open")).to_be_visible()
    assert find_run(db, "run").study.exclude_if == ("age < 21", "age > 80")
