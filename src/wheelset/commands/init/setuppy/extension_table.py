"""The `[[tool.wheelset.extensions]]` table that repeats the compiler calls of one binary."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from wheelset.commands.init.draft import Draft, TomlTable, short_list, unique, without_empty
from wheelset.commands.init.setuppy import pkg_config
from wheelset.commands.init.setuppy.command_lines import CommandLine, Flag, program_name
from wheelset.commands.init.setuppy.globs import as_globs
from wheelset.commands.init.setuppy.links import Link, Unit
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.setuppy.places import SETUP_PY_TEMP, Places
from wheelset.commands.init.starters import CUDA_ARCHS
from wheelset.host.languages import CUDA, CXX, CYTHON, HIP, SWIG, C, Language, language_of

T = TypeVar("T")

_USED_DISTRIBUTION = re.compile(r"\{site\.(numpy|pybind11|torch)\}/\w+/(_?core/)?(include|lib$)")
_OPENMP_FLAGS = ("-fopenmp", "/openmp", "-openmp")
_OPENMP_LIBRARIES = ("gomp", "omp")
_C_STANDARD = re.compile(r"-std=(c|gnu)\d")
_CXX_STANDARD = re.compile(r"[-/]std[=:]\w+\+\+")
_CUDA_ARCH_FLAGS = ("-gencode", "-arch", "--generate-code", "--gpu-arch")
# wheelset chooses these itself.
_DROPPED_FLAG = re.compile(r"-fPIC$|-Wl,--enable-new-dtags$|/EXPORT:PyInit|/IMPLIB:|-arch (arm64|x86_64)$")
_RUN_PATH = re.compile(r"(-Wl,)?(--enable-new-dtags,)?(-R|--?rpath[,= ]),?(?![$@]).")
_USUAL_COMPILER = re.compile(r"(.*-)?(cc|gcc|g\+\+|c\+\+|cl|link|nvcc|hipcc)")
_CXX_LIBRARIES = {"linux": "stdc++", "macos": "c++"}


class Surroundings(NamedTuple):
    """What the translation of every binary of one run shares."""

    project: Path
    observed: Observed
    places: Places
    generated: set[str]
    """The generated files that the wheel or a compiler takes."""
    platform: str
    cuda_archs: str
    """The user's TORCH_CUDA_ARCH_LIST."""


class ExtensionTranslator:
    def __init__(self, around: Surroundings, link: Link, draft: Draft) -> None:
        self._around = around
        self._places = around.places
        self._link = link
        self._draft = draft
        folder, file = posixpath.split(link.member["path"])
        stem, dot, rest = file.partition(".")
        self.name = posixpath.join(folder, stem).replace("/", ".")
        self._suffix = dot + rest
        # Translating the folders and the flags adds to these.
        self._uses = list(link.extension["uses"]) if link.extension else []
        self._packages = pkg_config.asked_packages(around.observed, link.libraries)

    def translate(self) -> TomlTable:
        units = self._link.units
        self._check_languages()
        include_dirs = _in_all([unit.line.include_dirs for unit in units])
        defines = dict(_in_all([list(unit.line.defines.items()) for unit in units]))
        shared_flags = self._shared_flags()
        table = {
            "name": self.name,
            "sources": self._sources(units),
            "suffix": self.suffix,
            "optional": self._link.extension and self._link.extension["optional"],
            "uses": [],
            "pkg-config": [],
            "include-dirs": self._folders(include_dirs),
            "library-dirs": self._folders(self._link.line.library_dirs),
            "defines": self._defines(defines),
            "flags": self._flags_table(shared_flags),
            "file-flags": self._file_flags(include_dirs, defines, shared_flags),
            "libraries": self._libraries(),
            "link-flags": self._link_flags(),
            "compiler": self._compilers(),
            "cuda-archs": self._cuda_archs(),
        }
        table["uses"] = unique(self._uses)
        table["pkg-config"] = list(self._packages)
        return without_empty(table)

    @property
    def suffix(self) -> str | None:
        """None if it is Python's."""
        if self._suffix == self._around.observed["ext_suffix"] or self._suffix.startswith(".abi3"):
            return None
        if self._suffix == ".so" and self._link.extension and self._around.platform == "windows":
            return ".pyd"
        return self._suffix

    def _sources(self, units: list[Unit]) -> list[str]:
        paths = [self._places.path(unit.source) for unit in units]
        builders = [self._builder] if self._builder else []
        others = [path for path in paths if path != self._builder.rpartition(":")[0]]
        return builders + as_globs(self._around.project, others, self._places.script)

    @property
    def _builder(self) -> str:
        """Its cffi builder, which may not know the package."""
        for module, builder in self._around.observed["cffi_builders"].items():
            if f".{self.name}".endswith(f".{module}"):
                return builder
        return ""

    def _check_languages(self) -> None:
        sources = [self._places.path(unit.source) for unit in self._link.units]
        unsupported = [source for source in sources if not _is_compilable(source)]
        if unsupported:
            self._draft.blockers.append(
                f"{self.name} has sources that wheelset does not compile: {short_list(unsupported)}. "
                "Compile them in [[tool.wheelset.commands]], and name the objects in sources."
            )

    def _compiled_as(self, unit: Unit) -> Language:
        language = language_of(unit.source)
        if language in (C, CXX, CUDA, HIP):
            return language
        is_cxx = "--cplus" in self._cython_flags() or "-c++" in self._swig_flags()
        return CXX if is_cxx else C

    def _cython_flags(self) -> list[str]:
        recorded = self._around.observed["cython_flags"]
        sources = [self._places.relative(unit.source) for unit in self._link.units]
        return unique(flag for source in sources for flag in recorded.get(source, ()))

    def _swig_flags(self) -> list[str]:
        if not self._link.extension or all(language_of(unit.source) is not SWIG for unit in self._link.units):
            return []
        return [self._places.flag(word) for word in self._link.extension["swig_flags"]]

    def _shared_flags(self) -> dict[Language, list[Flag]]:
        """For each language, the flags that all of its sources got."""
        by_language: dict[Language, list[list[Flag]]] = {}
        for unit in self._link.units:
            by_language.setdefault(self._compiled_as(unit), []).append(unit.line.flags)
        return {language: _in_all(lists) for language, lists in by_language.items()}

    def _flags_table(self, shared: dict[Language, list[Flag]]) -> dict[str, list[str]]:
        table = {language.name: self._words(flags, language) for language, flags in shared.items()}
        table[CYTHON.name] = self._cython_flags()
        table[SWIG.name] = self._swig_flags()
        return without_empty(table)

    def _file_flags(
        self, include_dirs: list[str], defines: dict[str, str | None], shared: dict[Language, list[Flag]]
    ) -> dict[str, list[str]]:
        groups: dict[tuple[str, ...], list[str]] = {}
        for unit in self._link.units:
            language = self._compiled_as(unit)
            own_dirs = [folder for folder in unit.line.include_dirs if folder not in include_dirs]
            words = [f"-I{folder}" for folder in self._folders(own_dirs)]
            for name, value in unit.line.defines.items():
                if name not in defines:
                    words.append(f"-D{name}" if value is None else f"-D{name}={self._places.flag(value)}")
            words += self._words([flag for flag in unit.line.flags if flag not in shared[language]], language)
            if words:
                groups.setdefault(tuple(words), []).append(self._places.path(unit.source))

        table = {}
        for group_words, paths in groups.items():
            for glob in as_globs(self._around.project, paths, script=""):
                table[glob] = list(group_words)
        return table

    def _folders(self, given: Iterable[str]) -> list[str]:
        """The folders to keep. Those that `uses` or pkg-config finds are left to them."""
        folders = []
        for folder in given:
            spelled = self._places.path(folder)
            if used := _USED_DISTRIBUTION.match(spelled):
                self._uses.append(used[1])
            elif self._is_needed(folder, spelled):
                folders.append(spelled)
        return unique(folders)

    def _is_needed(self, folder: str, spelled: str) -> bool:
        if self._places.is_found_anyway(folder):
            return False
        if any(folder in flags.include_dirs + flags.library_dirs for flags in self._packages.values()):
            return False
        if spelled.startswith(SETUP_PY_TEMP):
            return any(
                path.startswith(self._places.relative(folder) + "/") for path in self._around.generated
            )
        if not self._places.of_this_machine(spelled):
            return True
        if not os.path.isdir(folder):
            return False
        if found := pkg_config.package_giving(folder, self._link.libraries):
            self._packages[found[0]] = found[1]
        else:
            self._note_machine_path(folder)
        return False

    def _note_machine_path(self, path: str) -> None:
        shown = "/".join(Path(path).parts[-2:])
        self._draft.blockers.append(
            f"setup.py found a path on this machine (.../{shown}), and gave it to the compiler. "
            "Use the extension's pkg-config, an option, or CPPFLAGS and LDFLAGS."
        )

    def _defines(self, given: dict[str, str | None]) -> dict[str, bool | str]:
        defines: dict[str, bool | str] = {}
        for name, value in given.items():
            if any(name in flags.defines for flags in self._packages.values()):
                continue
            if value is None:
                defines[name] = True
            elif self._is_portable(self._places.flag(value)):
                defines[name] = self._places.flag(value)
        return defines

    def _is_portable(self, word: str) -> bool:
        paths = [path for path in self._places.of_this_machine(word) if os.path.exists(path)]
        for path in paths:
            self._note_machine_path(path)
        return not paths

    def _words(self, flags: list[Flag], language: Language | None = None) -> list[str]:
        """OpenMP, which each compiler spells its own way, becomes `uses`."""
        words = []
        for flag in flags:
            text = " ".join(flag)
            spelled = [self._places.flag(word) for word in flag]
            if flag[-1] in _OPENMP_FLAGS:
                self._uses.append("openmp")
            elif _DROPPED_FLAG.match(text) or _RUN_PATH.match(text) or _is_other_standard(text, language):
                continue
            elif all(flag not in known.flags for known in self._packages.values()) and all(
                map(self._is_portable, spelled)
            ):
                words += spelled
        return words

    def _link_flags(self) -> list[str]:
        line = self._link.line
        # One call that both compiles and links has its flags among the compiler's already.
        flags = [
            flag
            for flag in line.flags
            if not line.sources or flag[0].startswith(("-Wl,", "-framework", "-static"))
        ]
        return self._words(flags)

    def _libraries(self) -> list[str]:
        libraries = []
        for path in map(self._places.path, self._link.inputs):
            if self._is_portable(path):
                # A name without a slash would be searched for as -lNAME.
                libraries.append(path if "/" in path else f"./{path}")
        supplied = {name for flags in self._packages.values() for name in flags.libraries}
        for name in self._link.libraries:
            if name in _OPENMP_LIBRARIES and "openmp" in self._uses:
                continue
            if name not in supplied and not re.fullmatch(r"python3[\d.]*\w?", name):
                libraries.append(name)
        if self._builder:
            asked_for = self._around.observed["cffi_libraries"]
            libraries += [f"!{name}" for name in self._link.archives if name in asked_for]

        # setuptools chose the C++ driver for linking by `language`, and wheelset chooses it by the sources.
        is_all_c = all(self._compiled_as(unit) is C for unit in self._link.units)
        cxx_library = _CXX_LIBRARIES.get(self._around.platform)
        if (
            cxx_library
            and is_all_c
            and "++" in program_name(self._link.line.program)
            and "torch" not in self._uses
        ):
            libraries.append(cxx_library)
        return unique(libraries)

    def _compilers(self) -> dict[str, str]:
        """Those that the script chose in place of Python's."""
        chosen = {}
        for unit in self._link.units:
            language = self._compiled_as(unit)
            if _name_of(unit.line).startswith("mpi"):
                self._uses.append("mpi")
            elif language in (C, CXX) and not self._is_usual_compiler(unit.line):
                chosen[language.name] = _name_of(unit.line)
        return chosen

    def _is_usual_compiler(self, line: CommandLine) -> bool:
        return line.program in self._around.observed["default_flags"] or bool(
            _USUAL_COMPILER.fullmatch(_name_of(line))
        )

    def _cuda_archs(self) -> list[str]:
        kernels = [unit for unit in self._link.units if language_of(unit.source) is CUDA]
        if not kernels or any(flag[0].startswith(_CUDA_ARCH_FLAGS) for flag in kernels[0].line.flags):
            return []
        return re.findall(r"[^;,\s]+", self._around.cuda_archs) or list(CUDA_ARCHS)


def _name_of(line: CommandLine) -> str:
    return program_name(line.program)


def _in_all(lists: list[list[T]]) -> list[T]:
    return [item for item in lists[0] if all(item in other for other in lists[1:])]


def _is_other_standard(flag: str, language: Language | None) -> bool:
    """setuptools gives one list to every source, and Clang refuses a C++ standard for C."""
    if language is C:
        return bool(_CXX_STANDARD.match(flag))
    return language is CXX and bool(_C_STANDARD.match(flag))


def _is_compilable(source: str) -> bool:
    language = language_of(source)
    return source.endswith(".py") or (language is not None and language.in_extensions)
