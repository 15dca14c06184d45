"""The bundle singles nobody out, keeps what is safe, and says what it withheld."""

import io
import random
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest
from sqlalchemy import update

from plaxium.store.tables import participants
from tests.people import Participant
from tests.reading import rows_of

BY_FRAME = Path(__file__).with_name("check-by-frame.toml").read_text()
HEADER = "subject,frame,small,middling,large,hand,number,status\n"


def load(lab, people):
    """Each is a hand, a number and perhaps a status."""
    rows = (
        f"s{n:03},category,-3,2,3,{hand},{number},{''.join(status) or 'finished'}\n"
        for n, (hand, number, *status) in enumerate(people)
    )
    lab.load(HEADER + "".join(rows))


def shown(files, *columns):
    return Counter(tuple(row[name] for name in columns) for row in rows_of(files["data/participants.csv"]))


def withheld(files):
    return {(row["column"], row["what"]): int(row["people"]) for row in rows_of(files["withheld.csv"])}


def one_in_each_cell(lab, study, **answer_by_frame):
    lab.study.write_text(study)
    lab.launch(per_cell=1)
    for _ in answer_by_frame:
        person = Participant(lab.client, lab.db, "/s/run").go_on()
        person.post(check=answer_by_frame[person.levels["frame"]]).finish()
    return lab.bundle()


def test_options_that_vary_by_cell_reach_the_bundle_the_codebook_and_the_printout(lab, tmp_path):
    files = one_in_each_cell(lab, BY_FRAME, category="small", property="iron")
    assert shown(files, "frame", "check") == {("category", "small"): 1, ("property", "iron"): 1}
    assert {row["meaning"] for row in rows_of(files["codebook.csv"]) if row["column"] == "check"} == {
        "Survey: In category: Which size did the robot take? (one of: small; large) | "
        "In property: What did the detector look for? (one of: plaxium; iron)"
    }
    lab.plaxium("print", "--run", "run", "-o", tmp_path / "screens.html")
    assert "which is one of: small; large" in (tmp_path / "screens.html").read_text("utf-8")
    lab.load("frame,a,b,check\ncategory,1,10,SMALL\nproperty,1,2,IRON\n")
    assert [row["check"] for row in lab.export("wide", run="copy")] == ["small", "iron"]


@pytest.mark.parametrize(
    ("keys", "given", "kept"),
    [
        ('answer="number"\nmax.by_frame.category=100\nmax.by_frame.property=10', ("70", "7"), ("70", "7")),
        ('answer.by_frame.category="number"\nanswer.by_frame.property="text"', ("70", "I am Ada"), ("70", "")),
        ('answer.by_frame.category="text"\nanswer.by_frame.property="number"', ("12", "7"), ("", "7")),
    ],
)
def test_each_answer_is_judged_by_the_question_as_its_cell_was_asked_it(lab, keys, given, kept):
    study = (
        BY_FRAME[: BY_FRAME.index('answer="choice"')] + keys + BY_FRAME[BY_FRAME.index('\n[[blocks]]\nkind="sample"') :]
    )
    files = one_in_each_cell(lab, study, category=given[0], property=given[1])
    assert shown(files, "frame", "check") == {("category", kept[0]): 1, ("property", kept[1]): 1}
    assert withheld(files).get(("check", "withheld, as typed text"), 0) == kept.count("")


def test_a_demographic_question_is_protected_even_where_it_varies_by_cell(lab):
    study = BY_FRAME.replace("Which size did the robot take?", "Your country?")
    assert shown(one_in_each_cell(lab, study, category="small", property="iron"), "check") == {("",): 2}


def test_an_imported_answer_that_many_share_is_kept_though_it_is_no_option(lab):
    load(lab, [("L", "")] * 4 + [("Right", "")] * 3 + [("", "")] * 2 + [("Ada's left", "")])
    files = lab.bundle("copy")
    assert shown(files, "hand") == {("L",): 4, ("Right",): 3, ("",): 3}
    assert withheld(files) == {("hand", "withheld, as rare and not among the question's answers"): 1}


def test_rare_numbers_become_ranges_and_the_bundle_command_and_page_count_them(lab, researcher, tmp_path):
    load(lab, [("Left", age) for age in (20, 20, 20, 31, 32, 34, 41, 47, 58)])
    files = lab.bundle("copy")
    assert shown(files, "hand", "number") == {("Left", "20"): 3, ("Left", "30 to 34"): 3, ("Left", "40 to 59"): 3}
    assert withheld(files) == {("number", "given as a range"): 6}
    said = lab.plaxium("export", "copy", "--format", "bundle", "-o", tmp_path / "b.zip").stderr
    for text in (said, files["README.md"].decode(), researcher.get("/admin/runs/copy/export").text):
        assert "number: 6 given as a range." in text


def test_a_question_that_is_the_studys_data_can_be_kept(lab, researcher):
    load(lab, [("Left", 1), ("Right", 77)])
    with ZipFile(io.BytesIO(researcher.get("/admin/runs/copy/export/bundle?keep=number").data)) as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    assert shown(files, "hand", "number") == {("", "1"): 1, ("", "77"): 1}
    assert lab.json("audit")[-1]["detail"] == "bundle, everyone, keeping number"
    refused = lab.plaxium("export", "copy", "--format", "bundle", "--keep", "comment", "-o", "-", fails=True)
    assert "number, hand" in refused.stderr


@pytest.mark.parametrize("seed", range(4))
def test_no_combination_is_rare_and_every_change_is_counted(lab, seed):
    draw = random.Random(seed)
    people = [
        (
            draw.choices(["Left", "Right", ""], [2, 20, 1])[0],
            18 + int(draw.expovariate(0.1)),
            draw.choices(["finished", "active"], [9, 1])[0],
        )
        for _ in range(80)
    ]
    load(lab, people)
    files = lab.bundle("copy")
    combinations = shown(files, "status", "hand", "number")
    assert min(combinations.values()) >= 3
    exact = sum(n for (_, _, number), n in combinations.items() if number.isdigit())
    assert exact > 10
    assert exact + sum(n for (column, _), n in withheld(files).items() if column == "number") == 80


def test_the_order_follows_neither_ids_nor_rows_and_is_the_same_each_time(lab):
    lab.load(
        "subject,frame,small,middling,large\n"
        + "".join(f"s{n:02},category,{n // 7 - 3},{n % 7 - 3},0\n" for n in range(49))
    )
    wide = lab.bundle("copy")["data/wide.csv"]
    ratings = [(int(row["small"]), int(row["middling"])) for row in rows_of(wide)]
    assert len(set(ratings)) == 49
    assert sum(given == in_order for given, in_order in zip(ratings, sorted(ratings), strict=True)) < 12
    assert lab.bundle("copy")["data/wide.csv"] == wide


def test_durations_are_ranges_and_simulated_people_hide_nobody(lab, db):
    lab.launch()
    for hand in ("Left", "Right", "Right"):
        lab.arrive(hand=hand).finish()
    for _ in range(3):
        lab.arrive("simulated=1", hand="Left").finish()
    with db.write() as connection:
        connection.execute(update(participants).values(finished_at=participants.c.started_at + 430 + participants.c.id))
    people = {row: n for row, n in shown(lab.bundle(), "source", "hand", "duration_s").items() if row[0] == "pilot"}
    assert people == {("pilot", "", "420 to 479"): 3}
