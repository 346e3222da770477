"""A version from git's tags, in a clone or in what `git archive` wrote.

vcs-versioning 2.6 does this job worse. It adds about 70 ms to each hook that needs the version (40 to import and
37 to run, against under 10 here). It takes the nearest tag that holds a digit, be it another component's. It refuses
pkg/v1.2, and commits after v1.0.dev3. It gives 1.1.dev0 for a dirty tree at v1.0, and 0.1.dev3 where there is no tag.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from wheelset.config.project import Project
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.host.git import ARCHIVAL_FILE, Archival, Checkout

_VERSION_START = re.compile(r"(?:^|(?<=[-/_@]))[vV]?\d")
_DESCRIPTION = re.compile(r"(?P<tag>.+)-(?P<distance>\d+)-g[0-9a-f]+")
# These words in a prefix name no component.
_NEUTRAL_WORDS = frozenset({"release", "releases", "rel", "version", "ver", "v", "tag", "tags", "stable"})
_PYTHON_WORDS = frozenset({"python", "py", "pypi"})
_CI_WORDS = frozenset(
    {"ci", "ciflow", "nightly", "build", "builds", "deploy", "pr", "snapshot", "staging", "test", "trunk"}
)
_CHOOSE = 'choose the tags under [tool.wheelset.version], as in match = "{}*"'


class Described(NamedTuple):
    version: Version
    """That of the nearest tag."""
    distance: int


class _Tag(NamedTuple):
    name: str
    prefix: str
    """All that precedes the version's first digit."""
    version: Version

    @property
    def words(self) -> frozenset[str]:
        return _words(self.prefix)

    @property
    def is_dotted(self) -> bool:
        return len(self.version.release) > 1


def describe(project: Project, match: list[str], checkout: Checkout | None) -> Described:
    """The project's nearest version tag, and the number of commits since."""
    if checkout and (described := _in_clone(project, match, checkout)):
        return described
    if archival := Archival.find(project.root):
        return _in_archive(project, match, archival)
    if checkout is None:
        raise WheelsetError(
            "the version comes from git, and this is not a git checkout",
            f"build from a clone, an sdist or a `git archive` with {ARCHIVAL_FILE}, or pass -C version=...",
        )
    _refuse_shallow(checkout)
    if match:
        raise WheelsetError(
            "the version comes from git, "
            f"and there is no version tag that matches {' or '.join(match)} in this commit's history",
            "run `git fetch --tags`, or correct tool.wheelset.version.match",
        )
    raise WheelsetError(
        "the version comes from git, and there is no version tag of this project in this commit's history",
        "run `git fetch --tags` or `git tag v0.1.0`, or choose other tags with tool.wheelset.version.match",
    )


def _in_clone(project: Project, match: list[str], checkout: Checkout) -> Described | None:
    names = _tag_names(checkout)
    tags = _own_tags(project, match, names, checkout.top)
    if not tags and not match:
        tags = _tags_under_another_name(names, checkout)
    described = _nearest(checkout, tags, names)
    if described and len(described.version.release) == 1:
        # A tag such as v1 may be one that moves along with the releases 1.x.
        dotted = _nearest(checkout, [tag for tag in tags if tag.is_dotted], names)
        if dotted and dotted.version > described.version:
            described = dotted
    if described and described.distance:
        _refuse_shallow(checkout)
    return described


def _tag_names(checkout: Checkout, *filters: str) -> list[str]:
    listed = checkout.ask("for-each-ref", "--format=%(refname:strip=2)", *filters, "refs/tags")
    return (listed or "").splitlines()


def _nearest(checkout: Checkout, tags: list[_Tag], all_names: list[str]) -> Described | None:
    if not tags:
        return None
    # Naming each tag could make the command too long.
    globs = sorted({tag.prefix + ("[0-9]*.*" if tag.is_dotted else "[0-9]*") for tag in tags})
    others = set(all_names) - {tag.name for tag in tags}
    options = [f"--match={glob}" for glob in globs]
    options += [f"--exclude={name}" for name in sorted(others) if _matches(name, globs)]
    found = _DESCRIPTION.fullmatch(checkout.ask("describe", "--tags", "--long", *options) or "")
    if not found:
        return None
    beside = _tag_names(checkout, f"--points-at=refs/tags/{found['tag']}^{{commit}}")
    candidates = [tag for tag in tags if tag.name in beside] or _parse_all([found["tag"]])
    return _best(candidates, int(found["distance"]))


def _best(tags: list[_Tag], distance: int) -> Described | None:
    """Choose among the tags of one commit, where git would go by their kind and date."""

    def rank(tag: _Tag) -> tuple[bool, Version, bool, int]:
        # A release's commit may also have the dev tag from which the next commits count.
        is_this_release = distance == 0 and not tag.version.is_devrelease
        return is_this_release, Version(tag.version.public), not tag.version.local, len(tag.version.release)

    if not tags:
        return None
    return Described(max(tags, key=rank).version, distance)


def _in_archive(project: Project, match: list[str], archival: Archival) -> Described:
    name = archival.description
    distance = 0
    if found := _DESCRIPTION.fullmatch(name):
        name = found["tag"]
        distance = int(found["distance"])
    tags = _own_tags(project, match, [name, *archival.tags], archival.folder)
    at_the_commit = [tag for tag in tags if tag.name in archival.tags]
    if described := _best(at_the_commit, 0) or _best(tags, distance):
        return described
    seen = f"only the tag {name}" if name else "no tag"
    raise WheelsetError(
        f"the version comes from git, and {ARCHIVAL_FILE} names {seen}, so it gives no version of this project",
        "make its describe-name and tool.wheelset.version.match choose the project's tags, or pass -C version=...",
    )


def _own_tags(project: Project, match: list[str], names: list[str], top: Path) -> list[_Tag]:
    if match:
        return _parse_all(name for name in names if _matches(name, match))
    own_words = _words(project.base_name) | _PYTHON_WORDS
    folder_words = _words(project.root.relative_to(top).as_posix())
    named = []
    plain = []
    numbers = []
    for tag in _parse_all(names):
        is_number = not tag.is_dotted and not tag.prefix.lower().endswith("v")
        is_named = _names_project(tag, project, own_words, folder_words)
        if is_number and (is_named or not tag.words):
            numbers.append(tag)
        elif is_named:
            named.append(tag)
        elif not tag.words:
            plain.append(tag)
    # Where a subfolder has tags of its own, the plain ones are those of the repository's main product.
    if named and project.root != top:
        return named
    return named + plain or numbers


def _names_project(tag: _Tag, project: Project, own: frozenset[str], folder: frozenset[str]) -> bool:
    """As in ember-1.2, python-v1.2 and bindings/ember/v1.2. The ember-1.2 is not ember-tools's, though."""
    if not tag.words or not tag.words <= own | folder:
        return False
    if tag.words <= _PYTHON_WORDS or _words(project.base_name) - _PYTHON_WORDS <= tag.words:
        return True
    return bool(folder) and _words(project.root.name) <= tag.words


def _tags_under_another_name(names: list[str], checkout: Checkout) -> list[_Tag]:
    """A repository whose versions all have one prefix has one product, as pyarrow's has in apache-arrow-14.0."""
    tags = [
        tag
        for tag in _parse_all(names)
        if tag.is_dotted and tag.words.isdisjoint(_CI_WORDS) and not re.match(r"[vV]?\d", tag.prefix)
    ]
    if not tags:
        return []
    prefixes = sorted({tag.prefix for tag in tags})
    hint = _CHOOSE.format(prefixes[0])
    if len({tag.words for tag in tags}) > 1:
        raise WheelsetError(
            f"the version comes from git, and its tags are those of several components: {', '.join(prefixes)}",
            hint,
        )
    beside = [*checkout.top.iterdir(), *checkout.root.parent.iterdir()]
    for folder in beside:
        is_component = checkout.root != checkout.top and folder.is_relative_to(checkout.top)
        if is_component and _words(folder.name) == tags[0].words:
            raise WheelsetError(f"the version comes from git, and the only tags are those of {folder}", hint)
    report.warn(f"the version comes from the tags {prefixes[0]}*, which do not name this project", hint)
    return tags


def _parse_all(names: Iterable[str]) -> list[_Tag]:
    return [tag for tag in map(_parse, names) if tag]


def _parse(name: str) -> _Tag | None:
    """The longest version that ends the name, so that v1.0-1 is 1.0.post1 and not 1."""
    starts = [found.end() - 1 for found in _VERSION_START.finditer(name)]
    if first_digit := re.search(r"\d", name):
        starts.append(first_digit.start())
    for start in starts:
        if re.search(r"\d\.\d", name[:start]) and "." not in name[start:]:
            continue
        # PEP 440 allows less in a label than a tag may hold.
        for text in (name[start:], name[start:].partition("+")[0]):
            try:
                return _Tag(name, name[:start], Version(text))
            except InvalidVersion:
                continue
    return None


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", text.lower())) - _NEUTRAL_WORDS


def _matches(name: str, globs: list[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _refuse_shallow(checkout: Checkout) -> None:
    """Away from a tag, a shallow clone may lack the nearest one or some of the commits since."""
    if checkout.ask("rev-parse", "--is-shallow-repository") == "true":
        raise WheelsetError(
            "the version comes from git, and this clone is shallow",
            "run `git fetch --unshallow --tags`; on GitHub Actions, set fetch-depth: 0",
        )
