"""From each recruiter's stand-in, through a study, and back to credit or payment."""

import re
from html import escape
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.chromium import HURRY, BrowserParticipant, find_chromium
from tests.recruiting.conftest import PUBLIC_URL, SANDBOX, worker


def stand_in_site(page, origin, html):
    """Plays the recruiter's site. Returns the requests that it gets."""
    requests = []

    def answer(route):
        requests.append(route.request)
        route.fulfill(body=html if len(requests) == 1 else "<h1>Received</h1>", content_type="text/html")

    page.route(re.compile(f"^{re.escape(origin)}/(?!favicon)"), answer)
    page.goto(f"{origin}/")
    return requests


def take_part(page, db, origin, link):
    requests = stand_in_site(page, origin, f'<a href="{escape(link)}">Take part</a>')
    page.get_by_text("Take part").click()
    BrowserParticipant(page, db).finish()
    return requests


def go_back(where):
    where.get_by_text("Finish and return").click()
    expect(where.get_by_text("Received")).to_be_visible()


def test_prolific_from_publishing_to_approval_and_bonus(prolific, start, plaxium, server, db, new_page, dashboard):
    def agree_to(button, question):
        dashboard.get_by_role("button", name=button).click()
        expect(dashboard.get_by_role("heading", name=question)).to_be_visible()
        dashboard.get_by_role("button", name="Yes").click()
        expect(dashboard.locator(".note.good")).to_be_visible()

    start("prolific", "--reward", "1.50", per_cell=2)
    plaxium("prolific", "create", "run")
    dashboard.goto(f"{server}/admin/runs/run/recruitment")
    agree_to("Publish", "£8.00 with fees")

    page = new_page()
    requests = take_part(page, db, "https://app.prolific.com", prolific.link_for("ann").replace(PUBLIC_URL, server))
    go_back(page)
    prolific.complete(requests[-1].url.removeprefix("https://app.prolific.com/submissions/complete?cc="))

    dashboard.get_by_role("link", name="Review submissions").click()
    agree_to("Approve those who finished", "1 person, £1.50")
    dashboard.locator("summary", has_text="Pay bonuses").click()
    dashboard.get_by_label("an ID and an amount").fill("ann\t0.25\n")
    agree_to("Pay bonuses", "£0.25 to 1 person")
    prolific.catch_up()
    assert (prolific.submissions[0]["status"], prolific.bonuses) == ("APPROVED", [("ann", 25)])


@pytest.fixture
def strict_page(browser):
    """A browser that allows no cookies and no storage, and reaches only loopback."""
    flags = ["--blink-settings=cookieEnabled=false", "--disable-local-storage"]
    with browser.browser_type.launch(executable_path=find_chromium(), args=flags) as strict:
        page = strict.new_page(permissions=["local-network-access"])  # the server is on loopback, and MTurk is not
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        page.add_init_script(HURRY)
        yield page


def test_mturk_in_a_cross_site_frame_with_cookies_and_storage_blocked(mturk, start, plaxium, server, db, strict_page):
    start("mturk", "--reward", 1)
    plaxium("mturk", "create", "run", "--yes")
    link = ElementTree.fromstring(mturk.hits[0]["Question"]).findtext("{*}ExternalURL").replace(PUBLIC_URL, server)
    page, preview = strict_page, f"{link}?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE"
    frame_html = f'<iframe width=900 height=600 sandbox="allow-scripts allow-forms allow-same-origin" src="{preview}">'
    requests = stand_in_site(page, SANDBOX, frame_html)
    frame = page.frames[1]
    expect(frame.get_by_text("This is a preview")).to_be_visible()
    assert frame.evaluate(
        "[(document.cookie = 'a=1; SameSite=None; Secure; Partitioned', document.cookie), !window.localStorage]"
    ) == ["", True]
    page.evaluate("url => document.querySelector('iframe').src = url", f"{link}?{worker('AONE', 'ASSIGNED')}")
    expect(frame.locator("main[data-step=consent]")).to_be_visible()
    BrowserParticipant(frame, db).finish()
    go_back(frame)
    assert (requests[-1].method, urlsplit(requests[-1].url).path) == ("POST", "/mturk/externalSubmit")
    assert requests[-1].frame == frame

    mturk.submit("AONE", dict(parse_qsl(requests[-1].post_data))["assignmentId"])
    plaxium("mturk", "approve", "run", "--yes")
    assert mturk.assignments == [{"AssignmentId": "ASSIGNED", "WorkerId": "AONE", "AssignmentStatus": "Approved"}]


def test_sona_from_its_link_to_credit(sona, start, server, db, new_page, dashboard):
    start("sona")
    dashboard.goto(f"{server}/admin/runs/run/recruitment")
    dashboard.get_by_label("Completion URL").fill(sona.completion_url())
    dashboard.get_by_role("button", name="Save").click()
    link = dashboard.locator(".link a").inner_text().replace("%SURVEY_CODE%", "30039")
    take_part(new_page(), db, "https://school.sona-systems.com", link)
    dashboard.evaluate("""async function untilGranted() {
        for (let tries = 0; tries < 1000; tries++)
            if ((await (await fetch(location)).text()).includes("Granted: 1")) return;
    }""")
    assert sona.credited == ["30039"]


def test_connect_back_to_its_completion_url(start, server, db, new_page):
    done, page = "https://connect.cloudresearch.com/participant/project/ABC/complete", new_page()
    link = server + start("connect", "--completion-url", done) + "?participantId=P1&assignmentId=A1&projectId=J1"
    requests = take_part(page, db, "https://connect.cloudresearch.com", link)
    go_back(page)
    assert requests[-1].url == done


def test_a_plain_link_ends_with_the_code_that_the_researcher_sees(start, server, db, new_page, plaxium):
    page = new_page()
    take_part(page, db, "https://class.example.org", server + start("link") + "?pid=A123")
    code = page.locator("#completion-code").inner_text()
    exported = plaxium("export", "run", "--format", "participants", "--recruiter-ids").stdout
    assert code in exported
    assert "A123" in exported


def test_the_launch_page_shows_only_the_chosen_recruiters_options(server, dashboard):
    dashboard.goto(f"{server}/admin/launch")
    dashboard.get_by_role("radio", name="Mechanical Turk").check()
    expect(dashboard.get_by_text("30 September 2026")).to_be_visible()
    dashboard.get_by_role("radio", name="Prolific").check()
    expect(dashboard.get_by_text("30 September 2026")).to_be_hidden()
    shown = dashboard.locator(".options [name]:visible").evaluate_all("inputs => inputs.map((input) => input.name)")
    assert shown == ["prolific-reward", "prolific-minutes", "prolific-currency"]
    dashboard.get_by_label("Name of the run").fill("run")
    dashboard.get_by_role("button", name="Launch").click()
    expect(dashboard.get_by_role("heading", name="Post the study on Prolific")).to_be_visible()
