"""How grave it is that some of a distribution's binaries do not load."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from wheelset.commands.check.verdict import ERROR, NOTE, WARNING
from wheelset.commands.doctor.sources import Sources
from wheelset.link.graph import Node
from wheelset.wheel.manifest import scheme_of


def at_most_warning(level: str) -> str:
    if level == ERROR:
        return WARNING
    return level


@dataclass(frozen=True)
class Impact:
    roots: list[Node]
    """All that is opened directly."""
    sources: Sources

    def level(self, broken: Collection[Node]) -> str:
        """`broken` are the roots that are certain not to load."""
        if set(broken) == set(self.roots) or any(map(self._is_essential, broken)):
            return ERROR
        if all(map(self._is_spare, broken)):
            return NOTE
        return WARNING

    def _is_essential(self, root: Node) -> bool:
        if root.module:
            return not self.sources.expect_failure_of(root.module)
        return root.binary.is_program and bool(scheme_of(root.path))

    def _is_spare(self, root: Node) -> bool:
        """A module that the package does without, or a program among modules, such as torch's own tests."""
        if root.module:
            return True
        return root.binary.is_program and any(other.module for other in self.roots)
