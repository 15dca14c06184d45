"""The authors' participant-level files and the reference Bayes factors, read in place."""

import csv

import numpy as np

from tests.shared import SHARED


def read_rows(path):
    with (SHARED / path).open(newline="") as file:
        return list(csv.reader(file))[1:]


def reference(name, experiment):
    with (SHARED / "reference" / name).open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["experiment"] == experiment]


def experiment(name):
    """The arguments of `mixed_anova`, for an experiment or a subset named as in the reference files."""
    whole, _, subset = name.partition("|")
    level = subset.partition("=")[2]
    rows = np.array(read_rows(f"authors-data/expt{whole[1]}.csv"))
    if whole == "E1":
        ratings, frame, evidence = rows[:, 5:].astype(float), rows[:, 4] == "Property", rows[:, 3] == "Negative"
        if subset:
            kept = frame == (level == "property")
            return ratings[kept], evidence[kept], {"evidence": 2}, {"item": 6}
        return ratings, 2 * frame + evidence, {"frame": 2, "evidence": 2}, {"item": 6}
    frame = rows[:, 3] == "property"
    if whole == "E2":
        ratings = rows[:, 4:].astype(float)
        if subset:
            return ratings.reshape(-1, 3, 7)[:, ["2", "6", "12"].index(level)], frame, {"frame": 2}, {"item": 7}
        return ratings, frame, {"frame": 2}, {"sample_size": 3, "item": 7}
    return rows[:, 14:21].astype(float), 2 * frame + (rows[:, 4] == "large"), {"frame": 2, "base_rate": 2}, {"item": 7}
