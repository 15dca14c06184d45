"""A researcher's own files and drafts, where Plaxium ships something of the same name."""

from plaxium import folders


def test_a_missing_table_is_not_replaced_by_a_shipped_one_of_the_same_name(plaxium, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plaxium("new", "mine", "--from", "similarity")
    assert (tmp_path / "similarity.csv").read_bytes() == (folders.LIBRARY / "similarity.csv").read_bytes()
    plaxium("check", "mine.toml")

    (tmp_path / "similarity.csv").unlink()
    said = plaxium("check", "mine.toml", fails=True).output
    assert "the table `similarity.csv` was not found. Put it beside the study file" in said
