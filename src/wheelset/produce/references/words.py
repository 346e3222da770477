"""The paths in arguments, in scripts and in the #include lines of sources."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.languages import CYTHON, HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.inputs.command_lines import library_folder
from wheelset.produce.references.found import Need, Reference, References, Use, read_source

NATIVE_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".ipp", ".tpp", ".tcc", ".def", ".i", ".in", ".proto")
BUILD_FILES = ("Makefile", "makefile", "GNUmakefile", "Cargo.toml", "build.rs", "meson.build", "go.mod")
_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".pl", ".mk", ".bat", ".ps1", "Presets.json", *BUILD_FILES)

_INCLUDE = re.compile(
    r"""^[ \t]*(?:[#%][ \t]*(?:include|import|embed)|\.?include|\.incbin|import|cdef[ ]extern[ ]from)
    [ \t]*(["<'])([^">'\n]+)""",
    re.MULTILINE | re.VERBOSE,
)
_CIMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?cimport[ \t]+([\w.]+)?", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w[\w.]*)", re.MULTILINE)
_SEARCH_FLAG = re.compile(r"(?:-I|-isystem|-iquote|-idirafter|/I(?=\.))\s*")
_SCRIPT_WORD = re.compile(r"[\w.+@*/-]+")
_QUOTED_WORD = re.compile(r"""["']/?([\w.+@/-]+)["']""")


def paths_in_argument(argument: str, use: Use) -> Iterator[tuple[str, Use]]:
    """The argument itself, and what it holds as a flag, a command line or a generator expression."""
    if "\n" not in argument:
        yield argument, use
    if not re.search(r"[\s=,<>]|^[-@/]I?\.|^-", argument):
        return
    for word in re.split(r"""[\s=,<>"'()]+|:(?![\\/])|(?<=\w\w):|(?<=>):""", argument):
        if flag := _SEARCH_FLAG.match(word):
            yield word[flag.end() :] or ".", Use.SEARCHED
        elif "/" in word or "." in word or (word and use is Use.SEARCHED):
            yield library_folder(word) or word.removeprefix("@"), use


class TextReader:
    """Follows references from file to file, until no new one turns up."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._read: dict[str, Need] = {}
        self._names_in = cache(_names_in)
        self._searched: set[tuple[str, Need, int]] = set()
        self.work_dirs: list[str] = []
        """The folders in which scripts may run."""

    def follow(self, also: Iterable[Reference] = ()) -> None:
        """`also` holds files that the build may use though nothing was seen to refer to them."""
        pending = [*self._references.found.values(), *also]
        while pending:
            before = dict(self._references.found)
            # A script may add a folder that the sources need searched.
            for reference in sorted(pending, key=lambda item: not item.path.endswith(_SCRIPT_SUFFIXES)):
                self._read_file(reference)
            pending = [item for key, item in self._references.found.items() if before.get(key) != item]

    def _read_file(self, file: Reference) -> None:
        if self._read.get(file.path, -1) >= file.need or not self._references.may_read(file.source):
            return
        if file.need < self._references.least_need and file.path.endswith(NATIVE_SUFFIXES):
            return
        self._read[file.path] = file.need
        if file.path.endswith(NATIVE_SUFFIXES):
            self._read_source(file)
        elif file.path.endswith(_SCRIPT_SUFFIXES):
            self._read_script(file)
        elif os.path.isdir(file.source):
            self._read_build_files(file)

    def _read_build_files(self, folder: Reference) -> None:
        """Those of a folder that a command, or another such file, builds."""
        if folder.origin.endswith(("CMakeLists.txt", ".cmake")) or folder.use is not Use.MENTIONED:
            return
        if not self._references.holds_project(folder.path):
            for name in BUILD_FILES:
                self._references.add(folder.path, name, folder.origin, Need.UNLIKELY)

    def _read_source(self, file: Reference) -> None:
        text = read_source(file.source)
        for found in _INCLUDE.finditer(text):
            need = min(file.need, Need.POSSIBLE)
            if file.need is Need.CERTAIN and _is_always_read(text[: found.start()]):
                need = Need.CERTAIN
            self._include(file, found[2], need, is_quoted=found[1] != "<")
        if file.path.endswith((*CYTHON.sources, *CYTHON.headers)):
            modules = [Path(file.path).stem]
            for package, name in _CIMPORT.findall(text):
                modules += [package, f"{package}.{name}"]
            for module in modules:
                path = module.strip(".").replace(".", "/")
                for name in (f"{path}.pxd", f"{path}/__init__.pxd", f"{path}/__init__.py"):
                    self._include(file, name.lstrip("/"), min(file.need, Need.POSSIBLE), is_quoted=True)

    def _include(self, file: Reference, name: str, need: Need, is_quoted: bool) -> None:
        references = self._references
        origin = references.label(file.path)
        if is_quoted:
            folder = os.path.dirname(file.path)
            path = os.path.normpath(os.path.join(folder, name))
            source = os.path.join(os.path.dirname(file.source), name)
            if os.path.isfile(source):
                if os.path.realpath(source) == os.path.realpath(path):
                    references.add(folder, name, origin, need)
                else:
                    via = references.highest(folder, name)
                    real = os.path.realpath(source)
                    references.keep(Reference(path, real, via, name, origin, need, Use.MENTIONED))
                return
            if references.is_in_empty_submodule(path):
                is_elsewhere = any(
                    os.path.isfile(os.path.join(item, name)) for item in references.search_dirs
                )
                references.add(folder, name, origin, Need.UNLIKELY if is_elsewhere else need)

        key = (name, need, len(references.search_dirs))
        if key in self._searched:
            return
        self._searched.add(key)
        first = name.partition("/")[0]
        # Which target has which folders is not known, so every match counts.
        for folder in list(references.search_dirs):
            if first in self._names_in(folder) and not os.path.isdir(os.path.join(folder, name)):
                references.add(folder, name, origin, min(need, Need.POSSIBLE))

    def _read_script(self, file: Reference) -> None:
        references = self._references
        origin = references.label(file.path)
        folder = os.path.dirname(file.path)
        text = re.sub(r"(?m)^\s*#.*", "", read_source(file.source))
        bases = [folder, *self.work_dirs]
        if file.path.endswith(".py"):
            words = _QUOTED_WORD.findall(text)
            for module in _IMPORT.findall(text):
                path = module.replace(".", "/")
                words += [f"{path}.py", f"{path}/__init__.py"]
            bases += filter(references.may_read, map(str, Path(folder).parents[: _steps_up(text)]))
        else:
            words = [word.lstrip("/") for word in _SCRIPT_WORD.findall(text)]
            # As in $(CORE)/a.c, where the variable's value is a word of its own.
            folders = [os.path.join(folder, word) for word in words if re.fullmatch(r"(\.\./?)+", word)]
            bases += map(os.path.normpath, folders)
        for base in dict.fromkeys(bases):
            for word in dict.fromkeys(words):
                for path, use in paths_in_argument(word, Use.MENTIONED):
                    self._script_path(base, path, origin, use)

    def _script_path(self, base: str, path: str, origin: str, use: Use) -> None:
        references = self._references
        if "*" not in path:
            references.add(base, path, origin, Need.UNLIKELY, use)
        elif re.search(r"\w", path) and references.may_read(
            str(patterns.split_at_wildcard(Path(base), path)[0])
        ):
            for match in patterns.expand(Path(base), path):
                references.add(base, str(match), origin, Need.UNLIKELY, use)


def _steps_up(code: str) -> int:
    """How far above its folder a Python script may look, as by Path(__file__).parent.parent / "data"."""
    steps = len(re.findall(r"""\.parent\b|dirname\(|pardir|["']\.\.["']""", code))
    steps += sum(int(index) + 1 for index in re.findall(r"\.parents\[(\d)\]", code))
    if "__file__" in code:
        steps -= 1
    return max(steps, 0)


def _names_in(folder: str) -> frozenset[str]:
    if not os.path.isdir(folder) or not os.access(folder, os.R_OK):
        return frozenset()
    return frozenset([".", "..", *os.listdir(folder)])


def _is_always_read(before: str) -> bool:
    """Whether a line that follows this text is outside every #if and comment."""
    opened = len(re.findall(r"#\s*if", before))
    return opened == len(re.findall(r"#\s*endif", before)) and before.rfind("/*") <= before.rfind("*/")
