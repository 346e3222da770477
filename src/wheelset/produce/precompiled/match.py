"""Whether a precompiled wheel's binaries are the ones that this checkout would build."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from wheelset.config.rules import AUTO, spell
from wheelset.host.fingerprints import ABSENT, UNSETTLED, digest_of
from wheelset.host.redaction import hide_credentials_in
from wheelset.produce.inputs.globs import list_watched, matches_of
from wheelset.produce.inputs.portable import search_project, telling_matches
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.precompiled.query import WheelQuery
from wheelset.produce.precompiled.wheel import PrecompiledWheel
from wheelset.target import Platform, Target
from wheelset.wheel.build_record import Sources
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import WheelName


def tag_fault(name: WheelName, query: WheelQuery) -> str | None:
    """Why a wheel of this name would not run where this build must."""
    tag = name.tag
    if tag.platform != "any" and (fault := _platform_fault(tag.platform, query.platform)):
        return fault
    python = query.target.python
    if python.installs(tag.python, tag.abi):
        return None
    return f"it is for {tag.python}-{tag.abi}, and this Python is {python.tag}-{python.abi}"


def _platform_fault(tag: str, ours: Platform) -> str | None:
    platforms = filter(None, map(Platform.from_tag, tag.split(".")))
    versions = [theirs.version for theirs in platforms if _is_same_kind(theirs, ours)]
    if not versions:
        return f"it is for {tag}, and this build is for {ours.tag}"
    if ours.version == (0, 0) or min(versions) <= ours.version:
        return None
    system = ours.libc or "macOS"
    needed = ".".join(map(str, min(versions)))
    offered = ".".join(map(str, ours.version))
    return f"it needs {system} {needed}, and this build is for {system} {offered}"


def _is_same_kind(theirs: Platform, ours: Platform) -> bool:
    # A plain linux tag does not say which C library it is for.
    is_same_libc = theirs.libc == ours.libc or theirs.version == (0, 0)
    return theirs.os == ours.os and set(theirs.archs) >= set(ours.archs) and is_same_libc


def wrong_kind(wheel: PrecompiledWheel, query: WheelQuery) -> str | None:
    """Why it could never serve, whatever the sources are. No setting overrides these."""
    if fault := tag_fault(wheel.main.id, query):
        return fault
    if wheel.is_part:
        return "it is only a part of a split build"
    sources = wheel.sources
    if sources is None:
        return _name_fault(wheel.main.id, query)
    if sources.variant != query.spec.variant:
        return f'it is the variant "{sources.variant}", and "{query.spec.variant}" is wanted'
    for kind, wanted in query.stated_toolkits.items():
        used = sources.toolkits.get(kind, wanted)
        if used.split(".")[:2] != wanted.split(".")[:2]:
            return f"it was built with {kind} {used}, and {wanted} is wanted"
    return _torch_fault(wheel, sources, query.target)


def _name_fault(name: WheelName, query: WheelQuery) -> str | None:
    """Without a record, only the name and the label tell the variant."""
    accepted = query.names[:1] if query.spec.variant else query.names
    if normalize(name.name) not in map(normalize, accepted):
        return f"it is {name.name}, and this build is {query.names[0]}"
    label = name.version.partition("+")[2]
    if label and query.label_is_fixed and normalize(label) != normalize(query.label or ""):
        return f"its label is +{label}, and this build's is +{query.label}"
    return None


def _torch_fault(wheel: PrecompiledWheel, sources: Sources, target: Target) -> str | None:
    built_against = sources.built_against.get("torch")
    installed = target.installed.get("torch")
    if built_against is None or installed is None or installed.version == built_against:
        return None
    requirements = [Requirement(line) for line in wheel.main.load().requirements]
    bounds = [item.specifier for item in requirements if normalize(item.name) == "torch" and item.specifier]
    is_allowed = bounds and all(bound.contains(installed.version, prereleases=True) for bound in bounds)
    # The same release with another label is another flavour, such as one for another CUDA.
    is_other_release = built_against.partition("+")[0] != installed.version.partition("+")[0]
    if is_allowed and is_other_release:
        return None
    return f"it was built against torch {built_against}, and {installed.version} is installed"


class Comparer:
    """Hashes each file of the checkout once, however many wheels are tried."""

    def __init__(self, query: WheelQuery) -> None:
        self._query = query
        self._digests: dict[str, str] = {}

    def differences(self, wheel: PrecompiledWheel) -> list[str]:
        if wheel.sources is None:
            return []
        found = [*self._of_configuration(wheel, wheel.sources), *self._of_contents(wheel.sources)]
        found += self._of_listings(wheel.sources)
        return list(dict.fromkeys(found))

    def _of_configuration(self, wheel: PrecompiledWheel, sources: Sources) -> Iterator[str]:
        spec = self._query.spec
        if not sources.complete:
            yield "it was built against a prebuilt part, whose sources it does not record"
        for name, option in spec.merged.options.items():
            theirs = sources.options.get(name, option.value)
            if option.value not in (AUTO, theirs) and hide_credentials_in(option.value) != theirs:
                yield f"the option {name} is {spell(option.value)}, and was {spell(theirs)}"
        asked = sources.asked_build_type or sources.build_type
        if asked != spec.settings.build_type:
            yield f"the build type is {spec.settings.build_type}, and was {asked}"
        for name, digest in self._query.recipe(wheel.detected(spec.merged.options)).items():
            if sources.recipe.get(name) == digest:
                continue
            if "{" in name:
                yield f"{name} is compiled in, and had another value"
            else:
                yield f"pyproject.toml or the command line: {name} changed"
        version = self._query.version
        if spec.release and self._query.label:
            version = f"{version.partition('+')[0]}+{self._query.label}"
        if self._compiled_in(version, sources) != self._compiled_in(sources.version, sources):
            yield f"the version is compiled in, and is {version} where it was {sources.version}"

    def _compiled_in(self, version: str, sources: Sources) -> str:
        """The part of a version that reaches the binaries."""
        if not sources.version_use:
            return ""
        if sources.version_use == "release":
            return re.sub(r"^((?:\d+!)?\d+(?:\.\d+)*).*", r"\1", version)
        # An install build drops the label, and binaries that show one are no worse for that.
        return version if self._query.spec.release else version.partition("+")[0]

    def _of_contents(self, sources: Sources) -> Iterator[str]:
        for path, digest in sources.inputs.items():
            if self._digest(path) != digest:
                yield self._describe_change(path, digest)
        for path, digest in {**sources.prebuilt, **sources.optional}.items():
            if self._digest(path) not in (digest, ABSENT):
                yield self._describe_change(path, digest)

    def _describe_change(self, path: str, recorded: str) -> str:
        if recorded == UNSETTLED:
            return f"{path} changed while the wheel was being built"
        if self._digest(path) == ABSENT:
            return f"{path} is missing"
        return f"{path} changed"

    def _of_listings(self, sources: Sources) -> Iterator[str]:
        """The files that a glob or a search would find now and did not then, and the reverse."""
        tree = tree_of(self._query.tree, sources)
        read = {*sources.inputs, *sources.optional}
        watched = [
            path for path in list_watched(tree.root, sources.watched) if tree.holds(tree.absolute(path))
        ]
        new = (
            {path for path in watched if not tree.is_ignored(tree.absolute(path))}
            - read
            - set(sources.listing)
        )
        gone: set[str] = set()
        for glob, before in sources.globs.items():
            pattern = tree.absolute(glob)
            now = telling_matches(tree, pattern, matches_of(pattern))
            # A file that was committed against .gitignore counts as ignored in an sdist, and only there.
            new.update(set(now).difference(before, read))
            gone.update(
                path for path in set(before).difference(now) if not os.path.isfile(tree.absolute(path))
            )

        found = search_project(tree, sources.search_dirs, sources.search_names, read)
        new.update(set(found).difference(sources.found))
        asked_for = {posixpath.basename(name) for name in sources.search_names}
        gone.update(
            path for path in set(sources.found).difference(found) if posixpath.basename(path) in asked_for
        )

        yield from (f"{path} is new" for path in sorted(new.difference(sources.incidental)))
        yield from (f"{path} is missing" for path in sorted(gone.difference(sources.incidental)))

    def _digest(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = digest_of(self._query.root / path)
        return self._digests[path]


def tree_of(tree: SourceTree, sources: Sources) -> SourceTree:
    """With the folders above the project from which the wheel's build took sources."""
    above = {
        posixpath.dirname(path) for path in [*sources.inputs, *sources.optional] if path.startswith("..")
    }
    return tree.with_folders(Path(tree.absolute(folder)) for folder in above)
