import pytest


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Files get short relative names, as they have in users' messages."""
    monkeypatch.chdir(tmp_path)
