"""What git says of the files in and beside a project."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from wheelset.host.git import Checkout
from wheelset.produce.ignored import Ignored
from wheelset.resolve.plan import Plan


class GitView:
    """Git is asked on first use, so a view knows nothing of the files that are made after that."""

    def __init__(self, plan: Plan, paths: Iterable[str] = ()) -> None:
        """It answers for the project, and for the folders above it that hold `paths`."""
        self._plan = plan
        self._top = plan.root
        work_tree = _work_tree(plan.root)
        self._has_git = work_tree is not None
        prefix = os.path.join(plan.root, "")
        if work_tree and not all(os.path.join(path, "").startswith(prefix) for path in paths):
            self._top = work_tree

    def is_tracked(self, path: str) -> bool:
        return path in self._tracked

    def is_ignored(self, path: str) -> bool:
        # An sdist has been filtered already, and may hold generated files on purpose.
        return not self._plan.project.sdist and self._ignored(path)

    @cached_property
    def _tracked(self) -> set[str]:
        if not self._has_git:
            return set()
        output = Checkout(self._top, self._plan.env).ask("ls-files", "-z", "--recurse-submodules") or ""
        return {os.path.join(self._top, os.path.normpath(name)) for name in output.split("\0") if name}

    @cached_property
    def _ignored(self) -> Ignored:
        if self._plan.checkout is None:
            return Ignored(self._top, None, self._plan.env)
        return Ignored(self._top, Checkout(self._top, self._plan.env), self._plan.env)


def _work_tree(root: Path) -> Path | None:
    for folder in (root, *root.parents):
        if (folder / ".git").exists():
            return folder
    return None
