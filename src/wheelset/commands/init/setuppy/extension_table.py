"""The `[[tool.wheelset.extensions]]` table for one of setuptools' extensions."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.commands.init.draft import Draft, TomlTable, short_list, unique, without_empty
from wheelset.commands.init.setuppy.observed import Observed, ObservedExtension, project_path
from wheelset.commands.init.starters import CUDA_ARCHS
from wheelset.host.languages import CUDA, CXX, CYTHON, SWIG, C, language_of

_INSTALLED_DISTRIBUTION = re.compile(r"-packages/(numpy|pybind11|torch)/")
_OPENMP_FLAGS = ("-fopenmp", "/openmp", "-lgomp", "-lomp")
_PASS_THROUGH_FLAGS = ("-Xpreprocessor", "-Xclang", "-Xcompiler")
_C_STANDARD = re.compile(r"-std=(c|gnu)\d")
_CXX_STANDARD = re.compile(r"[-/]std[=:]\w+\+\+")
_CUDA_ARCH_FLAGS = ("-gencode", "-arch", "--generate-code", "--gpu-arch")


class ExtensionTranslator:
    """Translates one extension, and adds to the draft's notes what is left to do by hand."""

    def __init__(self, root: Path, observed: Observed, extension: ObservedExtension, draft: Draft) -> None:
        self._root = root
        self._observed = observed
        self._extension = extension
        self._draft = draft
        self._name = extension["name"].replace("/", ".")
        if observed["ext_package"]:
            self._name = f"{observed['ext_package']}.{self._name}"
        self._sources = self._project_paths(extension["sources"])
        self._languages = {language_of(source) for source in self._sources}
        # Translating the folders and the flags adds to this.
        self._uses = list(extension["wheelset_uses"] or ())

    def translate(self, env: Mapping[str, str]) -> TomlTable:
        include_dirs = self._folders(self._extension["include_dirs"])
        library_dirs = self._folders(self._extension["library_dirs"])
        flags = self._compile_flags()
        link_flags = self._link_flags()
        objects = self._project_paths(self._extension["extra_objects"])
        self._check_inputs(objects)
        table = {
            "name": self._name,
            "sources": self._sources,
            "optional": self._extension["optional"],
            "uses": unique(self._uses),
            "include-dirs": include_dirs,
            "defines": self._defines(),
            "flags": flags,
            "libraries": self._libraries(objects),
            "library-dirs": library_dirs,
            "link-flags": link_flags,
            "cuda-archs": self._cuda_archs(flags.get(CUDA.name, []), env),
        }
        return without_empty(table)

    def _by_hand(self, note: str) -> None:
        self._draft.by_hand.append(f"{self._name} {note}")

    def _project_paths(self, paths: list[str] | None) -> list[str]:
        return [project_path(self._observed, path) for path in paths or ()]

    def _check_inputs(self, objects: list[str]) -> None:
        missing = [path for path in self._sources + objects if not (self._root / path).exists()]
        if missing:
            self._by_hand(
                f"needs {short_list(missing)}, which the project lacks. Generate it in [[tool.wheelset.commands]]."
            )
        unsupported = [source for source in self._sources if not _is_compilable(source)]
        if unsupported:
            self._by_hand(
                f"has sources that wheelset does not compile: {short_list(unsupported)}. "
                "Use a command or CMake for them."
            )

    def _folders(self, given: list[str] | None) -> list[str]:
        """The folders to keep. Those of installed distributions become `uses`, which works on any machine."""
        python_dirs = [Path(folder).as_posix() for folder in self._observed["python_dirs"]]
        folders = []
        for folder in self._project_paths(given):
            installed = _INSTALLED_DISTRIBUTION.search(folder + "/")
            if installed and os.path.isabs(folder):
                self._uses.append(installed[1])
            elif folder not in python_dirs:
                folders.append(folder)
        absolute = [folder for folder in folders if os.path.isabs(folder)]
        if absolute:
            self._by_hand(
                f"uses {short_list(absolute)}, as found on this machine. Check that other machines have it there."
            )
        return unique(folders)

    def _defines(self) -> dict[str, bool | str]:
        defines: dict[str, bool | str] = {}
        for name, value in self._extension["define_macros"] or ():
            defines[name] = True if value is None else str(value)
        return defines

    def _libraries(self, objects: list[str]) -> list[str]:
        libraries = []
        for path in objects:
            # A name without a slash would be searched for as -lNAME.
            if "/" not in path:
                path = f"./{path}"
            libraries.append(path)
        libraries += self._extension["libraries"] or []
        # setuptools chose the C++ driver for linking by `language`, and wheelset chooses it by the sources.
        if self._extension["language"] == "c++" and self._languages == {C} and not self._uses:
            libraries.append("stdc++")
        return libraries

    def _compile_flags(self) -> dict[str, list[str]]:
        """The flags for each of the extension's languages."""
        given = self._extension["extra_compile_args"] or []
        if not isinstance(given, dict):
            given = {"cxx": given, "nvcc": given}
        undefines = [f"-U{name}" for name in self._extension["undef_macros"] or ()]
        host_flags = self._portable_flags(given.get("cxx", [])) + undefines
        cuda_flags = self._portable_flags(given.get("nvcc", [])) + undefines

        languages = set(self._languages)
        cython_flags = list(self._extension["wheelset_cython"] or ())
        if CYTHON in languages and self._extension["language"] == "c++":
            languages.add(CXX)
            cython_flags.append("--cplus")
        elif CYTHON in languages:
            languages.add(C)
        swig_flags = self._portable_flags(self._extension["swig_opts"] or [])
        if SWIG in languages:
            languages.add(CXX if "-c++" in swig_flags else C)

        by_language = {
            # setuptools gives one list to every source, and Clang refuses a C++ standard for C.
            C: [flag for flag in host_flags if not _CXX_STANDARD.match(flag)],
            CXX: [flag for flag in host_flags if not _C_STANDARD.match(flag)],
            CUDA: cuda_flags,
            CYTHON: cython_flags,
            SWIG: swig_flags,
        }
        return {
            language.name: flags for language, flags in by_language.items() if flags and language in languages
        }

    def _link_flags(self) -> list[str]:
        flags = self._portable_flags(self._extension["extra_link_args"] or [])
        for folder in self._extension["runtime_library_dirs"] or ():
            # Only $ORIGIN, @loader_path and their like mean anything on another machine.
            if not folder or folder.startswith(("$", "@")):
                flags.append(f"-Wl,-rpath,{folder}")
        return flags

    def _portable_flags(self, flags: list[str]) -> list[str]:
        """The flags without paths into the copy. OpenMP, which each compiler spells its own way, becomes `uses`."""
        kept: list[str] = []
        for flag in flags:
            if flag not in _OPENMP_FLAGS:
                kept.append(flag.replace(self._observed["root"], "."))
                continue
            self._uses.append("openmp")
            if kept and kept[-1] in _PASS_THROUGH_FLAGS:
                kept.pop()
        return kept

    def _cuda_archs(self, cuda_flags: list[str], env: Mapping[str, str]) -> list[str]:
        if CUDA not in self._languages:
            return []
        if any(flag.startswith(_CUDA_ARCH_FLAGS) for flag in cuda_flags):
            return []
        return re.findall(r"[^;,\s]+", env.get("TORCH_CUDA_ARCH_LIST", "")) or CUDA_ARCHS


def _is_compilable(source: str) -> bool:
    language = language_of(source)
    return language is not None and language.in_extensions
