"""Mach-O under dyld."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wheelset.binary import Binary, macho, read_binary
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, Patcher, System, TagFinding, Use
from wheelset.target import Platform, Target
from wheelset.target.llvm import find_llvm
from wheelset.wheel.content import Content, OnDisk

_EXECUTABLE_PATH = "@executable_path"
_RPATH_PREFIX = "@rpath/"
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

    def need_for(self, file_name: str) -> str:
        return _RPATH_PREFIX + file_name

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
        paths = [posixpath.join(folder, self.file_name(dependency)) for folder in between]
        if dependency.startswith(_RPATH_PREFIX):
            paths += self._on_run_paths(dependency.removeprefix(_RPATH_PREFIX), chain)
        else:
            _, folder = chain[0]
            if path := self._resolve(dependency, folder, chain):
                paths.append(path)
        # The library that was linked against comes before one of the same name in a folder that we search.
        if dependency.startswith("/"):
            paths.reverse()
        return [path for path in paths if path]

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
        return self.expand(path, folder)

    def default_dirs(self, target: Target) -> list[str]:
        if target.host.os == "macos":
            return ["/usr/local/lib"]
        return []

    def provides(self, dependency: str, tag: str | None) -> bool:
        return dependency.startswith(("/usr/lib/", "/System/"))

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
        _check_header_space(content, change, copy.name)
        tool = _find_tool("install_name_tool", "llvm-install-name-tool", target, f"editing {copy.name}")
        content.save(copy)

        arguments = []
        if change.soname:
            arguments += ["-id", change.soname]
        for old, new in change.renamed.items():
            arguments += ["-change", old, new]
        if change.run_path is not None:
            # Removals run first, since they free the space that the other edits may need.
            kept = _trim_run_path(tool, copy, tuple(change.run_path), target)
            for entry in change.run_path[len(kept) :]:
                arguments += ["-add_rpath", entry]
        if arguments:
            process.capture([tool, *arguments, copy], env=target.env)
        _sign(copy, target)
        return OnDisk(copy)

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        if symbols:
            dsymutil = _find_tool("dsymutil", "dsymutil", target, "debug-symbols")
            process.capture([dsymutil, "--flat", source, "-o", symbols], env=target.env)
        strip = _find_tool("strip", "llvm-strip", target, "stripping")
        process.capture([strip, "-S", "-x", "-o", copy, source], env=target.env)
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


def _check_header_space(content: Content, change: Change, name: str) -> None:
    """Refuse names that do not fit. Apple's tool does so itself, but LLVM's writes them over the code."""
    for item in macho.slices_of(content):
        missing = _size_of_names(item.describe(), change) - item.space_for_names
        if missing > 0:
            raise WheelsetError(
                f"{name} needs {missing} more bytes in its header for new install names and run paths",
                "link it with -Wl,-headerpad_max_install_names",
            )


def _size_of_names(binary: Binary, change: Change) -> int:
    """The bytes that the load commands for install names and run paths take after the change."""
    install_names = [change.renamed.get(dependency, dependency) for dependency in binary.needed]
    if soname := change.soname or binary.soname:
        install_names.append(soname)
    run_path = binary.run_path if change.run_path is None else change.run_path
    size = sum(macho.command_size(name, is_run_path=False) for name in install_names)
    size += sum(macho.command_size(entry, is_run_path=True) for entry in run_path)
    return size


def _trim_run_path(tool: str, file: Path, wanted: tuple[str, ...], target: Target) -> tuple[str, ...]:
    """Remove run path entries until those that are left are the start of `wanted`, and return them."""
    previous = None
    # The file is read again after each removal, because the tools differ on duplicate entries.
    while True:
        entries = _read_run_path(file)
        if entries == wanted[: len(entries)]:
            return entries
        if entries == previous:
            # The tool removed nothing, so trying again would never end.
            return entries
        process.capture([tool, "-delete_rpath", _entry_to_remove(entries, wanted), file], env=target.env)
        previous = entries


def _read_run_path(file: Path) -> tuple[str, ...]:
    binary = read_binary(OnDisk(file), file.name)
    if binary is None:
        return ()
    return binary.run_path


def _entry_to_remove(entries: tuple[str, ...], wanted: tuple[str, ...]) -> str:
    """The first entry that is not wanted, or the last one if only their order is wrong."""
    for entry in entries:
        if entry not in wanted:
            return entry
    return entries[-1]


def _find_tool(apple_name: str, llvm_name: str, target: Target, purpose: str) -> str:
    """Apple's tool on a Mac, and LLVM's anywhere else."""
    if target.host.os == "macos":
        found = process.which(apple_name, target.env)
        required = apple_name
        hint = "run `xcode-select --install`"
    else:
        found = find_llvm(llvm_name, target.env, _LLVM_THAT_SIGNS)
        required = f"{llvm_name} {_LLVM_THAT_SIGNS} or newer"
        hint = "install LLVM (Debian: `apt install llvm`)"
    if found is None:
        raise WheelsetError(f"{purpose} needs {required}, which is not installed", hint)
    return found


def _sign(file: Path, target: Target) -> None:
    if target.host.os == "macos":
        process.capture(["codesign", "--force", "--sign", "-", file], env=target.env)
