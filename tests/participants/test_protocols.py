"""Each study's screens, in every cell, against the paper's procedure."""

import re
from collections import Counter

import pytest

from plaxium.study.loading import load_study
from tests.people import Participant

PROBES_CM = ["0.4", "0.6", "1.0", "1.4", "1.8", "2.2", "2.6"]


@pytest.fixture
def every_cell(client, db, launch):
    """For each cell of a study: its levels, and every page from consent to the end."""

    def walk(study):
        link = launch(study, per_cell=1)
        for _ in load_study(study).study.cells:
            person = Participant(client, db, link)
            pages = [person.page]
            while person.page.step != "end":
                pages.append(person.go_on().page)
            yield person.levels, pages

    return walk


def of_kind(pages, step):
    return [page for page in pages if page.step == step]


def cards(page):
    """(markup of the picture or label, status) for each card that is not the probe."""
    found = re.findall(r'class="card(?: large)?">\s*<div class="face">(.*?)</div>\s*(?:<p class="(\w*)">)?', page.html)
    return [(face if "?" not in face else None, status or None) for face, status in found]


def sizes(html):
    return re.findall(r"--d:([\d.]+)", html)


def probe(page):
    return re.search(r'class="card probe.*?</div>', page.html)[0]


def small_and_large(page, boundary_cm):
    diameters = [float(size) for size in sizes(page.html)]
    return sum(size < boundary_cm for size in diameters), sum(size > boundary_cm for size in diameters)


def test_birds_come_from_fifty_boxes_in_two_clicks_in_the_order_of_the_frame(every_cell):
    for levels, pages in every_cell("birds-e1"):
        assert len(of_kind(pages, "sample")[0].choices["box"]) == 50
        reveals = [(page, pages[index + 1]) for index, page in enumerate(pages) if page.step == "reveal"]
        for half, _ in reveals:
            [(face, status)] = cards(half)
            assert (bool(face), bool(status)) == ((True, False) if levels["frame"] == "category" else (False, True))
        seen = [cards(whole)[0] for _, whole in reveals]
        assert len({face for face, status in seen[:20] if status == "positive"}) == 20
        negatives = sorted(re.search(r'alt="An? (\w+)', face)[1] for face, status in seen[20:] if status == "negative")
        wanted = ["crow", "eagle", "frog", "seagull", "squirrel"] if levels["evidence"] == "positive_negative" else []
        assert negatives == wanted
        assert [page.choices["rating"] for page in of_kind(pages, "rating")] == [list(map(str, range(11)))] * 6


def test_five_more_birds_are_of_unknown_status_in_the_probabilistic_cells(every_cell):
    for levels, pages in every_cell("birds-a1"):
        seen = [card for page in of_kind(pages, "sample") for card in cards(page)]
        unknown = 5 if levels["evidence"] == "probabilistic" else 0
        assert Counter(status for _, status in seen) == Counter(positive=20, unknown=unknown)
        assert len(set(seen)) == len(seen)


def test_rocks_accumulate_and_are_probed_after_two_six_and_twelve(every_cell):
    for _, pages in every_cell("sodor-e2"):
        samples = of_kind(pages, "sample")
        assert [len(cards(page)) for page in samples] == [0, 1, 2, *range(2, 7), *range(6, 13)]
        assert {page.wait_s for page in samples} == {3}
        final = cards(samples[-1])
        assert all(cards(page) == final[: len(cards(page))] for page in samples)
        assert Counter(sizes(samples[-1].html)) == {"0.4": 4, "0.5": 4, "0.6": 4}
        ratings = of_kind(pages, "rating")
        for block in (ratings[:7], ratings[7:14], ratings[14:]):
            assert sorted(size for page in block for size in sizes(page.html)) == PROBES_CM
        assert {tuple(page.choices["rating"]) for page in ratings} == {tuple(map(str, range(1, 11)))}


@pytest.mark.parametrize(
    ("study", "common", "probes"),
    [("sodor-e3", 6, PROBES_CM), ("sodor-e4", 25, PROBES_CM), ("sodor-b2", 6, ["0.16", *PROBES_CM])],
)
def test_base_rates_are_pictured_in_the_ratio_of_the_cell(every_cell, study, common, probes):
    for levels, pages in every_cell(study):
        first = next(page for page in pages if 'class="population"' in page.html)
        assert small_and_large(first, 1) == ((1, common) if levels["base_rate"] == "large_common" else (common, 1))
        assert len(cards(of_kind(pages, "sample")[-1])) == 9
        assert sorted(sizes(probe(page))[0] for page in of_kind(pages, "rating")) == probes


def test_the_slide_show_has_a_flock_of_eight_to_two_and_twenty_birds(every_cell):
    for levels, pages in every_cell("birds-b1"):
        flock = next(page for page in pages if 'class="population"' in page.html)
        assert small_and_large(flock, 2) == ((2, 8) if levels["base_rate"] == "large_common" else (8, 2))
        assert [len(set(cards(page))) for page in of_kind(pages, "sample")] == [20]


def test_sample_size_varies_between_participants_and_a_comment_comes_last(every_cell):
    for levels, pages in every_cell("birds-s1"):
        assert [len(cards(page)) for page in of_kind(pages, "sample")] == [int(levels["sample_size"])]
        assert [page.html.count("<p>") for page in of_kind(pages, "page")[:3]] == [1, 2, 3]
        assert list(pages[-2].inputs) == ["comment"]


def test_both_tasks_come_in_the_order_of_the_cell(every_cell):
    for levels, pages in every_cell("both-b3"):
        tasks = ["rock" if "rock" in probe(page) else "bird" for page in of_kind(pages, "rating")]
        birds, rocks = ["bird"] * 6, ["rock"] * 7
        assert tasks == (birds + rocks if levels["order"] == "birds_first" else rocks + birds)


def test_pages_give_away_neither_the_cell_nor_the_size_of_the_sample(every_cell):
    progress_at_first_box = set()
    for _, pages in every_cell("birds-e1"):
        assert not any(re.search(r"category|positive_negative|frame\b", page.html) for page in pages)
        sampling = [page for page in pages if page.step in ("sample", "reveal")][:41]
        progress_at_first_box |= {re.search(r'<progress[^>]*value="(\d+)', page.html)[1] for page in sampling}
    assert len(progress_at_first_box) == 1


def test_probes_come_in_an_order_of_each_participants_own(client, db, launch):
    link = launch("numbers")
    orders = {tuple(name for name, _ in Participant(client, db, link).finish().ratings) for _ in range(4)}
    assert len(orders) > 1
