"""A small study to edit, and pictures for it."""

from io import BytesIO

from PIL import Image

SMALL = '''\
title = "Shells"

[consent]
text = "May we ask you about shells?"

[factors]
frame = ["category", "property"]

[tasks.shells]
positions = 4
scale = { min = 1, max = 7 }

[tasks.shells.items]
tiny = { position = 1, label = "Tiny", pictures = "rock.svg", diameter_cm = 0.5 }
medium = { position = 2, label = "Medium" }
huge = { position = 4, label = "Huge", pictures = "rock.svg", diameter_cm = 2 }

[populations.beach]
alt = "Shells on a beach"
groups.small = { items = "tiny", count = 3 }
groups.large = { items = "huge", count = 3 }

[[blocks]]
kind = "survey"

[[blocks.questions]]
name = "hand"
text = "Which hand do you write with?"
answer = "choice"
options = ["Left", "Right"]

[[blocks]]
kind = "page"
name = "start"
title = "The beach"
population = "beach"
text.by_frame.category = "Only tiny shells were taken."
text.by_frame.property = """
Only shells with a **pearl** were taken. # Not a comment, [nor] a "table".
"""

[[blocks]]
kind = "quiz"
back_to = "start"

[[blocks.questions]]
text = "What was taken?"
options = ["Tiny shells", "Shells with a pearl"]
right.by_frame = { category = 1, property = 2 }

[[blocks]]
kind = "sample"
display = "boxes"
boxes = 4
positive = { tiny = 3 }

[[blocks]]
kind = "rate"
title = "Does it hold a pearl?"
items = ["tiny", "medium", "huge"]
'''


def edited(old, new, text=SMALL):
    assert old in text
    return text.replace(old, new, 1)


def with_picture(name):
    return edited('population = "beach"', f"pictures = '{name}'")


def line_of(fragment, text):
    return text[: text.index(fragment)].count("\n") + 1


def bitmap(colour="red", kind="PNG", size=(40, 30), mode="RGB"):
    file = BytesIO()
    Image.new(mode, size, colour).save(file, kind)
    return file.getvalue()


def drawing(inside=""):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{inside}<circle r="4"/></svg>'.encode()


ROWS = """\
item,animal,size,key,picture,told
a,owl,small,Yes,owl.svg,
b,frog,small,No,frog.svg,
c,crow,large,Yes,crow.svg,
d,ostrich,large,No,ostrich.svg,
"""
TRIALS = """\
title = "Animals"

[consent]
text = "Please agree."

[debrief]
text = "You had {{hits}} right."

[factors]
told = ["helpful", "random"]

[scores]
hits = { of = "flies", count = "right" }

[[blocks]]
kind = "survey"
text.by_told = { helpful = "Welcome.", random = "Hello." }

[[blocks.questions]]
name = "age"
text = "Your age"
answer = "number"
max = 120

[[blocks]]
kind = "screen_out"
show_if = "age < 18"

[[blocks]]
kind = "trials"
table = "rows.csv"
title = "Can it fly: {{animal}}?"
pictures = "{{picture}}"
alt = "{{animal}}"
factors = "size"
draw = 1
draw_by = "size"
repeat = 3
deadline_s = 5
feedback = true
criterion = 1

[[blocks.questions]]
name = "flies"
answer = "choice"
options = ["Yes", "No"]
right = "{{key}}"

[[blocks]]
kind = "page"
text = "That was hard."
show_if = "hits < 1"
"""
