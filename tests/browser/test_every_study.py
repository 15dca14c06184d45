"""From a real browser, into SQL, onto the dashboard and out as CSV."""

from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from plaxium.study.files import shipped_studies
from plaxium.study.loading import load_study
from tests.chromium import PHONE, BrowserParticipant
from tests.people import visit_at
from tests.reading import rows_of

IN_BOTH_FRAMES = ["birds-e1", "sodor-e2", "sodor-e3", "sodor-e4"]
# Their ratings are not simply one curve of pictured items for each sample.
TRIALS_A_PERSON = {"diversity": 12, "frames-within": 36, "arguments": 38, "argument-pairs": 24, "similarity": 45}


def take_part(page, db, link, avoid_frames):
    """Someone who lands in a frame that is done keeps the place, so that the next lands elsewhere."""
    while True:
        page.goto(link)
        person = BrowserParticipant(page, db).go_to("survey")
        page.evaluate("localStorage.clear()")  # the next participant comes on another computer
        frame = visit_at(db, urlsplit(page.url).path).cell.levels.get("frame")
        if frame not in avoid_frames:
            return frame, person.finish().ratings


def drawn(dashboard):
    """The curves of the charts of means as Plotly has drawn them: (name, values)."""
    charts = dashboard.locator(".means .chart-plot")
    expect(charts.locator(".legend")).to_have_count(charts.count(), timeout=30_000)
    return charts.evaluate_all("charts => charts.flatMap((chart) => chart.data.map(({name, y}) => [name ?? '', y]))")


@pytest.mark.parametrize("name", [name for name in shipped_studies() if name not in TRIALS_A_PERSON])
def test_the_ratings_clicked_are_those_in_the_export_and_on_the_dashboard(
    name, launch, server, db, new_page, dashboard
):
    study, link, page = load_study(name).study, server + launch(name, per_cell=1), new_page()
    clicked = {}
    for _ in range(2 if name in IN_BOTH_FRAMES else 1):
        frame, ratings = take_part(page, db, link, clicked)
        clicked[frame] = ratings

    dashboard.goto(f"{server}/admin/runs/run")
    with dashboard.expect_download() as download:
        dashboard.get_by_role("link", name="Long CSV").click()
    rows = rows_of(download.value.path().read_bytes())
    for frame, ratings in clicked.items():
        own = sorted((row for row in rows if row.get("frame") == frame), key=lambda row: int(row["trial"]))
        items = [study.items[row["item"]] for row in own]
        assert [(item.alt or item.label, int(row["rating"])) for item, row in zip(items, own, strict=True)] == ratings

    blocks = defaultdict(list)
    for row in sorted(rows, key=lambda row: int(row["position"])):
        blocks[row["participant"], row["task"], row.get("sample_size")].append(int(row["rating"]))
    curves = drawn(dashboard)
    assert {tuple(values) for name, values in curves if "(n = 1)" in name} == set(map(tuple, blocks.values()))
    assert sum("prediction" in name and None not in values for name, values in curves) >= len(blocks)


@pytest.mark.parametrize("name", TRIALS_A_PERSON)
def test_the_trials_answered_on_a_phone_are_those_in_the_export(name, launch, server, db, new_page, plaxium):
    page = new_page(viewport=PHONE)
    page.goto(server + launch(name, per_cell=1))
    clicked = BrowserParticipant(page, db).finish().ratings

    rows = rows_of(plaxium("export", "run", "--format", "long", "--everyone").stdout_bytes)
    rows.sort(key=lambda row: int(row["trial"]))
    assert len(rows) == TRIALS_A_PERSON[name]
    for (seen, rating), row in zip(clicked, rows, strict=True):
        is_turned = row.get("rating_order") == "2 1"
        assert float(row["rating"]) == (7 - rating if is_turned else rating)
        assert all(row.get(column, "") in seen for column in ("fact_1", "enzyme", "first", "second"))
