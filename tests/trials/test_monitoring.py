"""Watching a run of trials, blind or not, and taking somebody out of it."""

import json

import pytest

from tests.participants.stored import let_time_pass, stored_participants
from tests.people import Participant
from tests.reading import rows_of

MARKED = """
[factors]
told = ["plenty", "little"]

[scores.hits]
of = "pick"
count = "right"

[[blocks]]
kind = "survey"
questions = [{ name = "age", text = "Age", answer = "number" }]

[[blocks]]
kind = "screen_out"
show_if = "age < 18"

[[blocks]]
kind = "trials"
title = "Practice"
table = "item\\nbug\\n"
feedback = true
%s
questions = [{ name = "pick", answer = "choice", options = ["alpha", "omega"], right = "alpha" }]
"""
BRANCH = '[[blocks]]\nkind = "page"\ntitle = "Try harder"\nshow_if = "hits < 1"\n'


@pytest.fixture
def monitor(plaxium):
    return lambda *more: json.loads(plaxium("monitor", "run", *more, "--json").stdout)


@pytest.fixture
def everything(plaxium, researcher, db):
    def seen():
        label = stored_participants(db)[0].label
        printed = [plaxium("monitor", "run", *more, "--json").stdout for more in ((), ("--list", "all"), (label,))]
        pages = [researcher.get(f"/admin/runs/run/participants{page}").text for page in ("", "/1")]
        return "\n".join([*printed, *pages, plaxium("export", "run", "--format", "participants").stdout])

    return seen


def test_the_screened_out_are_counted_and_listed(write, launch, arrive, monitor, researcher):
    launch(write(MARKED % ""))
    arrive().post(age="17")
    assert (monitor()["screened_out"], monitor("--list", "screened_out")["total"]) == (1, 1)
    assert "Screened out" in researcher.get("/admin/runs/run/participants/1").text


def test_a_record_shows_trials_marks_and_scores_only_once_the_run_is_unblinded(
    write, launch, arrive, monitor, everything, plaxium, db
):
    launch(write(MARKED % "deadline_s = 9"), "--blind")
    arrive().post(age="44").post(pick="omega").post()

    def record():
        found = monitor(stored_participants(db)[0].label)
        return found["hits"], [(e["kind"], e["answer"], e["correct"], e["rt_ms"]) for e in found["answers"][1:]]

    hidden = "hidden while blind"
    assert record() == (hidden, [("survey", 44, None, 1234), ("trial", hidden, None, None)])
    assert ("omega" in everything(), len(monitor()["cells"])) == (False, 2)
    plaxium("unblind", "run")
    assert record() == (
        0,
        [("survey", 44, None, 1234), ("trial", "omega", False, 1234), ("feedback", None, None, 1234)],
    )
    assert "omega (wrong)" in everything()
    assert ">hits: 0<" in everything()


@pytest.mark.parametrize(
    ("top", "study", "telling"),
    [
        ("", MARKED % "" + BRANCH, "Try harder"),
        ("", MARKED % "repeat = 3\ncriterion = 1", "bug_pick"),
        ('exclude_if = "hits < 1"', MARKED % "", "hits < 1"),
    ],
    ids=["branch", "criterion", "rule"],
)
def test_a_blind_run_hides_what_follows_from_a_score(
    top, study, telling, write, launch, arrive, everything, plaxium, db
):
    launch(write(study, top), "--blind")
    arrive().post(age="44").post(pick="omega").post()
    let_time_pass(db, 3600)
    assert [word for word in (telling, "plenty", "little", "omega") if word in everything()] == []
    plaxium("unblind", "run")
    assert telling in everything()


def test_a_blind_survey_hides_its_answers(write, launch, arrive, everything):
    launch(write('[[blocks]]\nkind = "survey"\nquestions = [{ name = "why", text = "Why?" }]\n'), "--blind")
    arrive().post(why="Because")
    assert "Because" not in everything()


UNEVEN = """
[[blocks]]
kind = "trials"
title = "Sets"
table = "item,set\\na,short\\nb,long\\nc,long\\nd,long\\n"
keep_together = "set"
draw = 1
questions = [{}]

[[blocks]]
kind = "page"
title = "Last words"
"""


def test_people_who_left_after_as_many_screens_are_placed_by_their_own_trials(write, launch, arrive, monitor, db):
    launch(write(UNEVEN))
    for person in (arrive(), arrive()):
        person.post(rating="1")
    let_time_pass(db, 3600)
    assert monitor()["cells"][0]["left_at"] == {"Sets": 1, "Last words": 1}


def test_people_whose_order_is_not_known_are_not_counted_under_one(write, launch, arrive, monitor, db, plaxium):
    launch(write('[counterbalance]\npart = ["x", "y"]\n[[blocks]]\nkind = "trials"\neach = "part"\nquestions = [{}]\n'))
    arrive().post(rating="1").post(rating="2")
    with db.write() as connection:
        connection.exec_driver_sql("UPDATE participants SET order_unknown = true")
    usable = {cell["cell"]: cell["states"]["usable"] for cell in monitor()["cells"]}
    assert usable == {"x then y": 0, "y then x": 0, "order not known": 1}
    assert monitor("--list", "all")["rows"][0]["cell"] == "order not known"
    cells = json.loads(plaxium("analyze", "run", "--json").stdout)["cells"]
    assert [(*cell["orders"].values(), cell["n"]) for cell in cells] == [("x then y", 0), ("y then x", 0), (None, 1)]


QUOTED = """
[scores.liking]
of = "rating"

[bonus]
score = "liking"
per_point = 0.25

[debrief]
text = "You wrote {{note}}."

[[blocks]]
kind = "trials"
questions = [{ name = "note", answer = "text" }, {}]

[[blocks]]
kind = "trials"
name = "again"
questions = [{ name = "same", answer = "choice", options = ["{{note}}", "other"] }]
"""


def test_erasure_takes_an_id_out_of_what_others_typed_in_trials(write, launch, arrive, plaxium, client, db):
    launch(write(QUOTED))
    Participant(client, db, "/s/run?pid=ada_1815_x").post().post(note="Me", rating="1")
    note = "I sat with ADA_1815_X today"
    friend = arrive().post(note=note, rating="2").post(same=note)
    plaxium("erase", "ada_1815_x", "--yes")
    typed = [row["note"] or row["same"] for row in rows_of(plaxium("export", "run").stdout_bytes)]
    assert typed == ["I sat with [ID removed] today"] * 2
    assert "You wrote I sat with [ID removed] today." in friend.reload().page.html


def test_withdrawal_leaves_nothing_typed_and_no_score_but_keeps_the_bonus(write, launch, arrive, plaxium, db):
    launch(write(QUOTED))
    arrive().post(note="A secret", rating="2").post(same="other").withdraw()
    assert stored_participants(db)[0].memory == {"bonus_cents": 50}
    [row] = rows_of(plaxium("export", "run", "--format", "participants").stdout_bytes)
    assert (row["status"], row["liking"], row["bonus"]) == ("withdrawn", "", "0.50")
    assert "secret" not in plaxium("export", "run", "--format", "answers").stdout
