"""Libraries that other distributions supply."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.config.model import FromWheel
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import SITE, Node, Provided, tree_path
from wheelset.link.known_libraries import is_known_to_ship
from wheelset.link.search import Search, matches_any
from wheelset.target import Platform
from wheelset.target.installed import Distribution
from wheelset.wheel.build_record import ProvidedLibrary
from wheelset.wheel.names import escape, normalize, requirement_name
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet

# NVIDIA's wheels for CUDA 13 share one folder, except for these. Those for CUDA 12 each have their own.
_OWN_FOLDER = ("cudnn", "nccl", "cusparselt", "nvshmem")
# Extras that no user of the modules installs.
_DEVELOPMENT_EXTRA = re.compile(r"""extra\s*==\s*["'][\w.-]*(dev|test|doc|lint|bench|typ|build|example)""")


class Providers:
    """The distributions that one wheel of a set can count on."""

    def __init__(self, wheel: Wheel, wheel_set: WheelSet, search: Search) -> None:
        self._wheel = wheel
        self._wheel_set = wheel_set
        self._search = search
        self._target = search.machine.target

    def by_rule(self, name: str) -> Provided | None:
        """As `libraries.from-wheel` says."""
        for rule in self._search.libraries.from_wheel:
            if matches_any(name, [rule.pattern]):
                return self._from_rule(rule, name)
        return None

    def by_requirement(self, name: str) -> Provided | None:
        """In a required distribution that is installed here, or where an earlier link found it."""
        # Many wheels hold a copy of the C++ runtime, which is theirs alone.
        if self._search.system.is_redistributable(name):
            return None
        for distribution in self.required:
            path = self._path_in(distribution, name) or _renamed_openmp(distribution, name)
            if path:
                return self._installed(distribution, path)
        known = self._known(name)
        if known is None or self._is_decided(known.distribution):
            return None
        return Provided(
            name=posixpath.basename(known.path),
            distribution=known.distribution,
            paths=(known.path,),
            install=self._requirement_on(known.distribution),
            optional=name in self._search.optional,
        )

    def by_expectation(self, user: Node, name: str) -> Provided | None:
        """In a requirement that is known to ship it, or into whose folder the user's run path leads."""
        folders = self._top_folders_searched_by(user)
        for requirement in map(requirement_name, self._requirements):
            if self._is_decided(requirement):
                continue
            is_led_to = escape(requirement) in folders or self._adds_dll_folder_of(requirement)
            is_led_to = is_led_to or self._may_fill_folder_of(user, requirement)
            is_searched = is_led_to and self.at_hand(requirement) is None
            if is_searched or is_known_to_ship(requirement, name):
                return Provided(name, requirement, (), requirement)
        return None

    def at_hand(self, name: str) -> Distribution | None:
        """A distribution whose files can be read: one that was given, or else a fitting one that is installed."""
        for distribution in self._search.against:
            if distribution.name == name:
                return distribution
        installed = self._target.installed.get(name) if self._uses_installed else None
        if installed is None or self._search.runs_here:
            return installed
        is_allowed = all(
            requirement.specifier.contains(installed.version, prereleases=True)
            for requirement in self._parsed_about(name)
            if self._target.installed.applies(requirement)
        )
        return installed if is_allowed else None

    def is_the_only_version(self, distribution: Distribution) -> bool:
        """Whether users will have the version that is at hand."""
        if distribution in self._search.against:
            return True
        specifiers = [
            item for requirement in self._parsed_about(distribution.name) for item in requirement.specifier
        ]
        return any(item.operator == "==" and "*" not in item.version for item in specifiers)

    def unseen(self) -> list[str]:
        """The requirements that users may have, and whose files cannot be read here."""
        seen = self._own | {distribution.name for distribution in self.required}
        names = [requirement_name(line) for line in self._requirements if not _DEVELOPMENT_EXTRA.search(line)]
        return [name for name in names if name not in seen]

    def by_file(self, file: Path) -> Provided | None:
        """In the distribution that installed this file, which the wheel requires only with an extra, or not at all."""
        owner = self._target.installed.owner_of(file)
        if owner is None or self._search.system.is_redistributable(file.name):
            return None
        distribution, path = owner
        optional = any("extra" in line.partition(";")[2] for line in self._lines_about(distribution.name))
        return self._installed(distribution, path, optional=optional, declared=optional)

    @cached_property
    def _requirements(self) -> list[str]:
        """A part is installed by the main wheel, so it can count on what that requires."""
        return self._wheel.requirements + self._wheel_set.main.requirements

    @cached_property
    def required(self) -> list[Distribution]:
        """Those at hand. Extras are left out, so that a development tool never decides where a library comes from."""
        given = [found for found in self._search.against if found.name not in self._own]
        if not self._uses_installed:
            return given
        hidden = self._own | {found.name for found in given}
        lines = self._requirements + [line for found in given for line in found.metadata.all("Requires-Dist")]
        installed = self._target.installed.closure(
            line for line in lines if requirement_name(line) not in hidden
        )
        return given + [found for found in installed if found.name not in hidden]

    @cached_property
    def _own(self) -> set[str]:
        return {normalize(wheel.id.name) for wheel in self._wheel_set.wheels}

    @property
    def _uses_installed(self) -> bool:
        return not self._target.cross and self._search.system.platform.os == self._target.host.os

    def _path_in(self, distribution: Distribution, name: str) -> str | None:
        return distribution.libraries.get(self._spelling(name, distribution.libraries))

    def _known(self, name: str) -> ProvidedLibrary | None:
        return self._search.known.get(self._spelling(name, self._search.known))

    def _spelling(self, name: str, names: Iterable[str]) -> str:
        """An import table may spell a DLL's name in any case."""
        fold = self._search.system.fold
        return next((other for other in names if fold(other) == fold(name)), name)

    def _is_decided(self, name: str) -> bool:
        """Whether the very distribution that will be used has been searched, so that no record or table counts."""
        return self._search.runs_here or any(found.name == name for found in self._search.against)

    def _parsed_about(self, distribution: str) -> list[Requirement]:
        parsed = []
        for line in self._lines_about(distribution):
            with suppress(InvalidRequirement, RecursionError, SyntaxError):
                parsed.append(Requirement(line))
        return parsed

    def _lines_about(self, distribution: str) -> list[str]:
        return [line for line in self._requirements if requirement_name(line) == distribution]

    def _requirement_on(self, distribution: str) -> str:
        lines = self._lines_about(distribution)
        return _without_marker(lines[-1]) if lines else distribution

    def _installed(
        self, distribution: Distribution, path: str, *, optional: bool = False, declared: bool = True
    ) -> Provided:
        return Provided(
            name=posixpath.basename(path),
            distribution=distribution.name,
            paths=(path,),
            install=self._requirement_on(distribution.name),
            optional=optional,
            file=distribution.site / path,
            declared=declared,
        )

    def _from_rule(self, rule: FromWheel, name: str) -> Provided:
        distribution = requirement_name(rule.requirement)
        installed = self._target.installed.get(distribution)
        file = None
        if installed and not self._target.cross:
            folders = [_installed_folder(rule, installed, name, self._path_in(installed, name))]
            file = installed.site / folders[0] / name
        else:
            folders = self._expected_folders(rule, distribution, name)
        return Provided(
            name=name,
            distribution=distribution,
            paths=tuple(posixpath.join(folder, name) for folder in folders),
            install=_without_marker(rule.requirement),
            optional=bool(rule.extra),
            file=file,
        )

    def _expected_folders(self, rule: FromWheel, distribution: str, name: str) -> list[str]:
        if rule.dir is not None:
            return [rule.dir]
        if folders := _nvidia_folders(distribution, self._search.system.platform):
            return folders
        if known := self._known(name):
            return [posixpath.dirname(known.path)]
        raise WheelsetError(
            f"cannot tell in which folder {distribution} has {name}, since {distribution} is not installed",
            f"add {distribution} to tool.wheelset.build-requires, "
            'or add dir = "..." to its libraries.from-wheel rule',
        )

    def _adds_dll_folder_of(self, requirement: str) -> bool:
        """Whether the package has Windows search a folder that is named after it, as PyQt6/Qt6/bin is."""
        words = set(requirement.split("-"))
        return any(words <= set(re.split(r"[/_.-]", folder)) for folder in self._dll_folders_of_others)

    @cached_property
    def _dll_folders_of_others(self) -> list[str]:
        if self._search.system.format != "pe":
            return []
        # Only a Windows wheel needs it.
        from wheelset.link.dll_search.evidence import Evidence

        return Evidence(self._wheel_set).folders_of_others()

    def _may_fill_folder_of(self, user: Node, requirement: str) -> bool:
        """Whether it is released with the wheel, and a run path leads to a folder of the package that the wheel lacks."""
        pins = [str(item) for parsed in self._parsed_about(requirement) for item in parsed.specifier]
        is_named_alike = requirement.startswith(f"{normalize(self._wheel.id.name)}-")
        if not is_named_alike or f"=={self._wheel.id.version}" not in pins:
            return False
        package = "/".join(user.tree_path.split("/")[:2])
        for entry in user.binary.run_path:
            folder = self._search.system.expand(entry, user.folder) or ""
            if not folder.startswith(f"{package}/"):
                continue
            if not any(tree_path(file.path).startswith(f"{folder}/") for file in self._wheel.manifest):
                return True
        return False

    def _top_folders_searched_by(self, user: Node) -> set[str]:
        """The other top folders of site-packages that its run path leads to."""
        tops = set()
        for entry in user.binary.run_path:
            folder = self._search.system.expand(entry, user.folder)
            if folder and folder.startswith(f"{SITE}/"):
                tops.add(folder.split("/")[1].lower())
        return tops - {user.tree_path.split("/")[1].lower()}


def _without_marker(requirement: str) -> str:
    return requirement.partition(";")[0].strip()


def _installed_folder(rule: FromWheel, installed: Distribution, name: str, path: str | None) -> str:
    if not path:
        raise WheelsetError(
            f"a libraries.from-wheel rule says that {installed.name} supplies {name}, "
            f"and the installed {installed.version} does not",
            "correct the rule's pattern or requirement",
        )
    folder = posixpath.dirname(path)
    if rule.dir not in (None, folder):
        raise WheelsetError(
            f'a libraries.from-wheel rule has dir = "{rule.dir}", '
            f"but {installed.name} keeps {name} in {folder}",
            "correct dir, or remove it",
        )
    return folder


def _nvidia_folders(distribution: str, platform: Platform) -> list[str]:
    """Where its libraries may be, the usual place first."""
    match = re.fullmatch(r"nvidia-(.+?)(?:-cu(\d+))?", distribution)
    if not match:
        return []
    component = match[1].replace("-", "_")
    has_own_folder = component in _OWN_FOLDER or match[2] in ("11", "12")
    if platform.os != "windows":
        return [f"nvidia/{component}/lib" if has_own_folder else "nvidia/cu13/lib"]
    own = f"nvidia/{component}/bin"
    shared = f"nvidia/cu{match[2] or 13}/bin"
    usual = own if has_own_folder else f"{shared}/{platform.arch.replace('aarch64', 'arm64')}"
    # The libraries that are released apart from the toolkit, such as cuDSS and cuSPARSELt, each go their own way.
    return [usual, shared, f"{shared}/x64"]


def _renamed_openmp(distribution: Distribution, name: str) -> str | None:
    """Two OpenMP runtimes in one process compete for the cores, and older torch wheels give theirs a hashed name."""
    if distribution.name != "torch" or name != "libgomp.so.1":
        return None
    for file_name, path in distribution.libraries.items():
        if re.fullmatch(r"libgomp-[0-9a-f]+\.so[.\d]*", file_name):
            return path
    return None
