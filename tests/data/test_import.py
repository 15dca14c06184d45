import csv
import io
from itertools import count
from statistics import mean

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plaxium.data.importing import participants, ratings
from plaxium.runs.bulk import NewParticipant, add_participants
from plaxium.runs.launch import NewRun, create_run
from plaxium.study.files import shipped_studies
from plaxium.study.loading import load_study
from plaxium.study.predictions import predict_study
from tests.people import rated
from tests.reading import rows_of
from tests.shared import SHARED, needs_shared

WIDE = "subject,condition,small,middling,big\na,category,-3,0,3\nb,property,1,2,3\n"
LONG = "participant,frame,item,rating\na,category,small,1\na,category,middling,2\na,category,large,3\n"
AUTHORS = SHARED / "authors-data"


def without(rows, *columns):
    return [{name: cell for name, cell in row.items() if name not in columns} for row in rows]


def ratings_of(lab, run="copy"):
    return [[row[name] for name in ("frame", "small", "middling", "large")] for row in lab.export("wide", run=run)]


texts = st.text(st.sampled_from("=+-@'\",;\t\n 你é1a"), min_size=1, max_size=8).map(str.strip).filter(bool)
people = st.builds(
    dict,
    cell=st.integers(0, 1),
    ratings=st.lists(st.none() | st.integers(-3, 3) | st.integers(-3, 3), min_size=3, max_size=3),
    simulated=st.booleans(),
    excluded=st.none() | texts,
    survey=st.fixed_dictionaries({"comment": texts, "number": st.integers(-100, 9999)}),
    flags=st.sampled_from(["", "too_fast left_tab"]),
)
NUMBERS = count()


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(people, min_size=1, max_size=6).filter(lambda made: any(any(p["ratings"]) for p in made)))
def test_export_then_import_loses_no_rating_exclusion_or_label(lab, db, made):
    run = f"run{next(NUMBERS)}"
    records = [
        NewParticipant(
            f"={n}",
            status="active" if None in one["ratings"] else "finished",
            trials=[trial._replace(rt_ms=None if trial.trial else 1500) for trial in rated(one["ratings"])],
            **{key: value for key, value in one.items() if key != "ratings"},
        )
        for n, one in enumerate(made)
    ]
    loaded = load_study(str(lab.study))
    with db.write() as connection:
        add_participants(
            connection,
            create_run(connection, NewRun(run, 1, "imported"), loaded, predict_study(loaded.study)),
            loaded.study,
            records,
        )
    for format in ("long", "wide"):
        lab.load(lab.plaxium("export", run, "--format", format, "--everyone").stdout_bytes, name=f"{run}{format}")
        original, copy = (lab.export(format, "--everyone", run=name) for name in (run, f"{run}{format}"))
        assert without(copy, "run") == without(original, "run")


@pytest.mark.parametrize("study", shipped_studies())
def test_every_shipped_study_comes_back_from_both_layouts_still_simulated(lab, study):
    lab.plaxium("simulate", study, "--name", "run", "--per-cell", 2)
    for format in ("long", "wide"):
        exported = lab.plaxium("export", "run", "--format", format, "--everyone").stdout_bytes
        lab.load(exported, study=study, name=format)
        assert without(lab.export(format, "--everyone", run=format), "run") == without(rows_of(exported), "run")
    assert {run["source"] for run in lab.json("runs")} == {"simulated"}


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        "\ufeff" + WIDE.replace(",", ";").replace("\n", "\r\n"),
        "Spring data,,,,\n,,,,\n" + WIDE.upper() + ",,,,\n",
        WIDE.replace(",", "\t").replace("3", "3,0"),
        "frame,frame,big,small,middling,\n1,category,3,-3,0,x\n2,property,3,1,2,y\n",
    ],
)
def test_a_file_loads_alike_however_it_was_saved(lab, content):
    lab.load(content)
    assert ratings_of(lab) == [["category", "-3", "0", "3"], ["property", "1", "2", "3"]]


def test_the_import_says_what_it_ignored_renamed_and_left_out(lab):
    told = lab.load("subject,frame,small,middling,large,code\n7,category,-1,2,3,x\n7,property,1,NA,3,y\n").stdout
    assert "Ignored columns: code." in told
    assert "were numbered: 7_2." in told
    assert "for a missing rating: 7_2." in told
    assert (len(lab.export("long", run="copy")), len(lab.export("long", "--everyone", run="copy"))) == (3, 5)


def test_another_coding_is_refused_until_it_is_named(lab):
    content = "frame,small,middling,large\ncategory,1,4,7\n"
    assert "--scale 1-7" in lab.load(content, fails=True).stderr
    assert "not stretched" in lab.load(content, "--scale", "1-10", fails=True).stderr
    assert "such as 0-9" in lab.load(content, "--scale", "seven", fails=True).stderr
    lab.load(content, "--scale", "1-7")
    assert ratings_of(lab) == [["category", "-3", "0", "3"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WIDE + "c,property,1,9,3\n", "Line 4, column 'middling': 9 is outside the scale -3 to 3."),
        (WIDE + "c,property,1,1.5,3\n", "Line 4, column 'middling': a rating is a whole number"),
        (WIDE + "c,property,1,two,3\n", "Line 4, column 'middling': expected a number"),
        (WIDE + "c,proprety,1,2,3\n", "Line 4, column 'condition': 'proprety' is not known here: did you mean"),
        (WIDE + "b,property,1,2,3\n", "Line 4 repeats line 3"),
        (WIDE.replace("big", "huge"), "no column for large"),
        (WIDE.replace("condition", "group"), "no column for frame"),
        (WIDE.replace("subject", "SMALL").replace("small", "Small"), "both hold small"),
        ("frame,condition,small,middling,large\ncategory,property,1,2,3\n", "Line 2: the columns frame and condition"),
        (LONG + "a,category,large,2\n", "Line 5, column 'item': a has rated large already"),
        (LONG + "a,property,large,2\n", "Line 5, column 'frame': a has 'category' on line 2"),
        (LONG + ",property,large,2\n", "Line 5, column 'participant'"),
        (WIDE.splitlines()[0], "no participants"),
    ],
)
def test_a_bad_file_names_the_place_and_imports_nothing(lab, content, message):
    assert message in lab.load(content, fails=True).stderr
    assert lab.json("runs") == []


def test_a_file_past_a_limit_is_refused(lab, monkeypatch):
    monkeypatch.setattr(participants, "MAX_PARTICIPANTS", 1)
    assert "more than 1 participants" in lab.load(WIDE, fails=True).stderr
    monkeypatch.setattr(ratings, "MAX_RATINGS", 5)
    assert "more than 5 ratings" in lab.load(WIDE, fails=True).stderr


def test_the_page_takes_a_large_file_and_keeps_what_was_typed_after_a_refusal(lab, researcher):
    def upload(**fields):
        rows = "".join(f"category,large,0,1,2,3,4,5,9,{'x' * 20_000}\n" for _ in range(60))
        file = io.BytesIO(f"sampling,baserate,R1,R2,R3,R4,R5,R6,R7,notes\n{rows}".encode()), "data.csv"
        return researcher.submit("/admin/import", file=file, study="sodor-e4", name="uploaded", **fields)

    refused = upload()
    assert (refused.status_code, "coded 0-9" in refused.text, 'value="uploaded"' in refused.text) == (400, True, True)
    assert "Ignored columns: notes." in upload(scale="0-9").text
    assert {(row["R1"], row["R7"]) for row in lab.export("wide", run="uploaded")} == {("1", "10")}


@needs_shared
@pytest.mark.parametrize(
    ("number", "study", "options"), [(1, "birds-e1", []), (2, "sodor-e2", ["--scale", "0-9"]), (4, "sodor-e4", [])]
)
def test_the_authors_files_give_the_published_means(lab, number, study, options):
    content = (AUTHORS / f"expt{number}.csv").read_bytes()
    if options:
        assert "--scale 0-9" in lab.load(content, study=study, fails=True).stderr
    lab.load(content, *options, study=study)
    rows = lab.export("long", run="copy")
    with (SHARED / "reference" / "published_means.csv").open() as file:
        published = [row for row in csv.DictReader(file) if row["experiment"] == f"E{number}"]
    assert sum(int(point["n"]) for point in published) == len(rows)
    for point in published:
        keys = [key for key in ("frame", "evidence", "base_rate", "sample_size", "item") if key in rows[0]]
        given = [int(row["rating"]) for row in rows if all(row[key] == point[key] for key in keys)]
        assert (len(given), mean(given)) == (int(point["n"]), pytest.approx(float(point["mean"]), abs=0.001))


@needs_shared
def test_those_who_rated_all_rocks_alike_in_experiment_4_are_flagged_and_kept(lab):
    lab.load((AUTHORS / "expt4.csv").read_bytes(), study="sodor-e4")
    progress = lab.json("monitor", "copy")
    assert (progress["usable"], sum(cell["flags"]["identical_ratings"] for cell in progress["cells"])) == (423, 33)


def test_a_pilot_stays_a_pilot_and_never_mixes_with_other_people(lab):
    lab.launch()
    lab.arrive().finish()
    exported = lab.plaxium("export", "run", "--format", "wide").stdout
    lab.load(exported)
    assert [(run["source"], run["status"]) for run in lab.json("runs")] == [("pilot", "closed"), ("pilot", "open")]
    other = exported.splitlines()[1].replace(",pilot,", ",real,")
    assert "separate runs" in lab.load(f"{exported}{other}\n", name="mixed", fails=True).stderr


def test_an_export_of_a_study_with_the_same_columns_is_refused(plaxium, tmp_path):
    plaxium("simulate", "sodor-e3", "--name", "three", "--per-cell", 2)
    plaxium("export", "three", "--format", "long", "-o", tmp_path / "three.csv")
    refusal = plaxium("import", tmp_path / "three.csv", "--study", "sodor-e4", "--name", "four", fails=True)
    assert "exported from the study sodor-e3" in refusal.stderr
