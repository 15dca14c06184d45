import pytest

from tests.data.lab import Lab


@pytest.fixture
def lab(plaxium, client, db, tmp_path):
    return Lab(plaxium, client, db, tmp_path)
