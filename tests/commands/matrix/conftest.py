"""Runs the command in this process, since these tests are many and most of them only plan."""

import json
from typing import NamedTuple

import pytest

from wheelset.cli import main
from wheelset.host import report


class Result(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def command(project, capfd, monkeypatch):
    monkeypatch.chdir(project.root)

    def run(*words, status=0):
        report.reset()
        try:
            actual = main([str(word) for word in words])
        except SystemExit as stop:
            actual = stop.code
        result = Result(*capfd.readouterr())
        assert actual == status, result.err
        return result

    return run
