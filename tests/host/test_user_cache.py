"""Where the user's cache is."""

import sys

import platformdirs
import pytest

from wheelset.host.user_cache import cache_dir

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has other folders")


def test_the_variable_chooses_the_folder_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cache_dir({"WHEELSET_CACHE_DIR": "here", "XDG_CACHE_HOME": "/elsewhere"}) == tmp_path / "here"


def test_the_systems_variable_moves_it(tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path), "LOCALAPPDATA": str(tmp_path)}
    assert cache_dir(env) == tmp_path / "wheelset"


@posix_only
def test_the_default_is_in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    caches = "Library/Caches" if sys.platform == "darwin" else ".cache"
    assert cache_dir({}) == tmp_path / caches / "wheelset"


def test_a_user_without_a_folder_still_has_a_cache(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(platformdirs, "user_cache_path", refuse)
    monkeypatch.chdir(tmp_path)
    assert cache_dir({}) == tmp_path / "build/wheelset-cache"
