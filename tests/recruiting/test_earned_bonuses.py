import csv
import json
import re

import pytest

from tests.recruiting.test_screening_out import PROLIFIC, REAL, STUDY

PAY = ("prolific", "bonus", "run", "--yes")


@pytest.fixture
def earn(prolific, arrive):
    def finish(name, stake):
        prolific.submit(name)
        return arrive(f"PROLIFIC_PID={name}").post().post(age="30").post(stake=stake)

    return finish


@pytest.fixture
def publish(prolific, plaxium):
    def said(*options):
        launched = plaxium(*REAL, *PROLIFIC, *options).stderr
        plaxium("prolific", "create", "run")
        return launched, plaxium("prolific", "publish", "run", "--yes").stdout

    return said


def test_what_was_promised_is_paid_exactly_and_once_also_to_the_excluded(publish, earn, prolific, plaxium, researcher):
    assert all("up to £1.20 a person, and £2.40 for 2" in said for said in publish("--exclude-if", "stake < 2"))
    # As floats, 0.145 is below 14.5 cents, and 7 × 0.145 is below 101.5.
    for name, stake, promised in [("a", 1, "0.15"), ("b", -3, "0.00"), ("c", 7, "1.02"), ("d", 10, "1.20")]:
        assert f"You have earned £{promised}." in earn(name, str(stake)).page.html
    assert "earned a bonus of £1.02, which has not been paid" in plaxium("erase", "c", "--yes", fails=True).stderr
    offer = researcher.submit("/admin/runs/run/recruitment/bonus").text
    assert "Pay £2.37 to 3 people" in offer
    researcher.submit("/admin/runs/run/recruitment/bonus", agreed=re.search(r'name="agreed" value="(\w+)"', offer)[1])
    for again in [(), ("--name", "again"), ("--each", "0.15")]:
        plaxium(*PAY, *again, fails=True)
    assert prolific.bonuses == [("a", 15), ("c", 102), ("d", 120)]
    listed = json.loads(plaxium("bonuses", "run", "--json").stdout)
    assert [(one["id"], one["bonus"], one["status"]) for one in listed[:2]] == [
        ("a", "0.15", "paid"),
        ("c", "1.02", "paid"),
    ]


def test_a_blind_run_pays_without_showing_who_earned_what(publish, earn, prolific, plaxium, researcher):
    publish("--blind")
    earn("a", "1"), earn("b", "7")
    shown = researcher.get("/admin/runs/run/recruitment").text + plaxium(*PAY).stdout
    assert "£1.17" in shown
    assert "1.02" not in shown
    assert "is blind" in plaxium("bonuses", "run", fails=True).stderr
    assert prolific.bonuses == [("a", 15), ("b", 102)]


def test_on_a_plain_link_the_list_goes_by_completion_code(launch, arrive, plaxium, tmp_path):
    (study := tmp_path / "least.toml").write_text(STUDY.read_text().replace("most =", "least = 0.05\nmost ="))
    launch(study)
    person = arrive("").post().post(age="30").post(stake="")
    arrive("").post().post(age="17")
    assert "You have earned 0.05." in person.page.html
    [listed] = json.loads(plaxium("bonuses", "run", "--json").stdout)
    assert (listed["completion_code"], listed["bonus"]) == (person.completion_code, "0.05")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('score = "points"', 'score = "pionts"', "`pionts` is not in [scores]"),
        ("per_point = 0.145\nmost = 1.20", "per_point = 15", "Write 5 cents as 0.05"),
        ("most = 1.20", "most = 1.20\nleast = 2", "`most` is below `least`"),
        ("most = 1.20", "most = 1.205", "2 decimal"),
        ('name = "age"', 'name = "bonus"', "bonus"),
    ],
)
def test_a_bonus_that_cannot_be_meant_is_refused(plaxium, tmp_path, old, new, said):
    text = STUDY.read_text().replace(old, new)
    (study := tmp_path / "wrong.toml").write_text(text.replace("age <", "bonus <") if said == "bonus" else text)
    assert said in plaxium("check", study, fails=True).stderr


def test_a_finisher_who_withdraws_is_still_paid_and_exported_with_their_bonus(
    publish, earn, prolific, plaxium, tmp_path
):
    publish()
    earn("a", "7").withdraw()
    earn("b", "1")
    plaxium("export", "run", "--format", "participants", "--output", tmp_path / "people.csv")
    rows = csv.DictReader((tmp_path / "people.csv").read_text("utf-8-sig").splitlines())
    assert [(row["status"], row["stake"], row["bonus"]) for row in rows] == [
        ("withdrawn", "", "1.02"),
        ("finished", "1", "0.15"),
    ]
    plaxium(*PAY)
    assert prolific.bonuses == [("a", 102), ("b", 15)]
