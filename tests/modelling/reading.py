"""What the Model tab and the explorer show."""

import json
import re

from tests.reading import words

REDRAW = {"X-Redraw": "1"}


def series(reply):
    """For each chart, the name of each series with its y values."""
    figures = map(json.loads, re.findall(r'<script type="application/json">(.*?)</script>', reply.text, re.DOTALL))
    return [{trace["name"]: trace["y"] for trace in figure["data"] if "name" in trace} for figure in figures]


def numbers_after(label, reply, count=2):
    return [float(word) for word in words(reply.text).split(label)[1].split()[:count]]


def slider(name, reply):
    return float(re.search(rf'id="{name}" name="{name}" value="([^"]*)"', reply.text)[1])
