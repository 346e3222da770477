"""Which of the files that a build read are the project's, and which are the machine's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.git import Checkout
from wheelset.host.languages import SOURCE_SUFFIXES
from wheelset.host.paths import relative_path
from wheelset.produce.ignored import Ignored
from wheelset.resolve.spec import BuildSpec

_NEVER_SOURCE = re.compile(r"[/\\](?:site-packages|dist-packages|\.git)(?:[/\\]|$)|\.(?:whl|tar\.gz|pyc)$")
# A folder that holds one of these is a build dir, a virtual environment or a conda environment.
_MARKERS = (patterns.BUILD_DIR_MARKER, "pyvenv.cfg", "conda-meta")
_COMPILED = (*SOURCE_SUFFIXES, "CMakeLists.txt")
# Fewer parts make a folder such as /usr or /tmp, which a project shares with anything.
_FEWEST_PARTS_OF_A_TOP = 3


class SourceTree:
    """The project's folder, and what belongs to the project above it."""

    def __init__(
        self, spec: BuildSpec, checkout: Checkout | None, ignored: Ignored, named: Iterable[Path] = ()
    ) -> None:
        """`named` holds more folders that are the project's, beyond those that its configuration names."""
        self.root = spec.project.root
        self._prefix = os.path.join(self.root, "")
        self._spec = spec
        self._checkout = checkout
        self._ignored = ignored
        self._declared = _declared_folders(spec)
        self._named = {*self._declared, *named}
        self._holds_folder = cache(self._judge_folder)

    def with_folders(self, folders: Iterable[Path]) -> SourceTree:
        named = {folder for folder in folders if not self.holds_folder(str(folder))}
        if not named:
            return self
        return SourceTree(self._spec, self._checkout, self._ignored, self._named | named)

    def with_sources(self, inputs: Iterable[str]) -> SourceTree:
        """What is compiled is the project's, even if it lies in another repository beside this one."""
        if self._spec.project.sdist:
            return self
        sources = [path for path in inputs if path.endswith(_COMPILED) and not path.startswith(self._prefix)]
        folders = {Path(path).parent for path in sources if not _NEVER_SOURCE.search(path)}
        return self.with_folders(folder for folder in folders if self._is_nearby(folder))

    @property
    def tops(self) -> list[Path]:
        """The project's folder and those that its configuration names, without any that another holds."""
        folders = {self._spec.project.top, *self._declared}
        return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))

    def holds(self, path: str) -> bool:
        return self._holds_folder(os.path.dirname(path)) and self._may_be_source(path)

    def holds_folder(self, folder: str) -> bool:
        return self._holds_folder(folder) and self._may_be_source(folder)

    def relative(self, path: str) -> str:
        if path.startswith(self._prefix):
            return path.removeprefix(self._prefix).replace(os.sep, "/")
        return relative_path(path, self.root).replace(os.sep, "/")

    def absolute(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self.root, relative))

    def is_ignored(self, path: str, is_folder: bool = False) -> bool:
        if path.startswith(self._prefix):
            return self._ignored(path, is_folder)
        if self.root.is_relative_to(path) or self._spec.project.sdist:
            return False
        return self._ignored.covers(path, is_folder)

    def is_module(self, path: str) -> bool:
        """Whether it is a Python file of one of the project's packages, which a wheel takes from the checkout."""
        if not path.endswith((".py", ".pyi")):
            return False
        packages = map(self.absolute, self._spec.config.package_sources.values())
        return any(map(Path(path).is_relative_to, packages))

    def is_in_any_checkout(self, path: str) -> bool:
        """Whether whoever has the project's sources has this one of them."""
        tops = [self.work_tree or self._spec.project.top, *self._declared]
        is_inside = path.startswith(self._prefix) or any(map(Path(path).is_relative_to, tops))
        return is_inside and not self.is_ignored(path)

    @cached_property
    def work_tree(self) -> Path | None:
        """The top of the git work tree, or of the one that has it as a submodule."""
        return self._checkout.work_tree if self._checkout else None

    def _may_be_source(self, path: str) -> bool:
        """The project itself may lie anywhere, even in a site-packages."""
        return not _NEVER_SOURCE.search(path.removeprefix(str(self.root)))

    def _judge_folder(self, name: str) -> bool:
        parent = os.path.dirname(name)
        if name == str(self.root):
            return True
        if name == parent:
            return False
        if self._named and Path(name) in self._named:
            return not _is_generated(name)
        if self._prefix.startswith(os.path.join(name, "")):
            return self._is_top(Path(name)) and not _is_generated(name)
        return self._holds_folder(parent) and not _is_generated(name)

    def _is_top(self, folder: Path) -> bool:
        """Whether a folder above the project may hold sources of it."""
        if not self._named.isdisjoint(folder.parents):
            return True
        if self._spec.project.sdist:
            return folder.is_relative_to(self._spec.project.top)
        if self.work_tree:
            return folder.is_relative_to(self.work_tree)
        return is_specific(folder)

    def _is_nearby(self, folder: Path) -> bool:
        for above in (folder, *folder.parents):
            if above in self.root.parents:
                return is_specific(above)
            if _is_generated(above):
                return False
        return False


def is_specific(folder: Path) -> bool:
    home = Path(os.path.expanduser("~"))
    return len(folder.parts) >= _FEWEST_PARTS_OF_A_TOP and not home.is_relative_to(folder)


def _is_generated(folder: str | Path) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in _MARKERS)


def _declared_folders(spec: BuildSpec) -> list[Path]:
    """The folders above the project, or beside it, from which its configuration takes native sources."""
    config = spec.config
    globs = list(config.precompiled.inputs)
    if spec.cmake:
        globs.append(spec.cmake.source_dir)
    for extension in config.extensions:
        globs += [*extension.source_globs, *extension.include_dirs]
    for command in config.commands:
        globs += command.inputs
    bases = [
        patterns.split_at_wildcard(spec.project.root, glob)[0] for glob in globs if glob.startswith("..")
    ]
    return [base.parent if base.is_file() else base for base in bases]
