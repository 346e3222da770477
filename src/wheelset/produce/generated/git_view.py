"""What git says of the files in and beside a project."""

from __future__ import annotations

from wheelset.produce.ignored import Ignored
from wheelset.resolve.plan import Plan


class GitView:
    """Git is asked on first use, so a view knows nothing of the files that are made after that."""

    def __init__(self, plan: Plan) -> None:
        self._is_sdist = plan.project.sdist is not None
        self._ignored = Ignored(plan.root, plan.checkout, plan.env)

    def is_tracked(self, path: str) -> bool:
        return self._ignored.is_tracked(path)

    def is_ignored(self, path: str) -> bool:
        # An sdist has been filtered already, and may hold generated files on purpose.
        return not self._is_sdist and self._ignored.covers(path)
