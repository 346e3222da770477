"""What git knows about a project."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process
from wheelset.host.errors import WheelsetError, listing

# A git hook that starts a build exports these for its own repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
_SUBMODULE_MODE = "160000"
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
    def commit(self) -> str | None:
        return self.ask("rev-parse", "--verify", "HEAD")

    def tracked(self) -> list[str]:
        self.check_submodules()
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

    def check_submodules(self) -> None:
        if empty := self.empty_submodules():
            raise WheelsetError(
                "these submodules are empty:" + listing(empty),
                "run `git submodule update --init --recursive`",
            )

    def empty_submodules(self) -> list[str]:
        empty = []
        for line in self._paths("--stage"):
            if not line.startswith(_SUBMODULE_MODE):
                continue
            path = line.partition("\t")[2]
            folder = self.root / path
            if (folder / ".git").exists():
                for nested in Checkout(folder, self.env).empty_submodules():
                    empty.append(f"{path}/{nested}")
            elif not any(folder.glob("*")):
                empty.append(path)
        return empty

    def _paths(self, *arguments: str) -> list[str]:
        command = ["git", "--literal-pathspecs", "ls-files", "-z", *arguments]
        output = process.capture(command, env=self.env, cwd=self.root)
        return output.split("\0")[:-1]
