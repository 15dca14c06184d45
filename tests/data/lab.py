"""What the tests of a run's data share: a short study, and ways to read what the product gives out."""

import io
import json
from zipfile import ZipFile

from tests.people import Participant
from tests.reading import rows_of

SHORT_STUDY = """
title = "A short study"
[factors]
frame = ["category", "property"]
[consent]
text = "We keep **these words** as they were shown."
[tasks.things]
scale = { min = -3, max = 3 }
[tasks.things.items]
small = { position = 1, pictures = "rock.svg", alt = "A small thing" }
middling = { position = 2, label = "Middling" }
large = { position = 3, label = "Large" }
[aliases]
participant = ["subject"]
frame = ["condition"]
large = ["big"]

[[blocks]]
kind = "survey"
title = "About you"
questions = [
  { name = "comment", text = "Comments", answer = "paragraph" },
  { name = "number", text = "Any number", answer = "number", min = -100 },
  { name = "hand", text = "Hand", answer = "choice", options = ["Left", "Right"] },
]
[[blocks]]
kind = "page"
name = "instructions"
title = "Instructions"
[[blocks]]
kind = "quiz"
title = "Quiz"
back_to = "instructions"
questions = [{ text = "Ready?", options = ["Yes", "No"], right = 1 }]
[[blocks]]
kind = "sample"
title = "Sample"
positive = { small = 1 }
[[blocks]]
kind = "rate"
title = "Ratings"
items = ["small", "middling", "large"]
"""


class Lab:
    """One installation, as its researcher and its participants use it."""

    def __init__(self, plaxium, client, db, folder):
        self.plaxium, self.client, self.db, self.folder = plaxium, client, db, folder
        self.study = folder / "short.toml"
        self.study.write_text(SHORT_STUDY)

    def launch(self, *options, name="run", per_cell=10):
        self.plaxium("launch", self.study, "--name", name, "--per-cell", per_cell, "--pilot", *options)

    def arrive(self, query="", run="run", rate=None, **survey):
        """Consents and answers the survey."""
        return Participant(self.client, self.db, f"/s/{run}?{query}", rate).go_on().post(**survey)

    def export(self, format, *options, run="run"):
        return rows_of(self.plaxium("export", run, "--format", format, *options).stdout_bytes)

    def bundle(self, run="run"):
        content = self.plaxium("export", run, "--format", "bundle", "-o", "-").stdout_bytes
        with ZipFile(io.BytesIO(content)) as bundle:
            return {name: bundle.read(name) for name in bundle.namelist()}

    def load(self, content, *options, name="copy", study=None, fails=False):
        file = self.folder / "to-import.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.plaxium("import", file, "--study", study or self.study, "--name", name, *options, fails=fails)

    def json(self, *arguments):
        return json.loads(self.plaxium(*arguments, "--json").stdout)

    def labels(self, run="run"):
        return [row["participant"] for row in self.export("participants", run=run)]
