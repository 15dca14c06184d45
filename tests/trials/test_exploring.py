import csv
import io
import re

import pytest
from playwright.sync_api import expect

from plaxium.runs.run import find_run, registered_prediction
from tests.participants.stored import stored_answers
from tests.people import visit_at

STUDY = """
[tasks.rocks.items]
small = { position = 1, label = "Small rock", pictures = "rock.svg", diameter_cm = 1 }
large = { position = 5, label = "Large rock", pictures = "rock.svg", diameter_cm = 2.5 }

[scores]
looks = { of = ["small", "large"], count = "sum" }
share_small = { of = "small" }

[[blocks]]
kind = "explore"
title = "Which rock will you test?"
text = "Stop when you know enough. So far you have tested {{looks}}."
items = ["small", "large"]
chance = { small = 1, large = 0 }
least = 2
most = 4
shuffle = false

[[blocks]]
kind = "rate"
items = ["small"]
within.sample_size = 4
show_sample = true
text = "You tested {{looks}}."
"""


def seen(person):
    return re.findall(r'<li class="card">.*?<b>(\w+).*?<p class="(\w+)"', person.page.html, re.DOTALL)


def exported(plaxium, tmp_path, form):
    plaxium("export", "run", "--format", form, "--output", tmp_path / f"{form}.csv")
    return list(csv.DictReader(io.StringIO((tmp_path / f"{form}.csv").read_text("utf-8-sig"))))


def test_choices_are_evidence_scores_and_rows_of_the_export(write, launch, arrive, plaxium, tmp_path):
    launch(write(STUDY))
    person = arrive()
    assert (person.page.choices["sample"], "tested 0." in person.page.html) == (["1", "2"], True)
    assert person.post(sample="1").post(sample="stop").reply.status_code != 200
    person.post(sample="2").post(sample="2")
    assert seen(person) == [("Large", "negative"), ("Large", "negative"), ("Small", "positive")]
    person.post(sample="stop")
    assert seen(person) == [("Small", "positive"), ("Large", "negative"), ("Large", "negative")]
    assert "You tested 3." in person.page.html
    person.finish()
    [row] = exported(plaxium, tmp_path, "participants")
    assert (row["looks"], float(row["share_small"])) == ("3", pytest.approx(1 / 3))
    lines = [(line["answer"], line["item_status"]) for line in exported(plaxium, tmp_path, "answers")]
    assert lines[1:5] == [("small", "positive"), ("large", "negative"), ("large", "negative"), ("stop", "")]


def test_outcomes_follow_their_chance_and_cannot_be_drawn_again(write, launch, arrive, client, db):
    launch(write(STUDY.replace("small = 1, large = 0", "small = 0.8, large = 0.2").replace("most = 4", "most = 100")))
    person = arrive()
    draws = visit_at(db, person.address).plan.draws[0]
    small, large = (sum(d.status == "positive" for d in draws if d.item == item) for item in ("small", "large"))
    assert 0 < large < 50 < small < 100
    assert not re.search("positive|negative|chance", person.page.html)
    for number in range(5):
        before = seen(person.post(sample="1"))
        sent = person.sent
        again = person.see(client.post(person.address, data=sent))
        assert (seen(again), "already been answered" in again.page.html) == (before, False)
        assert seen(person.see(client.post(person.address, data=sent | {"sample": "2"})).reload()) == before
        assert before[0] == ("Small", draws[number].status)
    assert len(stored_answers(db, "explore")) == 5


def test_the_last_draw_is_seen_and_none_at_all_counts_as_zero(write, launch, arrive):
    launch(write(STUDY.replace("least = 2", "least = 0").replace("most = 4", "most = 1")))
    assert "You tested 0." in arrive().post(sample="stop").page.html
    person = arrive().post(sample="1")
    assert (seen(person), person.page.choices) == ([("Small", "positive")], {})
    assert person.post().page.step == "rating"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (", large = 0 }", " }", "large has no chance"),
        ("large = 0 }", "large = 0, lrage = 0 }", "`lrage` is not in `items`"),
        ("small = 1,", "small = 80,", "chance"),
        ("least = 2", "least = 5", "`least` is 5, but `most` is 4"),
        ("show_sample = true", 'show_if = "looks > 4"', "looks is a number from 0 to 4"),
    ],
)
def test_an_impossible_block_is_refused(write, plaxium, old, new, said):
    assert said in plaxium("check", write(STUDY.replace(old, new)), fails=True).stderr


def test_it_is_printed_and_its_pictures_are_fetched_ahead(write, launch, arrive, client, plaxium, tmp_path):
    plaxium("print", write(STUDY), "--output", tmp_path / "print.html")
    assert "Own sample, 4 seen" in (tmp_path / "print.html").read_text("utf-8")
    launch(write(STUDY))
    person = arrive().post(sample="1").post(sample="2")
    assert {picture["src"] for picture in person.page.pictures} <= set(client.get(f"{person.address}/pictures").json)


def test_it_works_by_keyboard_on_a_narrow_phone(write, launch, server, new_page):
    page = new_page(viewport={"width": 320, "height": 568})
    page.goto(server + launch(write(STUDY)))
    page.get_by_role("button", name="I agree").click()
    for taken, tabs in enumerate([1, 2, 3]):
        expect(page.get_by_text(f"tested {taken}.")).to_be_visible()
        expect(page.get_by_role("button", name="Large rock")).to_be_enabled()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        for key in ["Tab"] * tabs + ["Enter"]:
            page.keyboard.press(key)
    expect(page.get_by_text("You tested 2.")).to_be_visible()


def test_bots_get_through_and_the_run_has_no_prediction(write, launch, server, plaxium, db):
    launch(write(STUDY))
    assert "2 finished" in plaxium("bots", "run", "-n", 2, "--url", server, "--pace", 0).stdout
    with db.read() as connection:
        assert not any(registered_prediction(connection, find_run(db, "run")))
