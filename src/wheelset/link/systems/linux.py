"""ELF under glibc and musl."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelset.binary import Binary, elf_edit
from wheelset.binary.policy import Policy, is_c_library, policies
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.link.systems.base import Chain, Change, Patcher, System, TagFinding, Use
from wheelset.target import Target, tools
from wheelset.wheel.content import Content, OnDisk

_MAX_INCLUDE_DEPTH = 8


class Linux(System):
    format = "elf"
    origin = "$ORIGIN"
    search_variable = "LD_LIBRARY_PATH"

    def is_relative(self, entry: str) -> bool:
        return super().is_relative(entry.replace("${ORIGIN}", "$ORIGIN"))

    def candidates(self, dependency: str, chain: Chain, between: Sequence[str] = ()) -> list[str]:
        if "/" not in dependency:
            return [posixpath.join(folder, dependency) for folder in self._search_order(chain, between)]
        # A name with a slash is a path, which the loader does not search for.
        _, folder = chain[0]
        path = self.expand(dependency, folder)
        if path is None:
            return []
        return [path]

    def _search_order(self, chain: Chain, between: Sequence[str]) -> list[str]:
        if self.platform.libc == "musl":
            # musl treats DT_RPATH and DT_RUNPATH alike: both are inherited, and both follow LD_LIBRARY_PATH.
            return [*between, *self._run_path_folders(chain)]
        requester, _ = chain[0]
        if not requester.passes_run_path_on:
            return [*between, *self._run_path_folders(chain[:1])]
        inherited = [(binary, folder) for binary, folder in chain if binary.passes_run_path_on]
        return [*self._run_path_folders(inherited), *between]

    def _run_path_folders(self, chain: Chain) -> list[str]:
        folders = []
        for binary, folder in chain:
            for entry in binary.run_path:
                if expanded := self.expand(entry, folder):
                    folders.append(expanded)
        return folders

    def default_dirs(self, target: Target) -> list[str]:
        arch = self.platform.arch
        if self.platform.libc == "musl":
            return _musl_default_dirs(arch)
        triple = f"{arch}-linux-gnu"
        folders = []
        if target.cross:
            folders.append(f"/usr/{triple}/lib")
        folders += read_ld_so_conf(Path("/etc/ld.so.conf"))
        folders += ["/lib64", "/usr/lib64", f"/lib/{triple}", f"/usr/lib/{triple}", "/lib", "/usr/lib"]
        return folders

    def can_serve(self, library: Binary, user: Binary) -> bool:
        return super().can_serve(library, user) and library.libc in (None, self.platform.libc)

    def provides(self, dependency: str, tag: str | None) -> bool:
        policy = Policy.parse(tag or "")
        if policy is None:
            policy = self._policies()[-1]
        return policy.allows_library(dependency)

    def is_c_library(self, dependency: str) -> bool:
        return is_c_library(self.file_name(dependency))

    def is_interpreter(self, dependency: str) -> bool:
        return re.match(r"libpython3(\.\d+[a-z]*)?\.so", dependency) is not None

    def rewrite(
        self,
        content: Content,
        binary: Binary,
        change: Change,
        copy: Path,
        target: Target,
        patcher: Patcher = Patcher.PATCHELF,
    ) -> Content:
        run_path = None
        if change.run_path is not None:
            run_path = ":".join(change.run_path)
        if not change.renamed and not change.soname:
            edited = elf_edit.overlay(content, run_path, change.dropped, change.clear_stack)
            if edited is not None:
                return edited
        return _rewrite_with_patchelf(content, change, run_path, copy, target, patcher)

    def strip(self, source: Path, copy: Path, symbols: Path | None, target: Target) -> None:
        objcopy = self._find_objcopy(target)
        if symbols:
            process.capture([objcopy, "--only-keep-debug", source, symbols], env=target.env)
        process.capture([objcopy, "--strip-unneeded", source, copy], env=target.env)

    def _find_objcopy(self, target: Target) -> str:
        prefix = ""
        if target.cross and target.cross.prefix:
            prefix = f"{target.cross.prefix}-"
        names = [target.env.get("OBJCOPY")]
        # GNU objcopy handles only the architecture that it was built for, and LLVM's handles all.
        if prefix or self.platform.arch == target.host.arch:
            names.append(f"{prefix}objcopy")
        names.append("llvm-objcopy")
        for name in names:
            if name and process.which(name, target.env):
                return name
        raise WheelsetError(
            f"stripping needs {prefix}objcopy or llvm-objcopy", "install binutils or llvm, or set OBJCOPY"
        )

    def _policies(self) -> list[Policy]:
        return policies(self.platform.libc or "glibc", self.platform.arch)

    def best_tag(self, uses: Sequence[Use]) -> TagFinding:
        reason = None
        for policy in self._policies():
            objection = _first_objection(policy, uses)
            if objection is None:
                return TagFinding(str(policy), reason)
            reason = objection
        return TagFinding(self.platform.tag, reason)

    def objection(self, tag: str, uses: Sequence[Use]) -> str | None:
        policy = Policy.parse(tag)
        if policy is None:
            return None
        return _first_objection(policy, uses)

    def spellings(self, tags: Sequence[str]) -> list[str]:
        spellings = []
        for tag in dict.fromkeys(tags):
            if policy := Policy.parse(tag):
                spellings += policy.spellings
            else:
                spellings.append(tag)
        return spellings


def _rewrite_with_patchelf(
    content: Content, change: Change, run_path: str | None, copy: Path, target: Target, patcher: Patcher
) -> Content:
    patchelf = _find_patcher(patcher, target, f"editing {copy.name}")
    # patchelf leaves an old run path in the file as an unused string, so it is blanked first.
    interim_run_path = None if run_path is None else ""
    prepared = elf_edit.overlay(content, interim_run_path, change.dropped, change.clear_stack) or content
    prepared.save(copy)
    for arguments in _patchelf_calls(change, run_path):
        process.capture([patchelf, *arguments, copy], env=target.env)

    # A dependency on a library without a soname is its path on this machine, and patchelf leaves that too.
    old_paths = [dependency for dependency in change.renamed if "/" in dependency]
    if old_paths:
        return elf_edit.blank(OnDisk(copy), old_paths)
    return OnDisk(copy)


def _find_patcher(patcher: Patcher, target: Target, purpose: str) -> str:
    if patcher is Patcher.PATCHELF:
        return str(tools.need_tool("patchelf", tools.PATCHELF, target.python, target.env, purpose).path)
    found = process.which(patcher.value, target.env)
    if found is None:
        raise WheelsetError(
            f"{purpose} needs {patcher.value}, which is not on PATH", "install it, or pass --patcher patchelf"
        )
    return found


def _patchelf_calls(change: Change, run_path: str | None) -> list[list[str]]:
    """One call for each kind of edit. Several kinds in one call have corrupted files in more than one release."""
    calls = []
    if change.soname:
        calls.append(["--set-soname", change.soname])
    if change.renamed:
        replacements = []
        for old, new in change.renamed.items():
            replacements += ["--replace-needed", old, new]
        calls.append(replacements)
    if run_path:
        calls.append(["--force-rpath", "--set-rpath", run_path])
    return calls


def _first_objection(policy: Policy, uses: Sequence[Use]) -> str | None:
    for path, binary, dependencies in uses:
        for objection in _objections(policy, binary, dependencies, uses):
            return f"{path} {objection}"
    return None


def _objections(
    policy: Policy, binary: Binary, dependencies: Sequence[str], uses: Sequence[Use]
) -> Iterator[str]:
    """Each way in which a binary breaks a policy, worded to follow the binary's path."""
    if binary.libc not in (None, policy.libc):
        yield f"is built for {binary.libc}"
    for dependency in dependencies:
        if not policy.allows_library(dependency):
            yield f"needs {dependency}"
        for symbol in policy.forbidden_symbols(dependency):
            if _takes_from_platform(binary, symbol, dependency, uses):
                yield f"needs {symbol} from {dependency}"
    # The newest version comes first, because that is the one that decides the tag.
    # The loader insists on a version even if only weak symbols have it.
    too_new = [
        (library, version)
        for library, version in binary.versions
        if library in dependencies and not policy.allows_version(version)
    ]
    for library, version in sorted(too_new, key=_version_numbers, reverse=True):
        if symbol := binary.versions[library, version]:
            yield f"needs {symbol}@{version} from {library}"
        else:
            yield f"needs {version} from {library}"


def _takes_from_platform(binary: Binary, symbol: str, dependency: str, uses: Sequence[Use]) -> bool:
    """Whether the binary cannot do without the symbol, and only the platform's `dependency` could supply it."""
    if symbol not in binary.imports or symbol in binary.weak_imports:
        return False
    if binding := binary.bindings.get(symbol):
        return binding.library == dependency
    # A name such as fill_window may well be a function of the wheel's own library.
    for path, library, _ in uses:
        is_linked = library.soname in binary.needed or posixpath.basename(path) in binary.needed
        if is_linked and library.exports.defines(symbol, None):
            return False
    return True


def _version_numbers(required: tuple[str, str]) -> list[int]:
    _, version = required
    return [int(number) for number in re.findall(r"\d{1,9}", version)]


def _musl_default_dirs(arch: str) -> list[str]:
    try:
        configured = Path(f"/etc/ld-musl-{arch}.path").read_text()
    except OSError:
        return ["/lib", "/usr/local/lib", "/usr/lib"]
    return re.split(r"[:\n]+", configured.strip())


def read_ld_so_conf(path: Path, depth: int = 0) -> list[str]:
    """The folders that a configuration file of ldconfig lists, with those of the files that it includes."""
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return []
    folders = []
    for raw_line in text.splitlines():
        line = raw_line.partition("#")[0].strip()
        if re.match(r"include\s", line) and depth < _MAX_INCLUDE_DEPTH:
            for included in _included_files(line, path.parent):
                folders += read_ld_so_conf(included, depth + 1)
        elif line.startswith("/"):
            # An old syntax puts the libraries' type after the folder, as in /usr/lib=libc6.
            folder, _, _ = line.partition("=")
            folders.append(folder.rstrip("/") or "/")
    return folders


def _included_files(line: str, folder: Path) -> Iterator[Path]:
    _, *patterns = line.split()
    for pattern in patterns:
        for file in sorted(glob.glob(os.path.join(folder, pattern))):
            yield Path(file)
