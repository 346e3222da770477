import pytest
from support.index import installer_env


@pytest.fixture
def root(tmp_path):
    """Where the index is written."""
    return tmp_path / "the site"


@pytest.fixture
def dist(tmp_path):
    return tmp_path / "dist"


@pytest.fixture
def env(tmp_path):
    (tmp_path / "empty").mkdir()
    return installer_env((tmp_path / "empty").as_uri())
