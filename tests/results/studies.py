"""Small studies of shapes that none of the shipped ones has."""

START = """
title = "A small study"
consent.text = "Take part?"
[tasks.things.items]
a = {{ position = 1, label = "{label}" }}
b = {{ position = 2, label = "B" }}
c = {{ position = 3, label = "C" }}
d = {{ position = 3, label = "D" }}
[factors]
{factors}
[[blocks]]
kind = "sample"
frame = "property"
positive = {{ a = 3 }}
"""


def rate(items="abc", *lines):
    return "\n".join(["[[blocks]]", 'kind = "rate"', f"items = {list(items)}", *lines, ""])


def write_study(folder, *blocks, label="A", **factors):
    path = folder / "small.toml"
    lines = "\n".join(f"{name} = {list(levels)}" for name, levels in factors.items())
    path.write_text(START.format(factors=lines, label=label) + "".join(blocks))
    return path
