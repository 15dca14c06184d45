"""A researcher's own files and drafts, where Plaxium ships something of the same name."""

from sqlalchemy import insert

from plaxium import folders
from plaxium.store.tables import draft_files


def test_a_missing_table_is_not_replaced_by_a_shipped_one_of_the_same_name(plaxium, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plaxium("new", "mine", "--from", "similarity")
    assert (tmp_path / "similarity.csv").read_bytes() == (folders.LIBRARY / "similarity.csv").read_bytes()
    plaxium("check", "mine.toml")

    (tmp_path / "similarity.csv").unlink()
    said = plaxium("check", "mine.toml", fails=True).output
    assert "the table `similarity.csv` was not found. Put it beside the study file" in said


def test_a_draft_from_before_its_name_was_shipped_is_the_study_that_is_checked(plaxium, db):
    text = (folders.LIBRARY / "animals.toml").read_bytes()
    with db.write() as connection:
        connection.execute(
            insert(draft_files).values(draft="diversity", name="diversity.toml", content=text, updated_at=0)
        )
    assert plaxium("check", "diversity").stdout.startswith("Animals and a new disease")
