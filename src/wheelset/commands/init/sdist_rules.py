"""`sdist.include` and `sdist.exclude`, for the files on which setuptools' sdist and wheelset's would disagree."""

from __future__ import annotations

import os
import posixpath
import re
from pathlib import Path

from wheelset.binary import looks_binary
from wheelset.commands.diff.weights import is_from_cython
from wheelset.commands.init.draft import Draft, lookup, short_list, unique
from wheelset.commands.init.manifest_in import Rule, decision, read_rules
from wheelset.commands.init.tree import is_derived, text_of
from wheelset.config.model import CMake
from wheelset.config.project import Project, layers
from wheelset.host import patterns
from wheelset.host.git import empty_submodules
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.ignored import Ignored, looks_private
from wheelset.produce.references.found import Need, References, Use
from wheelset.produce.references.project import FILES_RULE, read_project
from wheelset.wheel.content import OnDisk
from wheelset.wheel.version_values import is_scm_module

_BUILD_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".cmake", "CMakeLists.txt", ".in")
# setuptools adds these after it has read MANIFEST.in, or wheelset needs them.
_NEVER_EXCLUDED = re.compile(
    r"pyproject\.toml|PKG-INFO|setup\.(py|cfg)|(README|LICEN[CS]E|COPYING|NOTICE)[^/]*"
)


def add_sdist_rules(project: Project, draft: Draft) -> None:
    """`project` is the draft as it loads."""
    root = project.root
    rules = read_rules(root)
    files = _files(root)
    ignored = Ignored(root, None)
    hidden = {name for name in files if ignored(str(root / name))}
    if not hidden and all(rule.adds for rule in rules):
        return
    uses = _Uses(project)
    include = _to_include(root, rules, sorted(hidden), uses, draft)
    globs = _as_globs(root, include)
    draft.extend(
        "sdist.include", [glob for glob in globs if glob not in lookup(draft.tool, "sdist.include", ())]
    )

    # An empty submodule stops an sdist unless it is excluded.
    submodules = [os.path.relpath(folder, root).replace(os.sep, "/") for folder in empty_submodules(root)]
    packed = (
        [name for name in files if name not in hidden] + include + [f"{name}/.git" for name in submodules]
    )
    draft.extend("sdist.exclude", _exclusions(rules, packed, uses))


def _files(root: Path) -> list[str]:
    names = []
    for parent, children, files in os.walk(root):
        children[:] = [name for name in children if not _is_of_a_tool(Path(parent, name))]
        names += [
            Path(parent, name).relative_to(root).as_posix() for name in files if not name.endswith(".pyc")
        ]
    return sorted(names)


def _is_of_a_tool(folder: Path) -> bool:
    return folder.name in (".git", ".eggs") or folder.name.endswith(".egg-info") or is_derived(folder)


class _Uses:
    """What the new build reads and writes, on any platform."""

    def __init__(self, project: Project) -> None:
        root = project.root
        config = project.config
        cmake = config.cmake if isinstance(config.cmake, CMake) else None
        if config.cmake is True and (root / "CMakeLists.txt").is_file():
            cmake = CMake()
        references = References(root, lambda path: Path(path).is_relative_to(root), empty_submodules(root))
        read_project(references, config, cmake, [table for _, table in layers(config) if table is not config])
        found = {item: references.label(item.path) for item in references.found.values()}
        self._read = {label for item, label in found.items() if item.need is not Need.UNLIKELY}
        self._mentioned = set(found.values())
        self._copied = {label for item, label in found.items() if item.use is Use.COPIED}
        self._of_rules = {label for item, label in found.items() if item.origin == FILES_RULE}
        self._written = {references.label(path) for path in references.written}

    def reads(self, name: str) -> bool:
        return name in self._read

    def may_need(self, name: str) -> bool:
        return name in self._mentioned or _is_among(name, self._copied)

    def writes(self, name: str) -> bool:
        return _is_among(name, self._written)

    def has_rule_for(self, name: str) -> bool:
        return _is_among(name, self._of_rules)


def _is_among(name: str, paths: set[str]) -> bool:
    """Whether it is one of them, or lies in one."""
    while name:
        if name in paths:
            return True
        name = posixpath.dirname(name)
    return False


def _to_include(root: Path, rules: list[Rule], hidden: list[str], uses: _Uses, draft: Draft) -> list[str]:
    """Of the files that git ignores, those that the old sdist held and the new one should."""
    is_sdist = (root / "PKG-INFO").is_file()
    listed = _listed_in_sdist(root) if is_sdist else set()
    include = []
    passed_over = []
    for name in hidden:
        is_selected = name in listed or decision(rules, name)
        if not (is_selected or uses.reads(name)) or uses.writes(name) or not (root / name).is_file():
            continue
        is_binary = looks_binary(name, OnDisk(root / name))
        if uses.has_rule_for(name) and not is_binary:
            continue
        if not uses.reads(name) and (looks_private(name) or _is_generated(root / name)):
            continue
        if name in listed or uses.reads(name) or name.endswith(_BUILD_SUFFIXES):
            include.append(name)
        elif not is_binary:
            passed_over.append(name)
    if passed_over:
        draft.advice.append(
            f"MANIFEST.in adds {short_list(passed_over)}, which git ignores and the build seems not to use. "
            "sdist.include would keep them in the sdist."
        )
    return include


def _listed_in_sdist(root: Path) -> set[str]:
    """The files that an unpacked sdist came with."""
    lists = [*root.glob("*.egg-info/SOURCES.txt"), *root.glob("*/*.egg-info/SOURCES.txt")]
    return {line for file in lists for line in text_of(file).splitlines()}


def _is_generated(file: Path) -> bool:
    """Whether the new build makes it anew."""
    with file.open("rb") as stream:
        head = stream.read(1024)
    return is_from_cython(file.name, head) or is_scm_module(head.decode(errors="replace"))


def _as_globs(root: Path, names: list[str]) -> list[str]:
    """A glob wherever one matches exactly these files of a folder."""
    groups: dict[str, list[str]] = {}
    for name in names:
        glob = posixpath.join(posixpath.dirname(name), "*" + posixpath.splitext(name)[1])
        groups.setdefault(glob, []).append(name)
    globs = []
    for glob, members in groups.items():
        if len(members) > 1 and set(patterns.expand(root, glob)) == {root / name for name in members}:
            globs.append(glob)
        else:
            globs += members
    return globs


def _exclusions(rules: list[Rule], packed: list[str], uses: _Uses) -> list[str]:
    """The lines that take files out, unless a later line or the build wants one of those files."""
    lines = []
    for rule in rules:
        if rule.adds:
            continue
        matched = [name for name in packed if rule.matches(name)]
        is_wanted = any(
            decision(rules, name) or uses.may_need(name) or _NEVER_EXCLUDED.fullmatch(name)
            for name in matched
        )
        line = f"/{rule.glob}"
        # In gitignore's syntax, a pattern for files also takes folders of that name.
        is_excluded = patterns.gitignore([line]) if matched else None
        if is_excluded and not is_wanted and sum(bool(is_excluded(name)) for name in packed) == len(matched):
            lines.append(line)
    return unique(lines)
