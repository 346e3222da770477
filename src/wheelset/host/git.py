"""What git knows about a project."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process
from wheelset.host.errors import WheelsetError

# A git hook that starts a build exports these for its own repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
UPDATE_SUBMODULES = "run `git submodule update --init --recursive`"
ARCHIVAL_FILE = ".git_archival.txt"


class Archival(NamedTuple):
    """What `git archive` wrote into the file that setuptools-scm defines for it."""

    folder: Path
    commit: str | None
    description: str
    """As from `git describe`. Empty if there was no tag, or git was too old."""
    tags: list[str]
    """Those of the commit itself."""

    @classmethod
    def find(cls, root: Path) -> Archival | None:
        """None too if the file still has its placeholders."""
        for folder in (root, *root.parents):
            if (folder / ARCHIVAL_FILE).is_file():
                return cls._read(folder)
            if (folder / ".git").exists() or (folder / "PKG-INFO").exists():
                break
        return None

    @classmethod
    def _read(cls, folder: Path) -> Archival | None:
        text = (folder / ARCHIVAL_FILE).read_text(encoding="utf-8-sig", errors="replace")
        if "$Format:" in text:
            return None
        fields = dict(re.findall(r"^([\w-]+):[ \t]*(.*?)\s*$", text, re.MULTILINE))
        description = fields.get("describe-name", "")
        if "%(describe" in description:
            description = ""
        tags = re.findall(r"\btag: ([^,\s)]+)", fields.get("ref-names", ""))
        return cls(folder, fields.get("node"), description, tags)


def empty_submodules(root: Path) -> list[str]:
    """Those of a project's repository. Git is not asked, so this costs no process and serves an archive too."""
    empty = []
    for folder in (root, *root.parents):
        empty += _empty_submodules_of(folder)
        if (folder / ".git").is_dir() or (folder / "PKG-INFO").is_file():
            break
    return list(dict.fromkeys(empty))


def _empty_submodules_of(top: Path) -> list[str]:
    if not (top / ".gitmodules").is_file():
        return []
    text = (top / ".gitmodules").read_text(encoding="utf-8", errors="surrogateescape")
    empty = []
    for name in re.findall(r'^\s*path\s*=\s*"?([^"\n]*?)"?\s*$', text, re.MULTILINE):
        folder = Path(os.path.normpath(top / name))
        if top not in folder.parents or folder.is_symlink() or not folder.is_dir():
            continue
        if set(os.listdir(folder)) <= {".git"}:
            empty.append(str(folder))
        else:
            empty += _empty_submodules_of(folder)
    return empty


class Checkout:
    """A project that git tracks. One that merely lies inside somebody else's work tree is not a checkout."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root = root
        self.env = {name: value for name, value in env.items() if name not in _HOOK_VARIABLES}

    @classmethod
    def find(cls, root: Path, env: Mapping[str, str]) -> Checkout | None:
        in_work_tree = any((folder / ".git").exists() for folder in (root, *root.parents))
        if not in_work_tree or not process.which("git", env):
            return None
        checkout = cls(root, env)
        try:
            is_tracked = bool(checkout._paths("--", "pyproject.toml"))
        except WheelsetError as error:
            if "dubious ownership" in str(error):
                raise WheelsetError(
                    f"git refuses to read {root}, which belongs to another user",
                    f"run `git config --global --add safe.directory {root}`",
                ) from None
            return None
        if not is_tracked:
            return None
        return checkout

    def ask(self, *arguments: str) -> str | None:
        """The output of a git command, or None if it fails or prints nothing."""
        output = process.try_capture(["git", *arguments], env=self.env, cwd=self.root)
        if not output:
            return None
        return output.strip()

    @cached_property
    def top(self) -> Path:
        """The top of its repository's work tree."""
        return next(folder for folder in (self.root, *self.root.parents) if (folder / ".git").exists())

    @cached_property
    def work_tree(self) -> Path:
        """The same, or the top of the work tree that has it as a submodule."""
        top = self.top
        for outer in self.top.parents:
            if (top / ".git").is_file() and (outer / ".git").exists() and (outer / ".gitmodules").exists():
                top = outer
        return top

    @cached_property
    def commit(self) -> str | None:
        return self.ask("rev-parse", "--verify", "HEAD")

    def tracked(self) -> list[str]:
        return self._paths("--recurse-submodules")

    def ignored(self, folder: str) -> set[str]:
        """Ignored paths below a folder. A wholly ignored folder is one path that ends in a slash."""
        return set(self._paths("--others", "--ignored", "--exclude-standard", "--directory", "--", folder))

    def ignores(self, path: str) -> bool:
        """Whether one path is ignored, be it by a rule for a folder above the root."""
        # This fails both for a path that is not ignored and for a repository that cannot be read.
        if self.ask("check-ignore", "--", path):
            return True
        self._paths("--", path)
        return False

    def _paths(self, *arguments: str) -> list[str]:
        command = ["git", "--literal-pathspecs", "ls-files", "-z", *arguments]
        output = process.capture(command, env=self.env, cwd=self.root)
        return output.split("\0")[:-1]
