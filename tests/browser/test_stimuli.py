"""What is on the screen, measured in a browser."""

import re
from io import BytesIO

import pytest
from PIL import Image

from plaxium.study.files import shipped_studies
from plaxium.study.loading import load_study
from tests.chromium import PHONE, BrowserParticipant
from tests.participants.stored import stored_answers
from tests.people import Participant

NARROW = {"width": 320, "height": 568}
PIXELS_IN_CM = 96 / 2.54
# Each screen in turn takes the place of the page's own. Gives its scales, and whether anything is cut off.
MEASURE = """(screens) => screens.map((html) => {
    document.body.innerHTML = new DOMParser().parseFromString(html, "text/html").body.innerHTML;
    document.querySelector("details")?.setAttribute("open", "");
    const scales = [...document.querySelectorAll("img[style]")].flatMap((picture) => {
        const { width, height, left, right } = picture.getBoundingClientRect();
        const cm = picture.style.getPropertyValue("--d");
        return left < 0 || right > innerWidth ? [0] : [width / cm, height / cm];
    });
    const recorded = parseFloat(getComputedStyle(document.body, "::before").width) / 10;
    return { scales: [recorded, ...scales], overflows: document.documentElement.scrollWidth > innerWidth };
})"""
CROWDED = """title = "A crowd in one cell"
consent.text = "A test."
factors.crowd = ["few", "many"]
tasks.t.items.a = { position = 1, diameter_cm = 2, pictures = "shadow-cat.svg", alt = "A cat" }
[populations.all]
alt = "Cats"
layout = "columns"
groups.a = { items = "a", count.by_crowd = { few = 2, many = 150 } }
[[blocks]]
kind = "page"
name = "first"
pictures = ["island.svg", "net.svg"]
population = "all"
[[blocks]]
kind = "quiz"
back_to = "first"
questions = [{ text = "Which?", options = ["A", "B"], right = 1 }]
[[blocks]]
kind = "sample"
frame = "random"
positive.a = 2
pictures = "net.svg"
population = "all"
[[blocks]]
kind = "rate"
items = "a"
"""
TO_SCALE = [name for name in shipped_studies() if any(i.diameter_cm for i in load_study(name).study.items.values())]


def written(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, "utf-8")
    return tmp_path / "study.toml"


@pytest.mark.parametrize("name", [*TO_SCALE, "crowded"])
def test_one_scale_holds_on_every_screen_of_every_cell(name, tmp_path, launch, client, db, server, new_page):
    study = str(written(tmp_path, CROWDED)) if name == "crowded" else name
    link, screens = launch(study, "--quiz-attempts", 2, per_cell=1), {}
    for _ in load_study(study).study.cells:
        person = Participant(client, db, link).go_on()
        while person.page.step != "end":
            parts = frozenset(re.findall(r'--[dw]:[\d.]+|class="[^"]+', person.page.html))
            screens[parts] = person.page.html  # the last, and fullest, of those that are alike
            person.go_on()
    page = new_page()
    page.goto(server + person.address)
    assert BrowserParticipant(page, db).step == "end"
    for width in (320, 720, 1280):
        page.set_viewport_size({"width": width, "height": 640})
        measured = page.evaluate(MEASURE, [html for html in screens.values() if "--d:" in html])
        scales = [scale for screen in measured for scale in screen["scales"]]
        assert max(scales) - min(scales) < 0.2
        assert not any(screen["overflows"] for screen in measured)
    assert (scales[0] == pytest.approx(PIXELS_IN_CM, abs=0.01)) == (name != "crowded")


def test_the_scale_that_is_recorded_is_the_one_that_a_wide_population_forced(
    tmp_path, launch, client, db, server, new_page
):
    page = new_page(viewport=PHONE)
    page.goto(server + Participant(client, db, launch(written(tmp_path, CROWDED))).go_to("rating").address)
    person = BrowserParticipant(page, db).go_to("rating")
    width = page.locator(".probe img").bounding_box()["width"]
    person.finish()
    assert stored_answers(db, "rating")[0].display_scale == pytest.approx(width / 2 / PIXELS_IN_CM, abs=0.002)
    assert width < 25


def test_the_islands_wildlife_has_the_sizes_of_the_animals_that_are_rated(launch, client, db, server, new_page):
    person, page = Participant(client, db, launch("birds-b1")), new_page()
    while "wildlife" not in person.page.html:
        person.go_on()
    page.goto(server + person.address)
    assert BrowserParticipant(page, db).step == "page"
    widths = [picture.bounding_box()["width"] / PIXELS_IN_CM for picture in page.locator("main img").all()]
    assert widths == pytest.approx([5.4, 1.8, 5.4, 2.4, 3.6, 1.5], abs=0.01)


@pytest.mark.parametrize(("low", "high", "response"), [(0, 10, "buttons"), (-10, 10, "buttons"), (-10, 10, "radio")])
def test_a_scale_stays_in_order_on_a_narrow_phone(low, high, response, tmp_path, launch, client, db, server, new_page):
    text = CROWDED.replace("factors.", f"tasks.t.scale = {{ min = {low}, max = {high} }}\nfactors.")
    link, page = launch(written(tmp_path, f'{text}response = "{response}"')), new_page(viewport=NARROW)
    page.goto(server + Participant(client, db, link).go_to("rating").address)
    points = page.eval_on_selector_all(
        ".scale > *", "all => all.map((one) => [one.offsetLeft, one.offsetTop, one.offsetWidth, one.scrollWidth])"
    )
    lefts, tops, widths, needed = zip(*points, strict=True)
    assert list(lefts) == sorted(set(lefts))
    assert len(set(tops)) == (high - low) // 10
    assert all(width >= max(24, room) for width, room in zip(widths, needed, strict=True))
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_right_to_left_a_minus_comes_first_and_arabic_digits_can_be_typed(tmp_path, launch, db, server, new_page):
    study = f"""title = "T"\nlanguage = "ar"\nright_to_left = true\nconsent.text = "https://example.org/{"a" * 99}"
    tasks.t = {{ scale = {{ min = -3, max = 3, low = "لا" }}, items.a = {{ position = 1, label = "-2" }} }}
    blocks = [{{ kind = "survey", questions = [{{ name = "age", text = "Age", answer = "number" }}] }},
              {{ kind = "rate", items = "a" }}]"""
    page = new_page(viewport=NARROW)
    page.goto(server + launch(written(tmp_path, study)))
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    person = BrowserParticipant(page, db).go_to("survey")
    page.locator("[name=age]").press_sequentially("٢٥")
    person.go_to("rating")
    minus_is_left = """(element) => {
        const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode();
        const left = (at) => { const range = new Range(); range.setStart(text, at); range.setEnd(text, at + 1);
                               return range.getBoundingClientRect().left; };
        return left(0) < left(1);
    }"""
    assert all(page.locator(part).first.evaluate(minus_is_left) for part in (".scale button", "#ends", ".probe b"))
    assert stored_answers(db, "survey")[0].value == {"age": 25}


@pytest.mark.parametrize("mode", ["forced colours", "automatic dark mode"])
def test_pictures_and_boxes_keep_their_white_ground(mode, launch, client, db, server, new_page):
    page = new_page(color_scheme="dark", forced_colors="active" if mode == "forced colours" else "none")
    if mode == "automatic dark mode":
        page.context.new_cdp_session(page).send("Emulation.setAutoDarkModeOverride", {"enabled": True})

    def colours(selector):
        image = Image.open(BytesIO(page.locator(selector).first.screenshot())).convert("L")
        return [shade for _, shade in sorted(image.getcolors(), reverse=True)]

    page.goto(server + Participant(client, db, launch("birds-b1")).go_to("rating").address)
    assert BrowserParticipant(page, db).step == "rating"
    ground, animal, *_ = colours(".probe img")
    assert (ground, animal < 50) == (255, True)
    assert abs(colours("progress")[0] - colours("progress")[1]) > 100
    page.goto(server + Participant(client, db, launch("birds-e1", name="boxes")).go_to("sample").address)
    assert BrowserParticipant(page, db).step == "sample"
    assert colours(".boxes button")[0] == 255
    assert len(colours(".boxes button")) > 20


def test_choosing_another_study_sets_the_consent_text_aside(dashboard, server):
    dashboard.goto(f"{server}/admin/launch?study=sodor-e2")
    dashboard.get_by_text("Consent text", exact=True).click()
    dashboard.fill("[name=consent]", "About rocks.")
    dashboard.select_option("[name=study]", "animals")
    assert dashboard.input_value("[name=consent]") == ""
    dashboard.select_option("[name=study]", "sodor-e2")
    assert dashboard.input_value("[name=consent]") == "About rocks."
