"""Chooses the files of an sdist."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset.host import patterns, report
from wheelset.host.errors import Problems, WheelsetError, listing
from wheelset.pack.credentials import warn_of_credentials
from wheelset.produce.earlier_outputs import EarlierOutputs
from wheelset.produce.sources import IGNORED, Collector, Ignored
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.manifest import Manifest

_NEVER = ("/dist/", "/.venv/", "/venv/", "/.tox/", "/.nox/")


def sdist_files(plan: SdistPlan, output_folder: Path) -> Manifest:
    """What git tracks (without git, the whole project), and then what the configuration names."""
    root = plan.project.root
    files = _Files(root, _named_links(plan))
    git_ignored = Ignored(root, plan.checkout)
    outputs = EarlierOutputs(plan.project, [plan.name], output_folder, git_ignored)
    # All that an sdist holds belongs in the next one, whatever its .gitignore files say.
    ignored = None if plan.project.sdist else git_ignored
    with_exclusions = Collector(plan.exclude, keep_dotfiles=True, outputs=outputs)
    without_exclusions = Collector([], keep_dotfiles=True, outputs=outputs)

    if plan.checkout:
        for name in plan.checkout.tracked():
            # A tracked link, or a nested repository, may lead to files that are not.
            if os.path.lexists(root / name):
                files.add(with_exclusions, root / name, "git", ignored)
    else:
        whole_project = Collector([*_NEVER, *plan.exclude], keep_dotfiles=True, outputs=outputs)
        files.add(whole_project, root, "the project", ignored)

    for pattern in plan.sources:
        for path in patterns.expand(root, pattern):
            is_ignored = ignored and _is_ignored(path, ignored, with_exclusions)
            is_system_path = Path(pattern).is_absolute() and not path.is_relative_to(root)
            if not is_ignored and not is_system_path:
                files.add(with_exclusions, path, f'"{pattern}"', ignored)
    for pattern in plan.required:
        files.add_matches(without_exclusions, pattern)
    for pattern in plan.include:
        files.add_matches(with_exclusions, pattern)
    files.problems.raise_any()
    _report_links_left_out(root, with_exclusions, files.manifest)
    _warn_of_credentials_in_requirements(plan, files.manifest)
    return files.manifest


def _is_ignored(path: Path, ignored: Ignored, collector: Collector) -> bool:
    """Git knows a path only without the links that lead to its folder."""
    is_folder = path.is_dir() and not path.is_symlink()
    real = os.path.join(collector.real_folder(path.parent), path.name)
    return ignored(str(path), is_folder) or ignored(real, is_folder)


def _warn_of_credentials_in_requirements(plan: SdistPlan, manifest: Manifest) -> None:
    """A requirements file goes in even if git ignores it, and may name an index with its password."""
    for path in plan.required:
        if path in manifest and path.endswith((".txt", ".in")):
            text = manifest[path].content.read().decode(errors="replace")
            warn_of_credentials(text, f"the sdist's {path}")


def _report_links_left_out(root: Path, collector: Collector, manifest: Manifest) -> None:
    """That an ignored file stays out is no news. That a link to one does may be."""
    skipped = [path for path, reason in collector.skipped if reason == IGNORED and path not in manifest]
    linked = [path for path in dict.fromkeys(skipped) if (root / path).resolve() != root / path]
    if linked:
        report.note(
            "these lead to files that git ignores, so they are left out; sdist.include would add them:"
            + listing(linked)
        )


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
                ignored = ignored and ignored.within(source)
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
