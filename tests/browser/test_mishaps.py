"""What goes wrong on participants' own devices and networks."""

import time

import pytest
from playwright.sync_api import expect

from tests.chromium import PHONE, READY, BrowserParticipant
from tests.participants.stored import stored_answers, stored_participants
from tests.people import Participant


@pytest.fixture
def at(client, db, server, launch, new_page):
    """A browser at the first `step` of a study, or `then` screens later. HTTP gets there quickly."""

    def open_at(study, step, then=0, **options):
        person = Participant(client, db, launch(study)).go_to(step)
        for _ in range(then):
            person.go_on()
        page = new_page(**options)
        page.goto(server + person.address)
        return BrowserParticipant(page, db)

    return open_at


def test_no_code_is_shown_until_the_last_rating_is_stored_and_recovery_is_unaided(at, db):
    person = at("animals", "rating", then=7)
    page = person.page
    assert person.step == "rating"
    page.context.set_offline(True)
    person.go_on()
    for _ in range(18):  # at the real pace, more than 30 seconds of them
        page.wait_for_event("requestfailed")
    expect(page.get_by_role("status")).to_contain_text("Reconnecting")
    assert page.locator("#completion-code").count() == 0
    assert len(stored_answers(db, "rating")) == 7
    page.context.set_offline(False)
    expect(page.locator("#completion-code")).to_have_text(stored_code(page, db))
    assert stored_answers(db, "rating")[-1].rating == person.ratings[0][1]
    expect(page.get_by_role("status")).to_be_empty()


def stored_code(page, db):
    page.wait_for_selector("[data-step=end]")
    return stored_participants(db)[0].completion_code


@pytest.mark.parametrize("instead", [None, (502, "Bad gateway"), (200, "<main>Sign in to the hotel's network</main>")])
def test_an_answer_whose_reply_is_lost_is_stored_once(at, db, instead):
    person = at("animals", "rating")

    def lose_reply(route):
        route.fetch()
        route.fulfill(status=instead[0], body=instead[1]) if instead else route.abort()

    assert person.step == "rating"
    person.page.route("**/p/*", lose_reply, times=1)
    person.finish()
    assert [row.rating for row in stored_answers(db, "rating")] == [rating for _, rating in person.ratings]
    assert len(person.ratings) == 8


def test_a_reload_shows_the_same_five_rocks_and_does_not_skip_the_wait(at):
    page = at("sodor-e3", "sample", then=5, hurry=False).page
    rocks = page.locator(".cards").inner_html()
    reloaded = time.monotonic()
    page.reload()
    page.wait_for_selector(READY)
    assert time.monotonic() - reloaded >= 3
    assert page.locator(".cards").inner_html() == rocks
    assert page.locator(".card").count() == 5


def test_a_double_click_and_back_leave_one_answer(at, db):
    person = at("animals", "rating", hurry=False)
    page = person.page
    assert person.step == "rating"
    # A slow double click: its second half lands on the next probe, 100 ms after that appears.
    page.evaluate("""() => new Promise((done) => {
        const click = () => document.querySelector("[value='7']").click();
        const swaps = new MutationObserver(() => setTimeout(() => done(click()), 100));
        swaps.observe(document.documentElement, {childList: true});
        click();
        click();
    })""")
    assert person.step == "rating"
    second_probe = page.locator(".probe").inner_text()
    page.go_back()
    assert person.step == "rating"
    assert page.locator(".probe").inner_text() == second_probe
    assert [row.rating for row in stored_answers(db, "rating")] == [7]


def test_no_rating_is_taken_until_its_picture_has_come(at, db):
    person = at("birds-b1", "rating")
    page = person.page
    assert person.step == "rating"
    page.route("**/pictures/*", lambda route: route.abort())
    first_probe = page.locator(".probe").inner_text()
    person.go_on()
    expect(page.get_by_role("status")).to_contain_text("Reconnecting")
    assert page.locator("button:enabled").count() == 0
    page.unroute("**/pictures/*")
    assert person.step == "rating"
    assert page.locator(".probe").inner_text() != first_probe
    assert page.locator(".probe img").evaluate("picture => picture.naturalWidth") > 0


def test_a_translated_quiz_is_scored_rightly(at):
    person = at("sodor-e3", "quiz")
    assert person.step == "quiz"
    assert person.page.locator("html").get_attribute("translate") == "no"
    person.page.evaluate("""() => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.trim() && "翻訳";
    }""")
    assert person.go_on().step == "page"


def test_a_phone_shows_the_rock_and_all_ten_buttons_to_scale_and_records_the_scale(at, db):
    person = at("sodor-e3", "rating", viewport=PHONE, is_mobile=True, has_touch=True)
    widths = {}
    while person.step == "rating":
        boxes = person.page.eval_on_selector_all(
            ".probe img, .scale button", "all => all.map((one) => one.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == 11
        assert all(box["left"] >= 0 and box["right"] <= 360 and box["top"] >= 0 for box in boxes)
        assert all(box["bottom"] <= 640 for box in boxes)
        widths[person.go_on("rating").ratings[-1][0]] = boxes[0]["width"]
    largest, smallest = widths["A rock 2.6 cm wide"], widths["A rock 0.4 cm wide"]
    assert largest / smallest == pytest.approx(2.6 / 0.4, rel=0.01)
    scales = [row.display_scale for row in stored_answers(db, "rating")]
    assert scales == pytest.approx([largest / (2.6 * 96 / 2.54)] * 7, rel=0.01)


def test_a_keyboard_is_enough_and_raises_no_flag(server, launch, new_page, db):
    page = new_page(hurry=False)
    page.add_init_script("Object.defineProperty(navigator, 'webdriver', {value: false})")
    page.goto(server + launch("animals"))
    person, ratings = BrowserParticipant(page, db), []
    while (step := person.step) != "end":
        assert page.evaluate("document.activeElement.tagName") == "H1"
        tabs = 5 if step == "survey" else len(ratings) + 1 if step == "rating" else 1
        ratings += [tabs - 1] * (step == "rating")
        for key in ["Tab"] * tabs + ["Enter"]:
            page.keyboard.press(key)
    assert [row.rating for row in stored_answers(db, "rating")] == ratings
    assert stored_participants(db)[0].flags == ""
    assert all(290 <= row.rt_ms <= row.server_ms for row in stored_answers(db, "rating"))


def test_leaving_the_tab_and_reopening_the_page_are_flagged_on_that_screen_only(at, db):
    person = at("animals", "rating")
    assert person.step == "rating"
    person.page.evaluate("""() => {
        Object.defineProperty(document, "hidden", {value: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }""")
    assert person.go_on().go_on().step == "rating"
    first, second = ({"left_tab", "reloaded"} & set(row.flags.split()) for row in stored_answers(db, "rating"))
    assert (first, second) == ({"left_tab", "reloaded"}, set())


def test_a_second_browser_carries_on_and_later_sees_the_same_code(server, launch, new_page, db):
    link = f"{server}{launch('animals')}?pid=s1"
    first, second, third = (BrowserParticipant(new_page(), db) for _ in range(3))
    first.page.goto(link)
    assert first.go_to("rating").go_on().step == "rating"
    second.page.goto(link)
    assert len(second.finish().ratings) == 7
    third.page.goto(link)
    [record] = stored_participants(db)
    for person in (second, third, first.go_on()):
        expect(person.page.locator("#completion-code")).to_have_text(record.completion_code)
    assert len(stored_answers(db, "rating")) == 8
