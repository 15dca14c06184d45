"""What the exports hold of trials, whatever they ask."""

import io
import re
from zipfile import ZipFile

import pytest

from tests.reading import rows_of


@pytest.fixture
def export(plaxium):
    return lambda format, *options: rows_of(plaxium("export", "run", "--format", format, *options).stdout_bytes)


@pytest.fixture
def bundle(plaxium):
    def files():
        with ZipFile(io.BytesIO(plaxium("export", "run", "--format", "bundle", "-o", "-").stdout_bytes)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return files


def after(heading, row):
    names = list(row)
    return {name: row[name] for name in names[names.index(heading) + 1 :]}


QUIZ = """
[scores.hits]
of = "pick"
count = "right"

[[blocks]]
kind = "trials"
table = "rows.csv"
factors = "level"
filler = "catch"
shuffle = false
repeat = 2
deadline_s = 30
feedback = true

[[blocks.questions]]
name = "pick"
answer = "choice"
options = ["yes", "no"]
right = "{{Key}}"

[[blocks.questions]]
name = "sure"
min = 1
max = 5
new_screen = true
"""
ROWS = 'item,Level,Key,catch,status,=Words\na,easy,yes,,old,"=1+1, really"\n2,,no,yes,new,-b\n'


def do_quiz(person):
    for pick, sure in [("yes", 1), ("yes", 2), ("no", 4)]:
        person.post(pick=pick, rt_ms="100").post(sure=str(sure), rt_ms="200").post()
    person.post(pick="no", rt_ms="100").post(**{":timed_out": "1"}, rt_ms="30000").post()
    assert person.page.step == "end"


def test_a_long_file_joins_the_screens_of_a_trial_and_has_every_column_of_its_table(write, launch, arrive, export):
    launch(write(QUIZ, rows_csv=ROWS))
    do_quiz(arrive())
    rows = [after("flags", row) for row in export("long")]
    assert " ".join(rows[0]) == (
        "task level item Key catch table_status '=Words filler pick pick_correct sure timed_out rt_ms sure_rt_ms trial"
    )
    assert ["|".join(row.values()) for row in rows] == [
        "rows|easy|a|yes||old|'=1+1, really|0|yes|1|1|0|100|200|1",
        "rows||2|no|yes|new|'-b|1|yes|0|2|0|100|200|2",
        "rows|easy|a|yes||old|'=1+1, really|0|no|0|4|0|100|200|3",
        "rows||2|no|yes|new|'-b|1|no|1||1|100|30000|4",
    ]


def test_a_wide_file_has_the_mean_of_repeats_and_the_scores(write, launch, arrive, export):
    launch(write(QUIZ, rows_csv=ROWS))
    do_quiz(arrive())
    assert after("flags", export("wide")[0]) == {
        "a_level_easy_pick": "0.5",
        "a_level_easy_pick_correct": "0.5",
        "a_level_easy_sure": "2.5",
        "item_2_pick": "0.5",
        "item_2_pick_correct": "0.5",
        "item_2_sure": "2",
        "hits": "2",
    }
    assert export("participants")[0]["hits"] == "2"
    assert [(row["kind"], row["question"], row["answer"], row["correct"]) for row in export("answers")[1:4]] == [
        ("trial", "a_level_easy_pick", "yes", "1"),
        ("trial", "a_level_easy_sure", "1", ""),
        ("feedback", "", "", ""),
    ]


def test_wide_columns_that_would_collide_are_named_for_their_task(write, launch, arrive, export):
    block = '[[blocks]]\nkind = "trials"\nname = "%s"\nshuffle = false\ntable = "item\\n%s\\n"\nquestions = [{}]\n'
    survey = '[[blocks]]\nkind = "survey"\nquestions = [{ name = "age", text = "Age", answer = "number" }]\n'
    launch(write(block % ("one", "cat\\nage") + block % ("two", "Cat\\ndog") + survey))
    arrive().post(rating="1").post(rating="2").post(rating="3").post(rating="4").post(age="50")
    assert after("flags", export("wide")[0]) == {
        "one_cat": "1",
        "one_age": "2",
        "two_Cat": "3",
        "dog": "4",
        "age": "50",
    }


ROUNDS = """
[counterbalance]
frame = ["category", "property"]
story = ["rocks", "birds"]

[[blocks]]
kind = "trials"
each = ["frame", "story"]
text = "About {{words}}."
table = "item,story,words,same\\nx,rocks,granite,s\\nx,birds,wrens,s\\n"
questions = [{}]
"""


def test_each_row_has_its_round_and_the_words_that_this_person_saw(write, launch, arrive, export):
    launch(write(ROUNDS), per_cell=1)
    seen = []
    for _ in range(4):
        person = arrive()
        for rating in "12":
            seen += re.findall(r"About (\w+)\.", person.page.html)
            person.post(rating=rating)
    rows = export("long")
    assert list(rows[0])[4:7] == ["frame_order", "story_order", "usable"]
    assert list(after("flags", rows[0])) == [
        "task",
        "frame",
        "item",
        "story",
        "words",
        "same",
        "rating",
        "rt_ms",
        "trial",
    ]
    assert [row["words"] for row in rows] == seen
    for row in rows:
        at = int(row["trial"]) - 1
        assert (row["frame"], row["story"]) == (row["frame_order"].split()[2 * at], row["story_order"].split()[2 * at])
        assert row["words"] == {"rocks": "granite", "birds": "wrens"}[row["story"]]


def test_what_depends_on_an_unknown_order_is_left_empty(write, launch, arrive, export, db):
    launch(write(ROUNDS))
    arrive().post(rating="1").post(rating="2")
    with db.write() as connection:
        connection.exec_driver_sql("UPDATE participants SET order_unknown = true")
    rows = export("long")
    assert {row["frame"] for row in rows} == {"category", "property"}
    assert {(r["frame_order"], r["story_order"], r["story"], r["words"], r["same"]) for r in rows} == {
        ("",) * 4 + ("s",)
    }


def test_a_wide_file_past_excels_limit_is_refused(write, launch, plaxium, bundle):
    block = '[[blocks]]\nkind = "trials"\ntable = "rows.csv"\ndraw = 1\nquestions = [%s]\n'
    questions = ", ".join(f'{{ name = "q{n}" }}' for n in range(20))
    launch(write(block % questions, rows_csv="item\n" + "".join(f"i{n}\n" for n in range(819))))
    refusal = plaxium("export", "run", "--format", "wide", fails=True)
    assert (refusal.stdout, "16,388 columns" in refusal.stderr, "Use the long" in refusal.stderr) == ("", True, True)
