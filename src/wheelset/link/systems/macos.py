"""Mach-O under dyld."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelset.binary import Binary, macho, read_binary
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, System, TagFinding, Use
from wheelset.target import Platform, Target
from wheelset.target.llvm import find_llvm
from wheelset.wheel.content import Content, OnDisk

_PROGRAM = "@executable_path"
# From this version on, LLVM signs what it has edited. Apple silicon kills a process that loads a stale signature.
_LLVM_THAT_SIGNS = 14


class MacOS(System):
    format = "macho"
    origin = "@loader_path"
    search_variable = "DYLD_LIBRARY_PATH"

    def need_for(self, file_name: str) -> str:
        return f"@rpath/{file_name}"

    def is_relative(self, entry: str) -> bool:
        return entry.partition("/")[0] in (self.origin, _PROGRAM)

    def _expand(self, entry: str, folder: str) -> str | None:
        return None if entry.startswith(_PROGRAM) else super()._expand(entry, folder)

    def new_soname(self, binary: Binary, file_name: str, *, bundled: bool, finished: bool) -> str | None:
        # An install name is often the folder in which the library was built, and others would link to that.
        is_local = not finished and not (binary.soname or "").startswith("@")
        return self.need_for(file_name) if binary.soname and (bundled or is_local) else None

    def candidates(self, need: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        places: list[str | None] = [posixpath.join(folder, self.file_name(need)) for folder in between]
        if need.startswith("@rpath/"):
            places += [
                self._place(posixpath.join(entry, need[7:]), folder, chain)
                for binary, folder in chain
                for entry in binary.run_path
            ]
        else:
            places.append(self._place(need, chain[0][1], chain))
        # The library that was linked against comes before one of the same name in a folder that we search.
        return list(filter(None, reversed(places) if need.startswith("/") else places))

    def _place(self, path: str, folder: str, chain: Chain) -> str | None:
        root, root_folder = chain[-1]
        if path.startswith(_PROGRAM) and root.is_program:
            return self.expand(path.replace(_PROGRAM, self.origin, 1), root_folder)
        return self.expand(path, folder)

    def default_dirs(self, target: Target) -> list[str]:
        return ["/usr/local/lib"] if target.host.os == "macos" else []

    def provides(self, need: str, tag: str | None) -> bool:
        return need.startswith(("/usr/lib/", "/System/"))

    def is_interpreter(self, need: str) -> bool:
        return re.search(r"(^|/)(libpython3[.\w]*\.dylib|Python[3T]?)$", need) is not None

    def rewrite(
        self, content: Content, binary: Binary, change: Change, copy: Path, target: Target
    ) -> Content:
        _check_room(content, change, copy.name)
        tool = _tool("install_name_tool", "llvm-install-name-tool", target, f"editing {copy.name}")
        content.save(copy)
        # Removals come first, since they make the room that the rest may need.
        kept = binary.run_path if change.run_path is None else _trim_run_path(tool, copy, change, target)
        words = ["-id", change.soname] if change.soname else []
        words += [word for pair in change.renamed.items() for word in ("-change", *pair)]
        words += [word for entry in (change.run_path or [])[len(kept) :] for word in ("-add_rpath", entry)]
        if words:
            process.capture([tool, *words, copy], env=target.env)
        _sign(copy, target)
        return OnDisk(copy)

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        if symbols:
            dsymutil = _tool("dsymutil", "dsymutil", target, "debug-symbols")
            process.capture([dsymutil, "--flat", source, "-o", symbols], env=target.env)
        strip = _tool("strip", "llvm-strip", target, "stripping")
        process.capture([strip, "-S", "-x", "-o", copy, source], env=target.env)
        _sign(copy, target)

    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        version, reason = max(_demands(self.platform, uses), default=((0, 0), None))
        if version <= _promised(self.platform.version):
            return TagFinding(self.platform.tag)
        return TagFinding(self.platform._replace(version=version).tag, reason)

    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        platform = Platform.from_tag(tag)
        if platform is None:
            return None
        version, reason = max(_demands(platform, uses), default=((0, 0), None))
        return reason if version > platform.version else None


def _promised(version: tuple[int, int]) -> tuple[int, int]:
    """Since macOS 11, a tag can state only the major version."""
    return version if version[0] < 11 else (version[0], 0)


def _demands(platform: Platform, uses: Sequence[Use]) -> Iterator[tuple[tuple[int, int], str]]:
    for path, binary, _ in uses:
        for arch, version in binary.minimum_os.items():
            # Nothing older than macOS 11 runs on Arm, so needing that much shuts nobody out.
            if arch in platform.archs and (arch != "aarch64" or version >= (12, 0)):
                yield _promised(version), f"{path} needs macOS {version[0]}.{version[1]}"


def _check_room(content: Content, change: Change, name: str) -> None:
    """Apple's tool refuses names that do not fit, but LLVM's writes them over the code."""
    for part in macho.slices_of(content):
        binary = part.describe()
        names = [change.renamed.get(need, need) for need in binary.needed]
        names += filter(None, [change.soname or binary.soname])
        run_path = binary.run_path if change.run_path is None else change.run_path
        size = sum(macho.command_size(text, is_run_path=False) for text in names)
        size += sum(macho.command_size(text, is_run_path=True) for text in run_path)
        if size > part.room_for_names:
            raise WheelsetError(
                f"{name} needs {size - part.room_for_names} more bytes in its header for new install names and run paths",
                "link it with -Wl,-headerpad_max_install_names",
            )


def _trim_run_path(tool: str, file: Path, change: Change, target: Target) -> tuple[str, ...]:
    """Remove entries until the rest starts the wanted list. One at a time: the tools differ on duplicates."""
    wanted, last = tuple(change.run_path or ()), None
    while True:
        binary = read_binary(OnDisk(file), file.name)
        entries = binary.run_path if binary else ()
        if entries in (wanted[: len(entries)], last):
            return entries
        stray = next((entry for entry in entries if entry not in wanted), entries[-1])
        process.capture([tool, "-delete_rpath", stray, file], env=target.env)
        last = entries


def _tool(apples: str, llvms: str, target: Target, purpose: str) -> str:
    on_macos = target.host.os == "macos"
    found = process.which(apples, target.env) if on_macos else find_llvm(llvms, target.env, _LLVM_THAT_SIGNS)
    if found is None:
        raise WheelsetError(
            f"{purpose} needs {apples if on_macos else f'{llvms} {_LLVM_THAT_SIGNS} or newer'}, which is not installed",
            "run `xcode-select --install`" if on_macos else "install LLVM (Debian: `apt install llvm`)",
        )
    return found


def _sign(file: Path, target: Target) -> None:
    if target.host.os == "macos":
        process.capture(["codesign", "--force", "--sign", "-", file], env=target.env)
