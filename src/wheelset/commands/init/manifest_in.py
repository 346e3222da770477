"""Reading MANIFEST.in, whose lines add files to setuptools' sdist and take them out, in turn."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.init.tree import text_of
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError


class Rule(NamedTuple):
    adds: bool
    glob: str
    """From the project's folder. One that ends in a slash stands for all that a folder holds."""

    def matches(self, path: str) -> bool:
        try:
            match = patterns.compile_glob(self.glob).match(path)
        except WheelsetError:
            return False
        return match is not None and bool(match["below"]) == self.glob.endswith("/")


def read_rules(root: Path) -> list[Rule]:
    text = text_of(root / "MANIFEST.in").replace("\\\n", " ")
    rules = []
    for line in text.splitlines():
        action, *words = re.sub(r"(?<!\\)#.*", "", line).split() or [""]
        adds = action.endswith("include") or action == "graft"
        rules += [Rule(adds, glob) for glob in _globs(action, words)]
    return rules


def _globs(action: str, words: list[str]) -> list[str]:
    """setuptools passes over a line that it does not understand."""
    if action in ("include", "exclude"):
        return [posixpath.normpath(word) for word in words]
    if action in ("global-include", "global-exclude"):
        return [f"**/{word}" for word in words]
    if action in ("recursive-include", "recursive-exclude"):
        return [posixpath.normpath(f"{words[0]}/**/{word}") for word in words[1:]]
    if action in ("graft", "prune") and len(words) == 1:
        folder = posixpath.normpath(words[0])
        return ["**/*"] if folder == "." else [f"{folder}/"]
    return []


def decision(rules: list[Rule], path: str) -> bool | None:
    """Whether the rules put a file in the sdist. None if they leave that to setuptools."""
    for rule in reversed(rules):
        if rule.matches(path):
            return rule.adds
    return None
