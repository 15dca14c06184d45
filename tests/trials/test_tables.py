"""Who gets which rows, in what order, and what their screens show."""

import html
import re
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plaxium.study.blocks.dealing import deal
from plaxium.study.cells import balanced_orders
from tests.participants.stored import let_time_pass, stored_participants

BLOCK = '[[blocks]]\nkind = "trials"\ntable = "rows.csv"\ntext = "Row: {{item}}."\n%s\n[[blocks.questions]]\n'


def rows_seen(person):
    seen = []
    while person.page.step != "end":
        seen += re.findall(r"Row: (.*?)\.</p>", person.page.html, re.DOTALL)
        person.post(**{"rating": str(1 + len(seen) % 3)} if "rating" in person.page.choices else {})
        assert person.reply.status_code == 200
    return seen


def test_a_cell_is_shown_as_it_stands_and_other_columns_stay_on_the_server(write, launch, arrive):
    cell = "<b>*a*</b> & {{secret}} [x](https://example.org)"
    launch(write(BLOCK % "", rows_csv=f"item,secret\n{cell},hush\n"))
    person = arrive()
    assert "hush" not in person.page.html
    assert [html.unescape(row) for row in rows_seen(person)] == [cell]
    assert "example.org" not in "".join(person.page.links)


def test_subsets_are_stratified_and_cover_the_table_evenly_despite_a_drop_out(write, launch, arrive, db):
    table = "item,Kind\n" + "".join(f"{kind}{n},{kind}\n" for kind, size in (("a", 9), ("b", 6)) for n in range(size))
    launch(write(BLOCK % 'draw = { A = 3, b = 2 }\ndraw_by = "kind"', rows_csv=table))
    everyone = [rows_seen(arrive())]
    arrive()
    let_time_pass(db, 3600)
    everyone += [rows_seen(arrive()) for _ in range(5)]
    assert {tuple(sorted(row[0] for row in rows)) for rows in everyone} == {tuple("aaabb")}
    counts = Counter(row for rows in everyone for row in rows)
    assert (len(counts), set(counts.values())) == (15, {2})


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 60))
def test_no_row_is_ever_dealt_more_than_once_ahead_of_another(size, wanted, people):
    wanted, counts = min(wanted, size), Counter(dict.fromkeys(range(size), 0))
    for hand in range(people):
        dealt = deal(size, wanted, hand, "deck")
        counts.update(dealt)
        assert len(set(dealt)) == wanted
        assert max(counts.values()) - min(counts.values()) <= 1


def test_groups_stay_together_in_every_pass_and_repeats_count_by_their_mean(write, launch, arrive, db):
    table = "item,set\n" + "".join(f"{group}{n},{group}\n" for group in "abc" for n in range(2))
    launch(write(BLOCK % 'keep_together = "set"\ndraw = 2\nrepeat = 2', rows_csv=table))
    seen = rows_seen(arrive())
    assert len(seen) == 8
    assert sorted(seen[:4]) == sorted(seen[4:])
    assert [row[0] for row in seen[::2]] == [row[0] for row in seen[1::2]]
    given = {row: [1 + at % 3 for at, other in enumerate(seen, 1) if other == row] for row in sorted(seen)}
    assert stored_participants(db)[0].ratings[1] == [sum(both) / 2 for both in given.values()]


def test_a_column_named_after_a_factor_keeps_rows_to_its_level(write, launch, arrive):
    table = "item,Told\nboth,\nx,Helpful\ny,random\n"
    launch(write('[factors]\ntold = ["helpful", "random"]\n' + BLOCK % "shuffle = false", rows_csv=table))
    seen = {person.levels["told"]: rows_seen(person) for person in (arrive(), arrive())}
    assert seen == {"helpful": ["both", "x"], "random": ["both", "y"]}


def test_a_latin_square_shows_each_person_every_item_once_and_every_version_to_someone(write, launch, arrive):
    table = "item,voice\n" + "".join(f"{item},{voice}\n" for item in "abcdef" for voice in "xyz") + "extra,\n"
    block = BLOCK.replace("{{item}}", "{{item}} {{voice}}") % 'rotate = "voice"\nfiller = "filler"'
    table = table.replace("voice\n", "voice,filler\n").replace("extra,\n", "extra,,yes\n")
    launch(write('[counterbalance]\nvoice = ["x", "y", "z"]\n' + block, rows_csv=table), per_cell=1)
    everyone = [[row.split() for row in rows_seen(arrive())] for _ in range(3)]
    for rows in everyone:
        assert sorted(row[0] for row in rows) == [*"abcde", "extra", "f"]
        assert sorted(row[1] for row in rows if row[1:]) == [*"xxyyzz"]
    assert len({tuple(row) for rows in everyone for row in rows}) == 19


@pytest.mark.parametrize("size", range(2, 8))
def test_orders_balance_both_places_and_neighbours(size):
    orders = balanced_orders([str(level) for level in range(size)])
    for counts, kinds in (
        (Counter(pair for order in orders for pair in enumerate(order)), size * size),
        (Counter(pair for order in orders for pair in pairwise(order)), size * (size - 1)),
    ):
        assert (len(counts), len(set(counts.values()))) == (kinds, 1)


ROUNDS = """
[counterbalance]
frame = ["category", "property"]
story = ["rocks", "birds"]

[tasks.things.items.small]
position = 1
label.by_story = { rocks = "Pebble", birds = "Wren" }

[[blocks]]
each = ["frame", "story"]
kind = "sample"
display = "together"
positive = { small = 2 }
text.by_frame = { category = "Row: category.", property = "Row: property." }

[[blocks]]
each = ["frame", "story"]
kind = "rate"
items = ["small"]
show_sample = true
"""


def test_order_and_story_are_counterbalanced_and_each_round_has_its_own_evidence(write, launch, arrive, db):
    launch(write(ROUNDS), per_cell=1)
    visits = set()
    for person in [arrive() for _ in range(4)]:
        rounds = []
        for _ in range(2):
            frame = re.search(r"Row: (\w+)", person.page.html)[1]
            cards = re.findall(r"<b>(\w+)</b>", person.post().page.html)
            assert cards == cards[:1] * 3  # this round's two draws, and the probe
            rounds.append((frame, cards[0]))
            person.post(rating="2" if frame == "category" else "9")
        visits.add(tuple(rounds))
    assert len(visits) == 4
    assert all(len({part for one in rounds for part in one}) == 4 for rounds in visits)
    assert [row.ratings for row in stored_participants(db)] == [[[0, 1], [2, 9]]] * 4


def test_a_reset_clears_the_evidence_on_the_screen_and_for_the_model(write, launch, arrive, plaxium):
    sample = '[[blocks]]\nkind = "sample"\nframe = "random"\ndisplay = "together"\n%s\n'
    study = write(
        "[tasks.things.items]\na = { position = 1, label = 'A' }\nb = { position = 2, label = 'B' }\n"
        + sample % "positive = { a = 3 }"
        + sample % "positive = { b = 1 }\nreset = true"
        + sample % "positive = { b = 1 }"
        + '[[blocks]]\nkind = "rate"\nitems = ["a"]\nshow_sample = true\n'
    )
    assert "random frame, positive 2 at position 2\n" in plaxium("check", study).stdout
    launch(study)
    assert re.findall(r"<b>(\w+)</b>", arrive().go_to("rating").page.html) == ["B", "B", "A"]
