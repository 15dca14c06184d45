"""A participant and a researcher who use the site over HTTP."""

import json
import re
from collections import defaultdict
from itertools import count
from random import Random

from werkzeug.test import Client

from plaxium import bots
from plaxium.runs.outcome import Answered
from plaxium.runs.visit import find_visit

PASSWORD = "a password for tests"


def visit_at(db, address):
    """What the server knows, and pages never say: the cell and the quiz's key."""
    return find_visit(db, address.rpartition("/")[2])


def right_answers(db, address):
    visit = visit_at(db, address)
    questions = visit.cell.blocks[visit.plan.steps[visit.cursor].block].questions
    return {f"q{number}": q.value(q.right_option) for number, q in enumerate(questions, 1)}


def careful_answers(db, address):
    """To the questions on a trial's or a survey's screen that need one. They are right wherever they can be."""
    visit = visit_at(db, address)
    needed, rng = [asked for asked in visit.moment.asked if asked.question.required], Random(visit.cursor)
    posted = (asked.question.posted(asked.question.simulated({}, rng), asked) for asked in needed)
    return {field: text for fields in posted for field, text in fields.items()}


def rated(ratings):
    """The trials of someone who gave these ratings, by probe number, in a study of rate blocks."""
    return [Answered(number, {"rating": rating}) for number, rating in enumerate(ratings) if rating is not None]


def varied_ratings():
    turns = count()
    return lambda page: page.choices["rating"][3 * next(turns) % len(page.choices["rating"])]


class Page(bots.Page):
    """What a person can see and use on a page, besides what a bot needs."""

    def __init__(self, html):
        self.html = html
        self.choices = defaultdict(list)  # of buttons, radio buttons and lists, by field
        self.inputs = {}  # the attributes of each field that is typed or picked from a list
        self.pictures, self.links = [], []
        super().__init__(html)

    def handle_starttag(self, tag, attrs):
        super().handle_starttag(tag, attrs)
        given = {name: value or "" for name, value in attrs}
        kind = given.get("type", tag)
        if tag == "img":
            self.pictures.append(given)
        elif tag == "a":
            self.links.append(given["href"])
        elif tag == "option" and given["value"]:
            self.choices[next(reversed(self.inputs))].append(given["value"])
        elif kind in ("button", "radio") and "name" in given:
            self.choices[given["name"]].append(given["value"])
        elif tag in ("input", "select", "textarea") and kind != "hidden":
            self.inputs[given["name"]] = given


class Participant:
    """`client` is a Werkzeug or an httpx client. `rate(page)` chooses each rating."""

    def __init__(self, client, db, link, rate=None):
        self.client, self.db, self.rate = client, db, rate or varied_ratings()
        self.ratings = []  # (the probe's alternative text or label, the rating)
        self.address = None  # their own page, once they have consented
        self.see(client.get(link, follow_redirects=True))

    def see(self, reply):
        self.reply, self.page = reply, Page(reply.text)
        if (self.page.action or "").startswith("/p/"):
            self.address = self.page.action
        return self

    def post(self, **fields):
        if self.page.step == "consent" and not fields:
            fields = {"agree": "yes"}
        self.sent = self.page.hidden | {"rt_ms": "1234"} | fields
        return self.see(self.client.post(self.page.action, data=self.sent))

    def go_on(self):
        """Answers the screen as a careful person would."""
        page, fields = self.page, {}
        if page.step == "quiz":
            fields = right_answers(self.db, self.address)
        elif page.step == "rating":
            fields = {"rating": str(self.rate(page))}
            probe = re.search(r'class="card probe.*?(?:alt="([^"]*)"|<b>(.*?)</b>)', page.html, re.DOTALL)
            self.ratings.append((probe[1] or probe[2], json.loads(fields["rating"])))
        elif page.step in ("trial", "survey"):
            fields = careful_answers(self.db, self.address)
        elif "box" in page.choices:
            fields = {"box": page.choices["box"][0]}
        self.post(**fields)
        assert self.reply.status_code == 200, self.reply.text
        return self

    def go_to(self, step):
        while self.page.step != step:
            self.go_on()
        return self

    def fail_quiz(self):
        right = right_answers(self.db, self.go_to("quiz").address)
        return self.post(**right | {"q1": next(value for value in self.page.choices["q1"] if value != right["q1"])})

    def finish(self):
        return self.go_to("end")

    def withdraw(self):
        return self.see(self.client.get(f"{self.address}/withdraw")).post(withdraw="yes")

    def reload(self):
        return self.see(self.client.get(self.address))

    @property
    def levels(self):
        return visit_at(self.db, self.address).cell.levels

    @property
    def completion_code(self):
        return re.search(r'id="completion-code">([^<]*)', self.page.html)[1]


class Researcher(Client):
    def submit(self, path, **fields):
        """Posts a form with its CSRF token, and follows the redirect. A file is given as (BytesIO, name)."""
        token = re.search(r'name="csrf_token" value="([^"]+)"', self.get("/admin/login").text)[1]
        return self.post(path, data={"csrf_token": token, **fields}, follow_redirects=True)

    def sign_in(self):
        assert self.submit("/admin/login", password=PASSWORD).status_code == 200
        return self
