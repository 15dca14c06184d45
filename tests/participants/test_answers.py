import pytest

from tests.participants.stored import let_time_pass, stored_answers, stored_participants
from tests.people import Participant


def test_each_rating_is_stored_as_displayed_before_the_next_screen(client, db, launch):
    person = Participant(client, db, launch()).go_to("rating")
    person.post(rating="10", rt_ms="1500", display_scale="0.6")
    [row] = stored_answers(db, "rating")
    assert (row.rating, row.rt_ms, row.display_scale) == (10, 1500, 0.6)


def test_a_rating_off_the_scale_gets_a_message_and_changes_nothing(client, db, launch):
    person = Participant(client, db, launch()).go_to("rating")
    before = stored_answers(db), stored_participants(db), person.page.hidden
    for fields in [{}, *({"rating": bad} for bad in ["0", "11", "-1", "5.5", "", "five", "٥", "1e1", "9" * 5000])]:
        person.post(**fields)
        assert person.reply.status_code == 400
        assert "not one of the choices" in person.page.html
        assert (stored_answers(db), stored_participants(db), person.page.hidden) == before


@pytest.mark.parametrize("rt_ms", ["nan", "-4", "1e99", "soon"])
def test_a_faulty_timing_does_not_cost_the_rating(client, db, launch, rt_ms):
    Participant(client, db, launch("animals")).go_to("rating").post(rating="4", rt_ms=rt_ms, display_scale="inf")
    [row] = stored_answers(db, "rating")
    assert (row.rating, row.rt_ms, row.display_scale) == (4, None, None)


def test_a_box_cannot_be_opened_twice(client, db, launch):
    person = Participant(client, db, launch("birds-e1")).go_to("sample").post(box="7").go_on().reload()
    assert "7" not in person.page.choices["box"]
    assert person.post(box="7").reply.status_code == 400


def test_a_faulty_survey_answer_keeps_what_was_typed_as_text(client, db, launch):
    person = Participant(client, db, launch()).go_to("survey").post(age="200", country='"><script>')
    assert "1–120" in person.page.html
    assert person.page.inputs["country"]["value"] == '"><script>'
    person.post(age="20", country="Aotearoa")
    [row] = stored_answers(db, "survey")
    assert row.value == {"age": 20, "gender": None, "languages": None, "country": "Aotearoa"}


def test_a_failed_quiz_replays_all_instructions_until_it_is_passed(client, db, launch):
    person = Participant(client, db, launch("sodor-e3")).go_to("page")
    first_page = person.page.pictures
    for _ in range(3):
        assert person.fail_quiz().page.step == "quiz_failed"
        assert person.go_on().page.pictures == first_page
    person.finish()
    [row] = stored_participants(db)
    assert (row.status, row.quiz_failures, row.excluded) == ("finished", 3, None)
    assert "many_quiz_attempts" in row.flags


def test_a_limit_on_attempts_offers_the_instructions_and_then_ends_the_study(client, db, launch):
    person = Participant(client, db, launch("sodor-e2", "--quiz-attempts", 2)).go_to("quiz")
    assert "Mission to Sodor" in person.page.html
    assert person.fail_quiz().fail_quiz().page.step == "failed_quiz"
    assert "completion-code" not in person.reload().page.html


def test_coming_back_the_next_day_shows_the_same_rocks_and_flags_the_gap(client, db, launch):
    person = Participant(client, db, launch("sodor-e3")).go_to("sample")
    for _ in range(5):
        person.go_on()
    screen = person.page.html
    let_time_pass(db, 86_400)
    assert person.reload().page.html == screen
    assert screen.count('class="card"') == 5
    person.go_on()
    assert stored_answers(db)[-1].flags == "long_gap"


def test_a_script_that_answers_at_once_is_flagged_and_kept(client, db, launch):
    person = Participant(client, db, launch("animals")).go_to("rating")
    while person.page.step == "rating":
        person.post(rating="5", rt_ms="")
    [row] = stored_participants(db)
    assert row.flags.split() == ["too_fast", "identical_ratings", "automation"]
    assert (row.status, row.excluded, row.ratings) == ("finished", None, [[*range(8)], [5] * 8])


def test_a_rule_declared_at_launch_excludes_at_the_finish(client, db, launch):
    link = launch("animals", "--exclude", "identical_ratings")
    assert Participant(client, db, link, rate=lambda _: 5).finish().completion_code
    Participant(client, db, link).finish()
    assert [row.excluded for row in stored_participants(db)] == ["Rule declared at launch: identical_ratings", None]
