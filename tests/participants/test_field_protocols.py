"""The screens of the six studies that follow other papers, in every cell, against their designs."""

import re
from collections import Counter
from itertools import combinations, groupby
from operator import itemgetter

import pytest

from plaxium.study.loading import load_study
from plaxium_model import MODELS
from tests.people import Participant, visit_at
from tests.reading import rows_of, words


def pages_of(person):
    pages = [person.page]
    while person.page.step != "end":
        pages.append(person.go_on().page)
    return pages


@pytest.fixture
def every_cell(client, db, launch):
    """For each cell of a study: its levels and orders, and every page from consent to the end."""

    def walk(study):
        link = launch(study, per_cell=1)
        for _ in load_study(study).study.cells:
            pages = pages_of(person := Participant(client, db, link))
            cell = visit_at(db, person.address).cell
            yield cell.levels | cell.orders, pages

    return walk


@pytest.fixture
def exported(plaxium):
    return lambda *options, layout="long": rows_of(plaxium("export", "run", "--format", layout, *options).stdout_bytes)


def main_of(page):
    return re.search(r"<main.*</main>", page.html, re.DOTALL)[0]


def texts(pages, step):
    return [words(main_of(page)) for page in pages if page.step == step]


def drawn_sizes(page):
    return re.findall(r"--d:([\d.]+)", page.html)


def test_both_diversity_groups_rate_the_same_targets_among_fillers_that_fit_their_story(every_cell, exported):
    arguments = {}
    for levels, pages in every_cell("diversity"):
        is_helpful, trials = levels["sampling"] == "helpful", [page for page in pages if page.step == "trial"]
        story = " ".join(texts(pages, "page") + texts(pages, "trial"))
        assert ("earlier player" in story, "at random" in story) == (is_helpful, not is_helpful)
        assert [page.choices["rating"] for page in trials] == [list("1234567")] * 12
        facts = [tuple(re.findall(r"<li>(.*?)</li>", page.html)) for page in trials]
        assert {len(three) for three in facts} == {3}
        has_negative = ["do not have" in " ".join(three) for three in facts]
        assert (sum(has_negative[:3]), sum(has_negative)) == ((0, 0) if is_helpful else (3, 6))
        assert "Neither story was true" in texts(pages, "end")[0]
        arguments[levels["sampling"]] = set(facts)

    targets = [row for row in exported() if row["premises"]]
    assert {(row["fact_1"], row["fact_2"], row["fact_3"]) for row in targets} == set.intersection(*arguments.values())
    categories = Counter((row["premises"], row["conclusion"].split()[1]) for row in targets)
    assert categories == {(p, kind): 2 for p in ("diverse", "non_diverse") for kind in ("mammals", "birds", "insects")}


def test_each_frame_comes_with_each_story_in_each_round_and_is_rated_after_2_8_and_20_draws(every_cell):
    rounds = Counter()
    for orders, pages in every_cell("frames-within"):
        starts = [at for at, page in enumerate(pages) if "An expedition to" in page.html]
        frames, stories = orders["frame_order"].split(" then "), orders["story_order"].split(" then ")
        for number, own in enumerate([pages[starts[0] : starts[1]], pages[starts[1] : -1]]):
            told = " ".join(texts(own, "page") + texts(own, "sample"))
            assert set(re.findall(r"rocks|birds", told)) == {stories[number]}
            assert ("only small" in told, "whatever their size" in told) == tuple(
                frames[number] == frame for frame in ("category", "property")
            )
            stages = [list(group) for _, group in groupby(own, key=lambda page: page.step)]
            assert [group[0].step for group in stages] == ["page", "quiz", *["sample", "page", "rating"] * 3, "page"]
            for draws, sample, ratings in zip((2, 8, 20), stages[2:-1:3], stages[4::3], strict=True):
                probes = sorted(drawn_sizes(page)[0] for page in ratings)
                assert len(set(probes)) == 6
                assert Counter(drawn_sizes(sample[-1])) == dict.fromkeys(probes[:2], draws // 2)
                assert list(map(float, ratings[0].choices["rating"])) == [half / 2 for half in range(21)]
            rounds[number, frames[number], stories[number]] += 1
    assert list(rounds.values()) == [1] * 8


def test_only_the_explanation_gives_the_frame_away_and_it_comes_before_or_after_the_sample(every_cell):
    seen = {}
    for levels, pages in every_cell("frame-timing"):
        steps = [page.step for page in pages]
        quiz, sample = steps.index("quiz"), [at for at, step in enumerate(steps) if step == "sample"]
        assert quiz + 1 == sample[0] if levels["timing"] == "before" else quiz - 2 == sample[-1]
        assert ("only on small rocks" in words(pages[quiz - 1].html)) == (levels["frame"] == "category")
        assert Counter(drawn_sizes(pages[sample[-1]])) == {"0.4": 3, "0.5": 3, "0.6": 3}
        assert [len(drawn_sizes(page)) for page in pages if page.step == "rating"] == [1] * 7
        others = pages[: quiz - 1] + pages[quiz + 1 : -1]
        seen[levels["frame"], levels["timing"]] = [
            (words(main_of(page)), {picture["src"] for picture in page.pictures}) for page in others
        ]
    assert len(seen) == 4
    assert all(screens == seen["category", "before"] for screens in seen.values())


def test_failing_the_quiz_after_the_sample_does_not_show_the_sample_again(client, db, launch):
    link = launch("frame-timing", per_cell=1)
    people = (Participant(client, db, link).go_on() for _ in range(4))
    person = next(person for person in people if person.levels["timing"] == "after").fail_quiz()
    steps = [page.step for page in pages_of(person)]
    assert "quiz" in steps
    assert "sample" not in steps


def test_every_pair_of_mammals_is_rated_once_and_each_way_round_equally_often(every_cell):
    animals, shown = MODELS["animals"].items, Counter()
    for _, pages in every_cell("similarity"):
        pairs = [re.search(r"animals\? (\w+) and (\w+)", text).groups() for text in texts(pages, "trial")]
        assert sorted(map(sorted, pairs)) == sorted(map(sorted, combinations(animals, 2)))
        assert {sum(first == animal for first, _ in pairs) for animal in animals} == {4, 5}
        shown.update(pairs)
    assert list(shown.values()) == [1] * 90


def test_the_similarities_of_both_lists_make_one_matrix_that_the_taxonomy_model_reads(
    client, db, launch, plaxium, tmp_path
):
    link, file = launch("similarity", per_cell=1), tmp_path / "mammals.csv"
    for alike in (8, 9):
        person = Participant(client, db, link).go_to("trial")
        while person.page.step == "trial":
            person.post(rating=alike if re.search("horse and seal|seal and horse", person.page.html) else 1)
    plaxium("export", "run", "--format", "matrix", "-o", file)
    matrix = {next(iter(row.values())): row for row in rows_of(file.read_bytes())}
    assert [float(matrix[a][b]) for a, b in [("horse", "seal"), ("seal", "horse"), ("horse", "cow")]] == [8.5, 8.5, 1]
    assert "seal" in plaxium("generalize", "animals", "horse", "--similarity", file).stdout


def test_each_person_rates_24_and_10_arguments_of_their_own_cell_and_the_table_is_covered_evenly(
    client, db, launch, exported
):
    link = launch("arguments", per_cell=2)
    for _ in range(8):
        trials = [page for page in pages_of(Participant(client, db, link)) if page.step == "trial"]
        assert [itemgetter("type", "min", "max")(page.inputs["rating"]) for page in trials] == [
            ("range", "0", "100")
        ] * 38
        assert len(set(re.findall(r"enzyme (\w+)", " ".join(texts(trials, "trial"))))) == 38

    rows = exported()
    assert Counter(Counter((row["participant"], row["pool"]) for row in rows).values()) == {24: 8, 10: 8, 4: 8}
    rated = [row for row in rows if row["control"] == "no"]
    for row in rated:
        assert (" and " in row["premises"]) == (row["premise_count"] == "several")
        assert (row["conclusion"] == f"All {row['domain']}") == (row["conclusion_type"] == "general")
        assert row["conclusion"].lower() not in row["premises"].lower().split()
    # Two people get 48 of the 30 general arguments with one premise. Every other pool is large enough for both.
    assert Counter(Counter(row["item"] for row in rated).values()) == {2: 2 * 18, 1: 2 * (12 + 20 + 48 + 20)}


@pytest.mark.parametrize(("missed", "is_kept"), [(1, True), (2, False)])
def test_missing_two_controls_excludes_someone(missed, is_kept, client, db, launch, exported):
    person, controls = Participant(client, db, launch("arguments")).go_to("trial"), 0
    while person.page.step == "trial":
        control = re.search(r"Fact: (All|No) ", words(person.page.html))
        controls += bool(control)
        just_wrong, just_right = (69, 70) if control and control[1] == "All" else (31, 30)
        person.post(rating=just_wrong if controls <= missed else just_right)
    assert [row["controls_right"] for row in exported("--everyone", layout="wide")] == [str(4 - missed)]
    assert bool(exported()) == is_kept


def test_a_high_rating_favours_the_usually_stronger_argument_on_whichever_side_it_stood(client, db, launch, exported):
    person, on_the_left = Participant(client, db, launch("argument-pairs")).go_to("trial"), {}
    while person.page.step == "trial":
        assert person.page.choices["rating"] == list("123456")
        left = re.search(r"Argument A Fact: (.*?) have enzyme (\w+)\. Claim: (.*?) have", words(person.page.html))
        on_the_left[left[2]] = left[1], left[3]
        person.post(rating=1)  # A is much stronger

    rows = exported("--everyone")
    assert list(Counter(row["phenomenon"] for row in rows).values()) == [3] * 8
    assert {row["rating"] for row in rows} == {"1", "6"}
    for row in rows:
        favoured = "stronger" if row["rating"] == "6" else "weaker"
        assert on_the_left[row["enzyme"]] == (row[f"{favoured}_premises"], row[f"{favoured}_conclusion"])
