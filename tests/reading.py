"""Reads pages and CSV files as a researcher does."""

import csv
import html
import io
import json
import re


def words(page):
    """The text on show, with single spaces."""
    return " ".join(html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def charts(page):
    """By title: each chart's traces, and its table as a dictionary a row."""
    found = {}
    for figure in re.findall(r'<figure class="chart">.*?</figure>', page, re.DOTALL):
        columns = re.findall(r'<th scope="col">(.*?)</th>', figure)
        rows = [re.findall(r"<td>(.*?)</td>", row) for row in re.findall(r"<tr>(<td>.*?)</tr>", figure)]
        found[html.unescape(re.search(r"<strong>(.*?)</strong>", figure)[1])] = {
            **json.loads(re.search(r'application/json">(.*?)</script>', figure)[1]),
            "rows": [dict(zip(columns, row, strict=True)) for row in rows],
        }
    return found


def poll_address(page):
    return html.unescape(re.search(r'data-live="([^"]+)"', page)[1])


def rows_of(content):
    """The bytes of a CSV file, as a dictionary a row."""
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
