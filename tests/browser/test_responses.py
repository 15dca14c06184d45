"""Each kind of response by keyboard and by touch, timed screens, and the count of text that was not typed."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_access import faults
from tests.chromium import BrowserParticipant
from tests.participants.stored import stored_answers
from tests.people import Participant
from tests.trials.test_responses import EVERY_KIND, FRUIT, trials

NARROW = {"width": 320, "height": 568}


@pytest.fixture
def begin(tmp_path, launch, client, db, server):
    def at_first_trial(page, blocks, top=""):
        (tmp_path / "study.toml").write_text(f'title = "T"\n{top}\n[consent]\ntext = "Agree?"\n{blocks}')
        page.goto(server + Participant(client, db, launch(tmp_path / "study.toml")).post().address)
        person = BrowserParticipant(page, db)
        assert person.step == "trial"
        return person

    return at_first_trial


def given(db):
    return [row.value for row in stored_answers(db, "trial")]


def test_every_kind_is_answered_by_keyboard_and_only_untyped_text_is_counted(begin, new_page, db):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    keyed = f'name = "k"\nanswer = "choice"\n{FRUIT}\nkeys = ["f", "g", "j"]\nright = "Pear"'
    person = begin(page, trials(*EVERY_KIND) + trials(keyed, keys='name = "keyed"\nfeedback = true'))
    steps = ["ArrowRight", "ArrowRight", "Space", "ArrowDown", "Space", "", "Space", "2", "3", "1", "Space"]
    for key in [*steps, "ArrowRight", "7", "f"]:
        page.keyboard.press("Tab")
        if key:
            page.keyboard.press(key)
    composing = page.context.new_cdp_session(page)
    composing.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
    composing.send("Input.insertText", {"text": "日本"})
    page.keyboard.insert_text(" dictated ")
    page.evaluate("navigator.clipboard.writeText('pasted')")
    page.keyboard.press("ControlOrMeta+v")
    page.evaluate("document.querySelector('textarea').value += ' set'")
    page.keyboard.type("!")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Pear")).to_be_enabled()
    page.keyboard.press("J")
    expect(page.get_by_role("heading", name="Correct", exact=True)).to_be_visible()
    assert person.step == "feedback"
    page.keyboard.press("Enter")
    expect(page.locator("[data-step=end]")).to_be_visible()

    first = {"s": 0.5, "l": 55, "c": "Fig", "p": 2, "m": ["Fig", "Pear"], "r": ["Pear", "Fig", "Sour plum"]}
    first |= {"g": {"calm": 1, "tense": 2}, "n": 7, "t": "f日本 dictated pasted set!"}
    assert given(db) == [first, {"k": "Pear"}]
    written, chosen = stored_answers(db, "trial")
    assert written.details == {"t_pastes": 1, "t_untyped": 10}
    assert "untyped_text" in written.flags
    assert "untyped_text" not in chosen.flags


def test_every_kind_can_be_tapped_on_a_narrow_screen_from_right_to_left(begin, new_page, db):
    page = new_page(viewport=NARROW, has_touch=True, is_mobile=True)
    begin(page, trials(*EVERY_KIND, keys='title = "All"'), top="right_to_left = true")
    assert faults(page) == []
    boxes = page.locator("label:has([name=s])").evaluate_all("all => all.map(one => one.getBoundingClientRect())")
    assert min(box["width"] for box in boxes) >= 24
    assert [box["x"] for box in boxes] == sorted({box["x"] for box in boxes}, reverse=True)

    for field, value in {"s": 9.5, "c": "Pear", "p": 1, "m:2": 1, "g:calm": 5, "g:tense": 1}.items():
        page.tap(f"label:has([name='{field}'][value='{value}'])")
    for place in "123":
        page.select_option(f"[name='r:{place}']", place)
    page.fill("[name=n]", "1")
    page.fill("[name=t]", "x")
    page.tap("main button")
    slider = page.get_by_role("slider", name="Slide")
    expect(slider).to_be_focused()
    assert given(db) == []
    slider.tap()  # on the hidden thumb, which moves nothing
    expect(page.locator(".slider > :first-child")).to_have_text("50")
    slider.tap(position={"x": 5, "y": 20})
    page.tap("main button")
    expect(page.locator("[data-step=end]")).to_be_visible()
    assert given(db)[0].items() >= {"s": 9.5, "l": 100, "p": 1, "m": ["Sour plum"]}.items()


def test_a_timed_trial_gains_nothing_from_a_refusal_and_waits_for_the_withdrawal_question(begin, new_page, db):
    page = new_page(hurry=False)
    page.clock.install()
    timing = 'text = "Remember 4711"\nshow_s = 100\ndeadline_s = 300'
    person = begin(page, trials(EVERY_KIND[0], EVERY_KIND[7], f"{EVERY_KIND[1]}\nrequired = false", keys=timing))
    assert "4711" in page.locator("main").aria_snapshot()
    page.clock.fast_forward(100_000)
    expect(page.get_by_text("4711")).to_be_hidden()
    assert "4711" not in page.locator("main").aria_snapshot()

    page.check("[name=s][value='3']")
    page.fill("[name=n]", "10")
    page.click("main button")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_text("4711")).to_be_hidden()
    assert person.step == "trial"
    page.fill("[name=n]", "")
    page.click("footer a")
    expect(page.locator("[data-step=withdraw] button")).to_be_enabled()
    page.clock.fast_forward(500_000)
    page.click("main button")
    expect(page.locator("[name=n]")).to_be_enabled()
    page.clock.fast_forward(100_000)
    expect(page.locator("[name=n]")).to_be_enabled()
    assert given(db) == []
    page.clock.fast_forward(100_000)
    expect(page.locator("[data-step=end]")).to_be_visible()
    assert given(db) == [{"s": 3, "n": None, "l": None}]
    assert stored_answers(db, "trial")[0].details == {"timed_out": True}
