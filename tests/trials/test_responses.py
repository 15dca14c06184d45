"""Every kind of response: what is read from a form, what is refused, and what a page gives away."""

import re
from html import unescape
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plaxium.spreadsheet import as_text
from plaxium.study.responses import RESPONSE_KINDS, Asked
from tests.people import visit_at
from tests.reading import rows_of


def trials(*questions, keys=""):
    return f'[[blocks]]\nkind = "trials"\n{keys}\n' + "".join(f"[[blocks.questions]]\n{one}\n" for one in questions)


@pytest.fixture
def exported(plaxium):
    return lambda format="long": rows_of(plaxium("export", "run", "--format", format).stdout_bytes)


FRUIT = 'options = ["Fig", "Sour plum", "Pear"]'
EVERY_KIND = (
    'name = "s"\nmin = 0\nstep = 0.5',
    'name = "l"\nanswer = "slider"\nstep = 5\ntext = "Slide"',
    f'name = "c"\nanswer = "choice"\n{FRUIT}',
    'name = "p"\nanswer = "pair"\noptions = ["x", "y"]\nshuffle = false',
    f'name = "m"\nanswer = "multiple"\nmost = 2\ntext = "Which?"\n{FRUIT}',
    f'name = "r"\nanswer = "ranking"\n{FRUIT}',
    'name = "g"\nanswer = "grid"\nmax = 5\nrows = { calm = "I am calm.", tense = "I am tense." }',
    'name = "n"\nanswer = "number"\nmax = 9',
    'name = "t"\nanswer = "paragraph"',
)
GOOD = {"s": "7.5", "l": "0", "c": "Pear", "p": "2", "m:1": "1", "m:3": "1", "r:1": "3", "r:2": "1", "r:3": "2"}
GOOD |= {"g:calm": "5", "g:tense": "2", "n": "3,5", "t": "<b>mine</b>", "t:pastes": "1", "t:untyped": "4"}
REFUSED = [
    ({"s": "7.25"}, "not one of the choices"),
    ({"l": ""}, "Please answer this question: Slide"),
    *(({"l": text}, "not one of the choices") for text in ("52", "105", "nan", "1e999")),
    ({"c": "Apple"}, "not one of the choices"),
    ({"p": "3"}, "not one of the choices"),
    ({"m:2": "1"}, "Which? Number to choose: 1–2"),
    ({"m:1": "", "m:3": ""}, "Which? Number to choose: 1–2"),
    ({"m:1": "0"}, "not one of the choices"),
    ({"r:1": "2"}, "Give each a different rank."),
    ({"r:1": ""}, "Give each a different rank."),
    ({"r:1": "4"}, "not one of the choices"),
    ({"g:tense": ""}, "Please answer this question: I am tense."),
    ({"g:tense": "6"}, "not one of the choices"),
    ({"t": "x" * 5001}, "Please shorten"),
]


def entered(html):
    """What a browser would send of this page."""
    found = dict(re.findall(r'<textarea name="(.*?)".*?>\n(.*?)</textarea>', html, re.DOTALL))
    for name, options in re.findall(r'<select name="(.*?)"(.*?)</select>', html, re.DOTALL):
        found[name] = "".join(re.findall(r'value="([^"]*)" selected', options))
    for tag in re.findall(r"<input .*?>", html):
        if "form=" not in tag and (" checked" in tag or not re.search('type="(radio|checkbox)"', tag)):
            found[re.search('name="(.*?)"', tag)[1]] = re.search(' value="(.*?)"', tag)[1]
    return {name: unescape(value) for name, value in found.items() if value and name != "turn"}


def test_each_kind_refuses_what_it_does_not_offer_and_loses_nothing(write, launch, arrive, exported):
    launch(write(trials(*EVERY_KIND)))
    person = arrive()
    assert entered(person.page.html) == {"t:pastes": "0", "t:untyped": "0"}
    for change, reason in REFUSED:
        assert person.post(**GOOD | change).reply.status_code == 400, change
        assert reason in person.page.html, change
    assert entered(person.post(**GOOD | {"n": "10"}).page.html) == GOOD | {"n": "10"}
    assert person.post(**GOOD).page.step == "end"
    wanted = {"s": "7.5", "l": "0", "c": "Pear", "p": "2", "m_fig": "1", "m_sour_plum": "0", "m_pear": "1"}
    wanted |= {"r_fig": "3", "r_sour_plum": "1", "r_pear": "2", "g_calm": "5", "g_tense": "2", "n": "3.5"}
    wanted |= {"t": "<b>mine</b>", "t_pastes": "1", "t_untyped": "4"}
    assert exported()[0].items() >= wanted.items()


def test_a_deadline_keeps_what_is_complete(write, launch, arrive, exported):
    none = f'name = "none"\nanswer = "multiple"\nleast = 0\n{FRUIT}'
    launch(write(trials(*EVERY_KIND, none, keys="deadline_s = 5\nrepeat = 2")))
    arrive().post(**{":timed_out": "1", "s": "1", "r:1": "1", "g:calm": "4"}).post(**GOOD)
    late, in_time = exported()
    columns = ("s", "l", "r_fig", "g_calm", "g_tense", "none_fig")
    assert [late[column] for column in columns] == ["1", "", "", "4", "", ""]
    assert in_time["none_fig"] == "0"


def test_a_pair_is_stored_as_the_study_file_has_it_whatever_the_sides(write, launch, arrive, exported):
    pair = 'answer = "pair"\noptions = ["Cows", "Seals"]\nlabels = ["L!", "L", "=", "R", "R!"]\nright = "seals"'
    launch(write(trials(pair, keys="repeat = 30")))
    person, wanted = arrive(), []
    while person.page.step == "trial":
        cows_on_left = person.page.html.index("Cows") < person.page.html.index("Seals")
        wanted.append(("2", "1 2", "0") if cows_on_left else ("4", "2 1", "1"))
        person.post(rating="2")
    assert [(row["rating"], row["rating_order"], row["rating_correct"]) for row in exported()] == wanted
    assert len(set(wanted)) == 2


def test_options_from_a_table_keep_their_numbers_when_shuffled_or_absent(write, launch, arrive, exported):
    options = 'options = ["{{a}}", "{{b}}", "{{c}}"]\nshuffle = true\nright = "{{key}}"'
    asked = [f'name = "{kind[0]}"\nanswer = "{kind}"\n{options}' for kind in ("multiple", "ranking")]
    launch(write(trials(*asked, keys='repeat = 6\ntable = "a,b,c,key\\nOak,,Elm,elm; oak\\n"')))
    person = arrive()
    while person.page.step == "trial":
        ticks = {name: field for field, name in re.findall(r'name="(m:\d)".*?<bdi>(\w+)', person.page.html)}
        ranks = {name: field for field, name in re.findall(r'name="(r:\d)".*?aria-label="(\w+)', person.page.html)}
        person.post(**{ticks["Elm"]: "1", ranks["Elm"]: "1", ranks["Oak"]: "2"})
    columns = ("m_1", "m_2", "m_3", "m_correct", "r_1", "r_2", "r_3", "r_correct")
    assert {tuple(row[column] for column in columns) for row in exported()} == {("0", "", "1", "0", "2", "", "1", "1")}


def test_a_score_can_reverse_a_row_of_a_grid(write, launch, arrive, exported):
    survey = trials(f'{EVERY_KIND[6]}\ntext = "Now?"\nshuffle = true').replace("trials", "survey")
    launch(write(f'[scores.ease]\nof = "g"\nreverse = "g_tense"\ncount = "sum"\n{survey}'))
    arrive().post(**{"g:calm": "5", "g:tense": "2"})
    assert exported("participants")[0]["ease"] == "9"


def test_a_page_is_the_same_whichever_answer_is_right(write, launch, arrive):
    rights = {"s": "1,9", "l": "5,90", "c": "Fig,Pear", "p": "x,y", "m": "Fig,Pear", "n": "1,2", "t": "this,that"}
    rights["r"] = "Fig;Pear;Sour plum,Pear;Fig;Sour plum"
    rows = [list(rights), *zip(*(both.split(",") for both in rights.values()), strict=True)]
    asked = [f'{one}\nright = "{{{{key_{one[8]}}}}}"' for one in EVERY_KIND if one[8] in rights]
    table = "\\n".join(",".join(f"key_{cell}" if row is rows[0] else cell for cell in row) for row in rows)
    launch(write(trials(*asked, keys=f'table = "{table}"')))
    person = arrive()
    first, second = person.page.html, person.post(**GOOD).page.html
    assert person.page.step == "trial"
    assert first.partition('class="trial"')[2] == second.partition('class="trial"')[2] != ""


def test_a_choice_has_a_share_for_each_option_unless_they_are_someones_own_words(write, launch, arrive, db):
    own = 'name = "own"\nanswer = "choice"\noptions = ["{{c}}", "None"]\nnew_screen = true'
    launch(write(trials(EVERY_KIND[2], own)))
    person = arrive().post(c="Pear").post(own="Pear")
    assert person.page.step == "end"
    assert [probe.measure for probe in visit_at(db, person.address).run.study.probes] == [
        "c_fig",
        "c_sour_plum",
        "c_pear",
    ]


def test_a_question_that_cannot_work_is_refused_with_its_cause(write, plaxium):
    faults = {
        'answer = "slider"\nstep = 7': "cannot get from 0 to 100 in steps of 7",
        'answer = "slider"\nlabels = ["Only"]': "needs 2 to 7 `labels`",
        'answer = "pair"\noptions = ["x", "y", "z"]': "needs two entries under `options`",
        'answer = "pair"\noptions = ["x", "y"]\nright = "z"': "needs one of its two options as its right answer",
        f'answer = "choice"\n{FRUIT}\nkeys = ["f", "j"]': "needs as many `keys`, not 2",
        f'answer = "choice"\n{FRUIT}\nkeys = ["f", "F", "j"]': "needs a different letter",
        f'answer = "multiple"\n{FRUIT}\nleast = 4': "asks for at least 4 options, but only 3",
        f'answer = "multiple"\n{FRUIT}\nmost = 1\nright = ["Fig", "Pear"]': "has 2 right options, but 1 must be",
        f'answer = "ranking"\n{FRUIT}\nright = "Fig"': "needs every option once",
        'answer = "grid"': "needs `rows`",
    }
    said = plaxium("check", write(trials(*(f'name = "q{n}"\n{q}' for n, q in enumerate(faults)))), fails=True).output
    assert [fault for fault in faults.values() if fault not in said] == []


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        ('name = "c_order"', "`c_order`"),
        ('name = "c_fig"', "`c_fig`"),
        ('new_screen = true\nright = "{{c}}"', "`right` can quote a column of the table, but not {{c}}"),
    ],
)
def test_a_question_that_would_spoil_the_data_of_another_is_refused(write, plaxium, second, fault):
    assert fault in plaxium("check", write(trials(f"{EVERY_KIND[2]}\nshuffle = true", second)), fails=True).output


_options = st.lists(st.sampled_from(["a", "A b", "3", "3.5", "é", "?", "order", "x" * 60]), min_size=2, unique=True)
_listed = st.fixed_dictionaries({"options": _options, "shuffle": st.booleans()})
_scale = st.fixed_dictionaries(
    {"min": st.integers(-2, 0), "max": st.integers(1, 2), "step": st.sampled_from([1, 0.5, 0.1])}
)
KEYS_OF = {
    "scale": _scale,
    "slider": _scale,
    "grid": _scale.map(lambda keys: keys | {"rows": {"a": "A", "b": "B"}, "shuffle": True}),
    "pair": st.sampled_from([0, 2, 5, 6]).map(lambda points: {"options": ["x", "y"], "labels": ["l"] * points}),
    "multiple": st.builds(lambda keys, least: keys | {"least": least}, _listed, st.integers(0, 2)),
    "choice": _listed,
    "ranking": _listed,
}


@pytest.mark.parametrize("kind", RESPONSE_KINDS)
@settings(max_examples=30)
@given(st.data(), st.integers(0, 999).map(Random))
def test_a_simulated_answer_survives_the_form_and_the_spreadsheet(kind, data, rng):
    question = RESPONSE_KINDS[kind](answer=kind, name="q", **data.draw(KEYS_OF.get(kind, st.just({}))))
    assert not list(question.problems())
    asked = Asked(question, None, tuple(rng.sample(range(question.shuffled), question.shuffled)))
    value = question.simulated({}, rng)
    assert question.read(question.posted(value, asked), asked) == value
    cells = question.cells(value)
    assert list(cells) == list(question.columns)
    assert question.from_cells({column: as_text(cell) for column, cell in cells.items()}) == value
    numbers = question.numbers(value)
    assert numbers.keys() == question.scales.keys()
    assert question.numbers(question.simulated(numbers, rng)) == numbers
