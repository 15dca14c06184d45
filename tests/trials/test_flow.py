"""Right answers, scores, and what a participant is shown because of them."""

import pytest

from tests.participants.stored import stored_answers, stored_participants

LEARNING = """
[scores.learnt]
of = "kind"
count = "share_right"
last = 2

[[blocks]]
kind = "trials"
table = "item,family\\nbeetle,Alpha\\nmoth,Beta\\n"
text = "Bug: {{item}}"
shuffle = false
feedback = true
repeat = 4
criterion = 1
%s

[[blocks.questions]]
name = "kind"
answer = "choice"
options = ["alpha", "beta"]
right = "{{family}}"

[[blocks]]
kind = "page"
title = "Try harder: {{learnt}}"
show_if = "learnt < 1"
"""


@pytest.mark.parametrize(
    ("keys", "marks", "then"),
    [
        ("", "yy", "end"),
        ("", "nyynyy", "end"),
        ("criterion_over = 2", "nyy", "end"),
        ("", "nynynyny", "page"),
    ],
)
def test_practice_gives_feedback_and_stops_at_its_criterion(write, launch, arrive, keys, marks, then):
    launch(write(LEARNING % keys))
    person = arrive()
    for mark in marks:
        assert person.page.step == "trial"
        assert "Alpha" not in person.page.html
        is_beetle = "Bug: beetle" in person.page.html
        person.post(kind="alpha" if is_beetle == (mark == "y") else "beta")
        assert person.reload().page.step == "feedback"
        assert ("Not correct" in person.page.html) == (mark == "n")
        assert (f"The right answer: {'Alpha' if is_beetle else 'Beta'}" in person.page.html) == (mark == "n")
        person.post()
    assert person.page.step == then
    assert ("Try harder: 0.5" in person.page.html) == (then == "page")


SURVEY = """
[debrief]
text = "Your calm score is {{calm}}."

[scores.calm]
of = ["rested", "tense"]
reverse = "tense"
count = "sum"

[[blocks]]
kind = "survey"
questions = [
  { name = "age", text = "Age", answer = "number" },
  { name = "pet", text = "Your pet" },
  { name = "rested", text = "Rested?", answer = "scale", min = 1, max = 5 },
  { name = "tense", text = "Tense?", answer = "scale", min = 1, max = 5, step = 0.5 },
]

[[blocks]]
kind = "screen_out"
show_if = "age < 18"
text = "You are {{age}}, which is too young."

[[blocks]]
kind = "page"
text = "How is **{{pet}}**?"
show_if = ["pet != none | no", "calm >= 2"]
"""


def test_a_survey_alone_is_a_study_that_quotes_answers_as_text_and_reverses_items(write, launch, arrive):
    launch(write(SURVEY))
    person = arrive().post(age="30", pet="<i>_Rex_</i> {{age}}", rested="4", tense="1.5")
    assert "<strong>&lt;i&gt;_Rex_&lt;/i&gt; {{age}}</strong>" in person.reload().page.html
    assert "Your calm score is 8.5." in person.post().page.html


@pytest.mark.parametrize("answers", [{"pet": "None", "tense": "1"}, {"tense": "1"}, {"pet": "Rex"}])
def test_a_block_is_skipped_unless_all_of_its_comparisons_hold(write, launch, arrive, answers):
    launch(write(SURVEY))
    assert arrive().post(rested="4", **answers).page.step == "end"


def test_someone_who_is_screened_out_frees_their_place_and_cannot_go_on(write, launch, arrive, db):
    launch(write(SURVEY), per_cell=1)
    person = arrive().post(age="17")
    assert "You are 17, which is too young." in person.reload().page.html
    assert person.client.post(person.address, data={"turn": "2"}).status_code == 200
    assert [(row.status, row.completion_code) for row in stored_participants(db)] == [("screened_out", None)]
    assert [row.kind for row in stored_answers(db)] == ["consent", "survey"]
    assert arrive().page.step == "survey"


TWO_SCREENS = """
[[blocks]]
kind = "trials"
deadline_s = %s
questions = [
  { name = "pick", answer = "choice", options = ["tea", "coffee"], shuffle = true },
  { name = "sure", text = "How sure are you of {{pick}}?", new_screen = true },
  { name = "why", text = "Why?", answer = "text" },
]
"""


def test_a_trial_asks_several_questions_and_keeps_what_was_typed_with_the_surveys(write, launch, arrive, db):
    launch(write(TWO_SCREENS % 0))
    person = arrive()
    shown = person.page.choices["pick"]
    assert "How sure are you of tea?" in person.post(pick="tea").page.html
    assert person.post(sure="3", **{":timed_out": "1"}).reply.status_code == 400
    assert person.post(sure="3", why="habit").page.step == "end"
    assert "already been answered" not in person.client.post(person.address, data=person.sent).text
    first, second = stored_answers(db, "trial")
    assert (first.value, second.value) == ({"pick": "tea"}, {"sure": 3, "why": "habit"})
    assert first.details == {"pick_order": "1 2" if shown[0] == "tea" else "2 1"}
    with db.read() as connection:
        assert "habit" not in str(connection.exec_driver_sql("SELECT * FROM answers").all())


def test_a_deadline_takes_the_screen_as_it_is(write, launch, arrive, db):
    launch(write(TWO_SCREENS % 2))
    assert arrive().post(pick="tea").post(sure="3", **{":timed_out": "1"}).page.step == "end"
    last = stored_answers(db, "trial")[-1]
    assert (last.value, last.details["timed_out"]) == ({"sure": 3, "why": None}, True)


@pytest.mark.parametrize(
    "keys",
    [
        'questions = [{ answer = "choice", options = ["a", "b"], worth = ["1,000", "5"] }]',
        'questions = [{ answer = "number", right = "900 to 1,100" }]',
        'questions = [{ answer = "number" }]\n[[blocks]]\nkind = "page"\nshow_if = "rating > 1,000"',
    ],
)
def test_a_number_whose_comma_could_mark_thousands_is_refused(write, plaxium, keys):
    refusal = plaxium("check", write(f'[[blocks]]\nkind = "trials"\n{keys}\n'), fails=True).stderr
    assert "could mean two numbers" in refusal
