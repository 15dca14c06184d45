"""Reads a participant's page as a browser would: its kind of step, its form and its pictures."""

from collections import defaultdict
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.html = html
        self.step: str | None = None
        self.wait_s = 0.0
        self.action: str | None = None
        self.hidden: dict[str, str] = {}
        self.choices: dict[str, list[str]] = defaultdict(list)  # of buttons, radio buttons and lists, by field
        self.inputs: dict[str, dict[str, str]] = {}  # the attributes of each field that is typed or picked from a list
        self.pictures: list[dict[str, str]] = []
        self.links: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        kind = given.get("type", tag)
        if tag == "main":
            self.step, self.wait_s = given.get("data-step"), float(given.get("data-wait-s", 0))
        elif tag == "form":
            self.action = given["action"]
        elif tag == "img":
            self.pictures.append(given)
        elif tag == "a":
            self.links.append(given["href"])
        elif tag == "option" and given["value"]:
            self.choices[next(reversed(self.inputs))].append(given["value"])
        elif kind == "hidden":
            self.hidden[given["name"]] = given["value"]
        elif kind in ("button", "radio") and "name" in given:
            self.choices[given["name"]].append(given["value"])
        elif tag in ("input", "select", "textarea"):
            self.inputs[given["name"]] = given
