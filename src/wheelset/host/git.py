"""What git knows about a project."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError, listing


class Checkout:
    """A project that git tracks. One that merely lies inside somebody else's work tree is not a checkout."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root = root
        # A git hook that starts a build exports these for its own repository.
        self._env = {
            name: value
            for name, value in env.items()
            if name not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
        }

    @classmethod
    def find(cls, root: Path, env: Mapping[str, str]) -> Checkout | None:
        if not any((folder / ".git").exists() for folder in (root, *root.parents)) or not process.which(
            "git", env
        ):
            return None
        checkout = cls(root, env)
        try:
            return checkout if checkout._paths("--", "pyproject.toml") else None
        except WheelsetError as error:
            if "dubious ownership" in str(error):
                raise WheelsetError(
                    f"git refuses to read {root}, which belongs to another user",
                    f"run `git config --global --add safe.directory {root}`",
                ) from None
            return None

    def ask(self, *arguments: str) -> str | None:
        answer = process.try_capture(["git", *arguments], env=self._env, cwd=self.root)
        return answer.strip() if answer else None

    @cached_property
    def commit(self) -> str | None:
        return self.ask("rev-parse", "--verify", "HEAD")

    def tracked(self) -> list[str]:
        self.check_submodules()
        return self._paths("--recurse-submodules")

    def ignored(self, folder: str) -> set[str]:
        """Ignored paths below a folder. A wholly ignored folder is one path that ends in a slash."""
        return set(self._paths("--others", "--ignored", "--exclude-standard", "--directory", "--", folder))

    def check_submodules(self) -> None:
        if empty := self.empty_submodules():
            raise WheelsetError(
                "these submodules are empty:" + listing(empty),
                "run `git submodule update --init --recursive`",
            )

    def empty_submodules(self) -> list[str]:
        empty = []
        for line in self._paths("--stage"):
            if line.startswith("160000"):
                path = line.partition("\t")[2]
                if (self.root / path / ".git").exists():
                    empty += [
                        f"{path}/{inner}"
                        for inner in Checkout(self.root / path, self._env).empty_submodules()
                    ]
                elif not any((self.root / path).glob("*")):
                    empty.append(path)
        return empty

    def _paths(self, *arguments: str) -> list[str]:
        command = ["git", "--literal-pathspecs", "ls-files", "-z", *arguments]
        return process.capture(command, env=self._env, cwd=self.root).split("\0")[:-1]
