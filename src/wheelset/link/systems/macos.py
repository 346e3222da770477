"""Mach-O under dyld."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import Binary, macho
from wheelset.binary.macho_edit import Edit, NoRoom, edit_macho
from wheelset.binary.model import reading
from wheelset.host import process, report
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, Patcher, System, TagFinding, Use
from wheelset.target import Platform, Target
from wheelset.target.llvm import find_llvm
from wheelset.wheel.content import Content, OnDisk

_EXECUTABLE_PATH = "@executable_path"
_RPATH_PREFIX = "@rpath/"
_DELOCATE_PREFIX = "/DLC/"
_SYSTEM_FOLDERS = ("/usr/lib/", "/System/")
# What the system has under names that start with @rpath. Its libraries are in dyld's cache, and not on disk.
_IN_SYSTEM_FOLDERS = re.compile(r"@rpath/(libswift\w*\.dylib|libc\+\+(abi)?(\.1)?\.dylib|\w+\.framework/.+)")
# From this version on, LLVM signs what it has edited. Apple silicon kills a process that loads a stale signature.
_LLVM_THAT_SIGNS = 14


class _Minimum(NamedTuple):
    """The oldest macOS that a binary runs on, as a tag can state it."""

    version: tuple[int, int]
    reason: str


class MacOS(System):
    format = "macho"
    origin = "@loader_path"
    search_variable = "DYLD_LIBRARY_PATH"
    loads_one_of_each_name = False

    def need_for(self, file_name: str) -> str:
        return _RPATH_PREFIX + file_name

    def need_when_preloaded(self, dependency: str, file_name: str, library: Binary | None) -> str:
        """dyld takes a loaded library for a dependency only if that is its install name, letter for letter."""
        if library:
            install_name = library.soname
        elif dependency.startswith((_RPATH_PREFIX, _DELOCATE_PREFIX)):
            install_name = dependency
        else:
            install_name = None
        # These are expanded before they are compared, so only a run path can lead to such a library.
        if not install_name or self.is_relative(install_name):
            return self.need_for(file_name)
        return install_name

    def uses_run_path(self, dependency: str) -> bool:
        return dependency.startswith(_RPATH_PREFIX)

    def is_platform_folder(self, entry: str) -> bool:
        return f"{entry}/".startswith(_SYSTEM_FOLDERS)

    def leads_to_platform(self, dependency: str, user: Binary | None) -> bool:
        if self.provides(dependency, None):
            return True
        if user is None or self.is_interpreter(dependency) or not _IN_SYSTEM_FOLDERS.fullmatch(dependency):
            return False
        # Of frameworks, only the folder that is searched first tells whose they are.
        run_path = user.run_path
        if ".framework/" in dependency:
            return bool(run_path) and run_path[0].startswith("/System/")
        return any(map(self.is_platform_folder, run_path))

    def origin_of(self, file: Path) -> Path:
        # Homebrew's libraries are reached through links, and dyld starts from where they really are.
        return file.resolve().parent

    def is_relative(self, entry: str) -> bool:
        first_part, _, _ = entry.partition("/")
        return first_part in (self.origin, _EXECUTABLE_PATH)

    def _expand(self, entry: str, folder: str) -> str | None:
        if entry.startswith(_EXECUTABLE_PATH):
            return None
        return super()._expand(entry, folder)

    def new_soname(self, binary: Binary, file_name: str, *, bundled: bool, finished: bool) -> str | None:
        if not binary.soname:
            return None
        # An install name is often the folder in which the library was built, and others would link to that.
        names_build_folder = not finished and not binary.soname.startswith("@")
        if bundled or names_build_folder:
            return self.need_for(file_name)
        return None

    def candidates(self, dependency: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        searched = [posixpath.join(folder, self.file_name(dependency)) for folder in between]
        if dependency.startswith(_RPATH_PREFIX):
            return searched + self._on_run_paths(dependency.removeprefix(_RPATH_PREFIX), chain)
        _, folder = chain[0]
        path = self._resolve(dependency, folder, chain)
        if path is None:
            return searched
        # The library that was linked against comes before one of the same name in a folder that we search.
        if dependency.startswith("/"):
            return [path, *searched]
        return [*searched, path]

    def _on_run_paths(self, name: str, chain: Chain) -> list[str]:
        paths = []
        for binary, folder in chain:
            for entry in binary.run_path:
                if path := self._resolve(posixpath.join(entry, name), folder, chain):
                    paths.append(path)
        return paths

    def _resolve(self, path: str, folder: str, chain: Chain) -> str | None:
        """Expand a path. @executable_path is known only if a program of the wheel starts the chain."""
        root, root_folder = chain[-1]
        if path.startswith(_EXECUTABLE_PATH) and root.is_program:
            return self.expand(path.replace(_EXECUTABLE_PATH, self.origin, 1), root_folder)
        if not path.startswith(("@", "/")):
            # It starts from the working directory, so it may lead to a file here, but to none in a wheel.
            return path
        return self.expand(path, folder)

    def default_dirs(self, target: Target) -> list[str]:
        listed = target.env.get("DYLD_FALLBACK_LIBRARY_PATH", "").split(os.pathsep)
        folders = [folder for folder in listed if folder]
        if target.host.os == "macos":
            folders.append("/usr/local/lib")
        return folders

    def provides(self, dependency: str, tag: str | None) -> bool:
        return dependency.startswith(_SYSTEM_FOLDERS)

    def is_c_library(self, dependency: str) -> bool:
        return dependency.startswith(("/usr/lib/libSystem.", "/usr/lib/system/"))

    def is_interpreter(self, dependency: str) -> bool:
        return re.search(r"(^|/)(libpython3[.\w]*\.dylib|Python[3T]?)$", dependency) is not None

    def rewrite(
        self,
        content: Content,
        binary: Binary,
        change: Change,
        copy: Path,
        target: Target,
        patcher: Patcher = Patcher.PATCHELF,
    ) -> Content:
        edit = Edit(change.soname, change.renamed, change.dropped, change.run_path)
        try:
            with reading(copy.name):
                edited = edit_macho(content, edit)
        except NoRoom as error:
            raise WheelsetError(
                f"{copy.name} needs {error.missing} more bytes in its header for new install names and run paths",
                "link it with -Wl,-headerpad_max_install_names",
            ) from None
        edited.save(copy)
        _sign(copy, target)
        return OnDisk(copy)

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        if symbols:
            dsymutil = _find_tool("dsymutil", "dsymutil", target, "debug-symbols")
            process.capture([dsymutil, "--flat", source, "-o", symbols], env=target.env)
        strip = _find_tool("strip", "llvm-strip", target, "stripping")
        process.capture([strip, "-S", "-x", "-o", copy, source], env=target.env)
        # LLVM's strip signs what it writes.
        if target.host.os == "macos":
            _sign(copy, target)

    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        minimum = _highest_minimum(self.platform, uses)
        if minimum is None or minimum.version <= _tag_version(self.platform.version):
            return TagFinding(self.platform.tag)
        newer_platform = self.platform._replace(version=minimum.version)
        return TagFinding(newer_platform.tag, minimum.reason)

    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        platform = Platform.from_tag(tag)
        if platform is None:
            return None
        minimum = _highest_minimum(platform, uses)
        if minimum is None or minimum.version <= platform.version:
            return None
        return minimum.reason

    def warn_of_coarse_tag(self, tag: str, uses: Sequence[Use], target: Target) -> None:
        platform = Platform.from_tag(tag)
        needs = [
            (version, path)
            for path, binary, _ in uses
            for arch, version in binary.minimum_os.items()
            if arch in self.platform.archs
        ]
        if platform is None or not needs:
            return
        (major, minor), path = max(needs)
        is_meant = target.env.get("MACOSX_DEPLOYMENT_TARGET", "").startswith(f"{major}.{minor}")
        if (major, minor) > platform.version and not is_meant:
            report.warn(
                f"{path} needs macOS {major}.{minor}, and the tag {tag} lets pip install it on {major}.0",
                f"build it for {major}.0; if it is meant, set MACOSX_DEPLOYMENT_TARGET={major}.{minor}",
            )


def _tag_version(version: tuple[int, int]) -> tuple[int, int]:
    """The version as a tag can state it: since macOS 11, only the major one."""
    major, _ = version
    if major < 11:
        return version
    return major, 0


def _highest_minimum(platform: Platform, uses: Sequence[Use]) -> _Minimum | None:
    minimums = []
    for path, binary, _ in uses:
        for arch, version in binary.minimum_os.items():
            if arch not in platform.archs:
                continue
            # Nothing older than macOS 11 runs on Arm, so requiring that much excludes no machine.
            if arch == "aarch64" and version < (12, 0):
                continue
            major, minor = version
            minimums.append(_Minimum(_tag_version(version), f"{path} needs macOS {major}.{minor}"))
    return max(minimums, default=None)


def _find_tool(apple_name: str, llvm_name: str, target: Target, purpose: str) -> str:
    """Apple's tool on a Mac, and LLVM's anywhere else."""
    if target.host.os != "macos":
        return _find_llvm_tool(llvm_name, target, purpose)
    if found := process.which(apple_name, target.env):
        return found
    raise WheelsetError(
        f"{purpose} needs {apple_name}, which is not installed", "run `xcode-select --install`"
    )


def _find_llvm_tool(name: str, target: Target, purpose: str) -> str:
    if found := find_llvm(name, target.env, _LLVM_THAT_SIGNS):
        return found
    raise WheelsetError(
        f"{purpose} needs {name} {_LLVM_THAT_SIGNS} or newer, which is not installed",
        "install LLVM (Debian: `apt install llvm`)",
    )


def _sign(file: Path, target: Target) -> None:
    """Give an edited file an ad hoc signature, in place of any that it had."""
    if target.host.os == "macos":
        process.capture(["codesign", "--force", "--sign", "-", file], env=target.env)
        return
    slices = macho.slices_of(OnDisk(file))
    if any(item.arch == "aarch64" and not item.is_signed for item in slices):
        raise WheelsetError(
            f"{file.name} has no code signature, and LLVM's tools can only update an existing one",
            "run `codesign --sign -` on it on a Mac, or link it without -no_adhoc_codesign",
        )
    if any(item.is_signed for item in slices):
        tool = _find_llvm_tool("llvm-install-name-tool", target, f"signing {file.name}")
        # It signs whatever it writes, and must be given something to do.
        process.capture([tool, "-change", "none", "none", file], env=target.env)
