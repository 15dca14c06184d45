import shutil
import subprocess
from statistics import mean

import pytest

from plaxium.analysis.means import load_results
from plaxium.data.columns import Sheet, Sheets
from plaxium.runs.run import find_run
from plaxium.study.checks import RESERVED_COLUMNS
from tests.reading import rows_of

COMMENT = '=HYPERLINK("x") 你好, "quoted"\nsecond line'
CSV_FORMATS = ("long", "wide", "participants", "answers")


def test_long_and_wide_hold_the_ratings_that_were_clicked(lab):
    lab.launch()
    person = lab.arrive().finish()
    items = {"A small thing": "small", "Middling": "middling", "Large": "large"}
    clicked = [(items[shown], str(rating)) for shown, rating in person.ratings]
    long, [wide] = lab.export("long"), lab.export("wide")
    assert [(row["item"], row["rating"]) for row in long] == clicked
    assert [(row["trial"], row["rt_ms"]) for row in long] == [("1", "1234"), ("2", "1234"), ("3", "1234")]
    assert [(item, wide[item]) for item, _ in clicked] == clicked
    assert "-3" in wide.values()


def test_averaging_the_default_file_gives_the_dashboards_means_and_the_others_are_one_option_away(lab, db):
    lab.launch()
    for rating in (1, 2, 3, -1):
        lab.arrive(rate=lambda _, rating=rating: rating).finish()
    lab.arrive("pid=out", rate=lambda _: -3).finish()
    lab.plaxium("exclude", "run", "out", "--reason", "Asleep")
    lab.arrive().go_to("rating").go_on()

    result = lab.plaxium("export", "run")
    assert "leaves out 1 excluded and 1 unfinished: --everyone" in result.stderr
    for condition in load_results(db, find_run(db, "run")).conditions:
        rows = [row for row in rows_of(result.stdout_bytes) if row["frame"] == condition.ratings.label]
        assert mean(int(row["rating"]) for row in rows) == pytest.approx(condition.means[0].mean)
    others = [(row["status"], row["excluded"]) for row in lab.export("long", "--everyone") if row["usable"] == "0"]
    assert others == [("finished", "Asleep")] * 3 + [("active", "")]


def test_every_screen_draw_and_quiz_attempt_can_be_exported(lab):
    lab.launch()
    lab.arrive(hand="Left").go_to("quiz").post().go_to("rating").post(rating="1", display_scale="0.8").finish()
    rows = lab.export("answers")
    assert sorted({int(row["turn"]) for row in rows}) == list(range(12))
    assert [(row["answer"], row["correct"]) for row in rows if row["kind"] == "quiz"] == [("", "0"), ("Yes", "1")]
    assert ("sample", "small", "positive") in [(row["kind"], row["item"], row["item_status"]) for row in rows]
    [person] = lab.export("participants")
    assert (person["quiz_attempts"], person["display_scale"], person["hand"]) == ("2", "0.8", "Left")


@pytest.mark.parametrize("typed", [COMMENT, "+1+1", "-2+3", "@SUM(A1)", "'=1"])
def test_typed_text_is_never_a_formula_and_comes_back_whole(lab, typed):
    lab.launch()
    lab.arrive(comment=typed, number="-12.5").finish()
    content = lab.plaxium("export", "run", "--format", "wide").stdout_bytes
    assert content.startswith(b"\xef\xbb\xbf")  # Excel's sign of UTF-8
    assert [(row["comment"], row["number"]) for row in rows_of(content)] == [(f"'{typed}", "-12.5")]
    lab.load(content)
    assert lab.json("monitor", "copy", *lab.labels())["comment"] == typed


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_text_and_negative_numbers_as_they_were_given(lab, tmp_path, monkeypatch):
    lab.launch()
    lab.arrive(comment=COMMENT, rate=lambda _: -2).finish()
    lab.plaxium("export", "run", "--format", "wide", "-o", tmp_path / "wide.csv")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    script = 'd <- read.csv("wide.csv"); cat(names(d)[1], d$small * 2, d$comment)'
    shown = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, check=True).stdout
    assert shown.decode() == f"run -4 '{COMMENT}"


def test_the_page_gives_the_same_files_and_ids_only_on_request(lab, researcher):
    lab.launch()
    token = lab.arrive("pid=someone-4711").finish().address.rpartition("/")[2]
    assert "Long CSV" in researcher.get("/admin/runs/run/export").text
    for format in CSV_FORMATS:
        with researcher.get(f"/admin/runs/run/export/{format}") as reply:
            assert reply.data == lab.plaxium("export", "run", "--format", format).stdout_bytes
            assert reply.content_length == len(reply.data)
            assert "someone-4711" not in reply.text
        with researcher.get(f"/admin/runs/run/export/{format}?recruiter_ids=1") as reply:
            assert rows_of(reply.data)[0]["recruiter_id"] == "someone-4711"
            assert token not in reply.text
    details = [entry["detail"] for entry in lab.json("audit") if entry["action"] == "export"]
    assert (len(details), details[-1]) == (12, "answers, everyone, with recruiter IDs")
    assert "never" in lab.plaxium("export", "run", "--format", "bundle", "--recruiter-ids", fails=True).stderr


def test_a_blind_run_exports_no_rating(lab, researcher):
    lab.launch("--blind")
    lab.arrive().finish()
    for format in ("long", "wide", "answers", "bundle"):
        assert "blind" in lab.plaxium("export", "run", "--format", format, fails=True).stderr
        assert researcher.get(f"/admin/runs/run/export/{format}").status_code == 400
    assert "small" not in lab.export("participants")[0]
    lab.plaxium("unblind", "run")
    assert len(lab.export("long")) == 3


def test_a_failed_export_leaves_no_half_file(lab, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    lab.launch()
    lab.arrive().finish()
    (folder := tmp_path / "exports").mkdir()
    (folder / "long.csv").write_text("earlier")
    monkeypatch.setattr(Sheet, "add", full_disk)
    assert "No space" in lab.plaxium("export", "run", "-o", folder / "long.csv", fails=True).stderr
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("long.csv", "earlier")]
    assert lab.plaxium("export", "run", fails=True).stdout == ""
    assert "export" not in [entry["action"] for entry in lab.json("audit")]


def test_a_download_that_has_stalled_holds_nothing_in_the_database(lab, researcher, db):
    lab.launch()
    lab.arrive().finish()
    with researcher.get("/admin/runs/run/export/long") as stalled:
        assert db.engine.pool.checkedout() == 0
        assert lab.arrive().finish().completion_code
        assert len(rows_of(stalled.data)) == 3


def test_an_export_from_another_folder_finds_the_same_database_and_names_it(lab, db, tmp_path, monkeypatch):
    lab.launch()
    lab.arrive().finish()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    assert db.name in lab.plaxium("export", "run", "-o", "long.csv").stderr
    assert len(rows_of((elsewhere / "long.csv").read_bytes())) == 3
    assert [file.name for file in elsewhere.iterdir()] == ["long.csv"]


def test_no_study_can_take_the_name_of_an_exported_column(lab, db):
    lab.launch()
    sheets = Sheets(find_run(db, "run"), recruiter_ids=True)
    names = {column.name for format in ("long", "wide", "participants") for column in sheets.of(format).columns}
    assert names - RESERVED_COLUMNS == {"frame", "small", "middling", "large", "comment", "number", "hand"}


def test_an_export_replaces_neither_a_backup_nor_poses_as_a_workbook(lab, tmp_path):
    lab.launch()
    backup = tmp_path / "monday.backup"
    lab.plaxium("backup", backup)
    before = backup.read_bytes()
    for path in (backup, tmp_path / "ratings.xlsx"):
        assert "must end in .csv" in lab.plaxium("export", "run", "-o", path, fails=True).stderr
    assert backup.read_bytes() == before
