import pytest

from tests.people import Participant

HEAD = 'title = "Trials"\n{top}\n[consent]\ntext = "Please agree."\n'


@pytest.fixture
def write(tmp_path):
    """Saves a study, with a title and a consent added, and its tables, as in `write(text, rows_csv="...")`."""

    def write_study(text, top="", **files):
        for name, content in files.items():
            path = tmp_path / ".".join(name.rsplit("_", 1))
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "trial.toml").write_text(HEAD.format(top=top) + text, "utf-8")
        return str(tmp_path / "trial.toml")

    return write_study


@pytest.fixture
def arrive(client, db):
    """Someone who has consented to the run named `run`."""
    return lambda: Participant(client, db, "/s/run").post()
