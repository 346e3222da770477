"""A copy of a project, on which its old build can run without touching the original."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset.commands.init.tree import is_derived
from wheelset.host import process, storage

# setuptools would take what an earlier build left there for up to date, and run no compiler.
_EARLIER_OUTPUTS = ("build/lib", "build/lib.*", "build/temp.*", "build/bdist.*")


class ProjectCopy:
    def __init__(self, original: Path, scratch: Path) -> None:
        self.original = original
        self.scratch = scratch
        """A folder for logs and results, which is removed with the copy."""
        self._original_top = _top_of(original)
        self.top = scratch / "copy" / self._original_top.name
        """The copy of the repository, if the project lies in a subfolder of one. Otherwise the same as `root`."""
        self.root = self.top / original.relative_to(self._original_top)

    @classmethod
    @contextmanager
    def of(cls, original: Path) -> Iterator[ProjectCopy]:
        scratch = Path(tempfile.mkdtemp(prefix="wheelset-init-")).resolve()
        try:
            copy = cls(original, scratch)
            copy.reset()
            yield copy
        finally:
            with suppress(OSError):
                storage.remove_tree(scratch)

    def reset(self) -> None:
        storage.remove_tree(self.top)
        self._copy_folder(self._original_top)
        for pattern in _EARLIER_OUTPUTS:
            for path in self.root.glob(pattern):
                if path.is_dir() and not path.is_symlink():
                    storage.remove_tree(path)

    def _copy_folder(self, folder: Path) -> None:
        """Leave no link through which a script could write to the original."""
        top = self._original_top
        (self.top / folder.relative_to(top)).mkdir(parents=True)
        for item in folder.iterdir():
            target = self.top / item.relative_to(top)
            real = Path(os.path.realpath(item))
            if item.is_symlink() and real.is_relative_to(top):
                target.symlink_to(self.top / real.relative_to(top))
            elif item.is_symlink() and item.is_dir():
                is_ancestor = top.is_relative_to(real) or self.scratch.is_relative_to(real)
                if not is_ancestor and not is_derived(real):
                    shutil.copytree(real, target, symlinks=True)
            elif item.is_dir():
                if item != self.scratch and not is_derived(item):
                    self._copy_folder(item)
            elif item.is_file():
                shutil.copy2(item, target)


def _top_of(root: Path) -> Path:
    """The top of the repository that tracks the project, since a build may read from above its own folder."""
    if (root / ".git").exists():
        return root
    if not process.try_capture(["git", "-C", root, "ls-files", "--", "*.py", "*.toml"], env=os.environ):
        return root
    return next((folder for folder in root.parents if (folder / ".git").exists()), root)
