"""Chooses the files of an sdist."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.errors import Problems, WheelsetError
from wheelset.produce.sources import Collector, Ignored
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.manifest import Manifest
from wheelset.wheel.names import escape

_NEVER = ("/dist/", "/.venv/", "/venv/", "/.tox/", "/.nox/", ".wheelset-partial-*/")


def sdist_files(plan: SdistPlan, output_folder: Path) -> Manifest:
    """What git tracks (without git, the whole project), and then what the configuration names."""
    root = plan.project.root
    files = _Files(root, _named_links(plan))
    # All that an sdist holds belongs in the next one, whatever its .gitignore files say.
    ignored = None if plan.project.sdist else Ignored(root, plan.checkout)
    with_exclusions = Collector(plan.exclude, keep_dotfiles=True)
    without_exclusions = Collector([], keep_dotfiles=True)

    if plan.checkout:
        for name in plan.checkout.tracked():
            if os.path.lexists(root / name):
                files.add(with_exclusions, root / name, "git")
    else:
        exclusions = [*_NEVER, *_earlier_outputs(plan, output_folder), *plan.exclude]
        files.add(Collector(exclusions, keep_dotfiles=True), root, "the project", ignored)

    for pattern in plan.sources:
        for path in patterns.expand(root, pattern):
            is_ignored = ignored and ignored(str(path), path.is_dir())
            is_system_path = Path(pattern).is_absolute() and not path.is_relative_to(root)
            if not is_ignored and not is_system_path:
                files.add(with_exclusions, path, f'"{pattern}"', ignored)
    for pattern in plan.required:
        files.add_matches(without_exclusions, pattern)
    for pattern in plan.include:
        files.add_matches(with_exclusions, pattern)
    files.problems.raise_any()
    return files.manifest


class _Files:
    """Gathers files into a manifest, where the first entry for a path stays."""

    def __init__(self, root: Path, named_links: set[Path]) -> None:
        self._root = root
        self._named_links = named_links
        self.manifest = Manifest()
        self.problems = Problems()

    def add(self, collector: Collector, source: Path, origin: str, ignored: Ignored | None = None) -> None:
        """Add a file, or the files below a folder."""
        with self.problems.collect():
            if not source.is_relative_to(self._root):
                raise WheelsetError(
                    f"{origin} is outside the project, so an sdist cannot hold it",
                    "move it below the folder of pyproject.toml",
                )
            destination = "/".join(source.relative_to(self._root).parts)
            link_roots: tuple[Path, ...] | None = (self._root,)
            if source in self._named_links:
                link_roots = None
            entries = collector.collect(source, destination, origin, link_roots, ignored)
            self.manifest.extend(entry for entry in entries if entry.path not in self.manifest)

    def add_matches(self, collector: Collector, pattern: str) -> None:
        """Add what a pattern matches, which must be something."""
        paths = patterns.expand(self._root, pattern)
        if not paths:
            self.problems.add(f'"{pattern}" should go in the sdist, and matches nothing', "correct the path")
        for path in paths:
            self.add(collector, path, f'"{pattern}"')


def _named_links(plan: SdistPlan) -> set[Path]:
    """The symbolic links that the configuration names. Only these may lead out of the project."""
    links = set()
    for pattern in plan.sources + plan.required + plan.include:
        for path in patterns.expand(plan.project.root, pattern):
            if path.is_symlink():
                links.add(path)
    return links


def _earlier_outputs(plan: SdistPlan, output_folder: Path) -> list[str]:
    """Patterns, in gitignore syntax, for the wheels and sdists that earlier builds left in the project."""
    root = plan.project.root
    output = output_folder.resolve()
    if output.is_relative_to(root) and output != root:
        return [f"/{output.relative_to(root).as_posix()}/"]
    return ["/*.whl", f"/{escape(plan.name)}-*.tar.gz"]
