"""Other labs' files, as they are. The estimates are R's, from the same files."""

import csv
from collections import defaultdict
from statistics import mean

import pytest

from tests.shared import SHARED, needs_shared

pytestmark = needs_shared

ARGUMENTS = """
title = "Arguments"
[consent]
text = "Please agree."
[factors]
domain = ["birds", "mammals"]
conclusion_type = ["general", "specific"]
[aliases]
excluded = ["failed_controls"]
[[blocks]]
kind = "trials"
table = "arguments.csv"
text = "{{premises}} have it, so {{conclusion}} have it."
factors = ["premise_count"]
filler = "control"
draw_by = "kind"
draw = { one = 24, several = 10, control = 4 }
questions = [{ answer = "slider", min = 0, max = 100 }]
"""


def rows_in(folder, name):
    with (SHARED / folder / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def imported(lab, name, study):
    told = lab.plaxium("import", SHARED / "field-data" / f"{name}.csv", "--study", study, "--name", "copy").stdout
    return told, lab.export("long", "--everyone", run="copy")


def difference(rows, factor, one, other):
    """The mean of each person's own."""
    given = defaultdict(lambda: defaultdict(list))
    for row in rows:
        given[row["participant"]][row[factor]].append(float(row["rating"]))
    return pytest.approx(mean(mean(own[one]) - mean(own[other]) for own in given.values()), abs=1e-4)


def estimate(contrast):
    return next(float(row["estimate"]) for row in rows_in("reference", "contrasts") if row["contrast"] == contrast)


def test_the_diversity_file_gives_its_effect_under_each_kind_of_sampling(lab):
    told, rows = imported(lab, "diversity", "diversity")
    assert "184 participants and 2,208 ratings" in told
    assert {row["usable"] for row in rows} == {"1"}
    for sampling in ("helpful", "random"):
        own = [row for row in rows if row["sampling"] == sampling and row["filler"] == "0"]
        assert difference(own, "premises", "diverse", "non_diverse") == estimate(
            f"diverse - non_diverse under {sampling}"
        )


def test_the_frames_file_keeps_its_half_points_and_gets_no_order(lab):
    _, rows = imported(lab, "frames-within", "frames-within")
    stored = [[row[name] for name in ("participant", "frame", "sample_size", "item", "rating")] for row in rows]
    assert stored == [list(row.values()) for row in rows_in("field-data", "frames-within")]
    assert {(row["usable"], row["frame_order"], row["story"]) for row in rows} == {("1", "", "")}
    far = [row for row in rows if int(row["item"]) > 2]
    assert difference(far, "frame", "category", "property") == estimate("category - property on items 3-6")


def test_the_arguments_file_fits_a_study_that_is_built_from_its_rows(lab):
    given = rows_in("field-data", "arguments")
    about = ["domain", "conclusion_type", "premise_count", "premises", "conclusion", "control"]
    with (lab.folder / "arguments.csv").open("w", newline="") as file:
        distinct = sorted({tuple(row[name] for name in about) for row in given})
        csv.writer(file).writerows([[*about, "kind"], *([*r, "control" if r[5] == "1" else r[2]] for r in distinct)])
    lab.study.write_text(ARGUMENTS)
    _, rows = imported(lab, "arguments", lab.study)
    assert {row["status"] for row in rows} == {"finished"}
    stored = [[*(row[name] for name in ("participant", *about, "rating")), str(1 - int(row["usable"]))] for row in rows]
    assert sorted(stored) == sorted(list(row.values()) for row in given)
