"""`[[tool.wheelset.extensions]]` from `ext_modules`."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.commands.init.draft import Data, Draft, lookup, some, without_empty
from wheelset.commands.init.setuppy.files import in_project
from wheelset.commands.init.starters import CUDA_ARCHS
from wheelset.commands.init.tree import source_files
from wheelset.commands.init.versions import text_of

_LANGUAGES = {
    ".c": "c", ".s": "c", ".S": "c", ".m": "c", ".cc": "cxx", ".cpp": "cxx", ".cxx": "cxx", ".c++": "cxx", ".C": "cxx",
    ".mm": "cxx", ".cu": "cuda", ".hip": "hip", ".pyx": "cython",
}  # fmt: skip
_INSTALLED = re.compile(r"-packages/(numpy|pybind11|torch)/")
_OPENMP = ("-fopenmp", "/openmp", "-lgomp", "-lomp")


def add_extensions(root: Path, observed: Data, env: Mapping[str, str], draft: Draft) -> None:
    real = [extension for extension in observed["extensions"] if extension["sources"]]
    tables = [_Extension(root, observed, extension, draft).table(env) for extension in real]
    _cmake(root, [item["name"] for item in observed["extensions"] if not item["sources"]], observed, draft)
    _place(tables, observed, draft)
    _stable_abi(observed, tables, draft)
    if any("torch" in table.get("uses", ()) for table in tables):
        _pin_torch(root, draft)
    used = {source for table in tables for source in table["sources"]}
    if tables and (
        idle := [path for path in source_files(root) if path.endswith(".cu") and path not in used]
    ):
        draft.by_hand.append(
            f"No extension compiles {some(idle)}. If setup.py does so where CUDA is present, "
            "add that extension in a variant or a [[tool.wheelset.when]] block."
        )


def _place(tables: list[Data], observed: Data, draft: Draft) -> None:
    """A CPU build of torch lacks headers that kernels need. Beside it, the rest must still build."""
    kernels = [table for table in tables if any(source.endswith(".cu") for source in table["sources"])]
    blocked = [
        table for table in kernels if "torch" in table.get("uses", ()) and not observed["torch_has_gpu"]
    ]
    optional = blocked if len(blocked) < len(tables) else []
    draft.extend("extensions", [table for table in tables if table not in optional])
    if optional:
        draft.set("options.USE_CUDA", {"default": False, "help": "Build the CUDA kernels"})
        draft.extend("when", [{"if": {"USE_CUDA": True}, "extensions": optional}])
    for table in kernels:
        state = (
            "is built only with USE_CUDA=1, because the installed torch has no CUDA support. "
            "Change that option's default if every build should have it."
            if table in optional
            else "needs a CUDA toolkit in every build; a variant or a [[tool.wheelset.when]] block makes it optional."
        )
        archs = " Check cuda-archs against the GPUs that you support." * ("cuda-archs" in table)
        draft.by_hand.append(f"{table['name']} {state}{archs}")


def _pin_torch(root: Path, draft: Draft) -> None:
    """wheelset adds the pin to the torch that it builds against. One that setup.py computed would go stale."""
    if "dependencies" not in draft.dynamic:
        draft.dynamic.append("dependencies")
    for line in list(draft.project.get("dependencies", ())):
        pinned = re.fullmatch(r"torch\s*==\s*([\w.+]+)", line)
        if pinned and pinned[1] not in text_of(root / "setup.py") + text_of(root / "setup.cfg"):
            draft.project["dependencies"].remove(line)


def _cmake(root: Path, placeholders: list[str], observed: Data, draft: Draft) -> None:
    has_lists = (root / "CMakeLists.txt").is_file()
    if placeholders and has_lists:
        draft.by_hand.append(
            f"CMake now builds {some(placeholders)}. Give CMakeLists.txt install() rules, "
            "and move the -D arguments in setup.py to [tool.wheelset.cmake] defines."
        )
    elif placeholders:
        draft.by_hand.append(
            f"A custom command built {some(placeholders)}. Run it from [[tool.wheelset.commands]]."
        )
    elif has_lists and not observed["uses_skbuild"]:
        draft.set("cmake", False)


def _stable_abi(observed: Data, tables: list[Data], draft: Draft) -> None:
    tag = lookup(observed["options"], "bdist_wheel.py_limited_api")
    if tables and isinstance(tag, str) and re.fullmatch(r"cp3\d+", tag):
        draft.set("python-tag", f"{tag}-abi3")
    elif any(extension["py_limited_api"] for extension in observed["extensions"]):
        draft.by_hand.append(
            'An extension uses the stable ABI. Name the oldest Python, as in python-tag = "cp310-abi3".'
        )


class _Extension:
    def __init__(self, root: Path, observed: Data, extension: Data, draft: Draft) -> None:
        self.root, self.observed, self.extension, self.draft = root, observed, extension, draft
        self.name = ".".join(filter(None, [observed["ext_package"], extension["name"].replace("/", ".")]))
        self.uses: list[str] = list(extension["wheelset_uses"] or ())
        self.sources = [in_project(observed, source) for source in extension["sources"]]
        self.languages = {_LANGUAGES.get(posixpath.splitext(source)[1]) for source in self.sources}

    def table(self, env: Mapping[str, str]) -> Data:
        extension = self.extension
        include_dirs, library_dirs = self._folders("include_dirs"), self._folders("library_dirs")
        flags, link_flags = self._compile_flags(), self._flags(extension["extra_link_args"] or [])
        link_flags += [
            f"-Wl,-rpath,{folder}" for folder in extension["runtime_library_dirs"] or () if folder[:1] in "$@"
        ]
        objects = [in_project(self.observed, path) for path in extension["extra_objects"] or ()]
        self._check_inputs(objects)
        if extension["optional"]:
            self._by_hand(
                "was optional, and a failure to compile it now stops the build. An option can turn it off."
            )
        return without_empty(
            {
                "name": self.name,
                "sources": self.sources,
                "uses": list(dict.fromkeys(self.uses)),
                "include-dirs": include_dirs,
                "defines": {
                    name: True if value is None else str(value)
                    for name, value in extension["define_macros"] or ()
                },
                "flags": flags,
                # A name without a slash would be searched for as -lNAME.
                "libraries": [path if "/" in path else f"./{path}" for path in objects] + self._libraries(),
                "library-dirs": library_dirs,
                "link-flags": link_flags,
                "cuda-archs": self._cuda_archs(flags, env),
            }
        )

    def _by_hand(self, words: str) -> None:
        self.draft.by_hand.append(f"{self.name} {words}")

    def _check_inputs(self, objects: list[str]) -> None:
        if absent := [path for path in self.sources + objects if not (self.root / path).exists()]:
            self._by_hand(
                f"needs {some(absent)}, which the project lacks. Generate it in [[tool.wheelset.commands]]."
            )
        if odd := [source for source in self.sources if posixpath.splitext(source)[1] not in _LANGUAGES]:
            self._by_hand(
                f"has sources that wheelset does not compile: {some(odd)}. Use a command or CMake for them."
            )

    def _folders(self, key: str) -> list[str]:
        """Those of installed distributions become `uses`, which finds them on any machine."""
        folders = []
        for folder in (in_project(self.observed, folder) for folder in self.extension[key] or ()):
            if os.path.isabs(folder) and (installed := _INSTALLED.search(folder + "/")):
                self.uses.append(installed[1])
            elif folder not in (Path(site).as_posix() for site in self.observed["sites"]):
                folders.append(folder)
        if outside := list(filter(os.path.isabs, folders)):
            self._by_hand(
                f"uses {some(outside)}, as found on this machine. Check that other machines have it there."
            )
        return list(dict.fromkeys(folders))

    def _libraries(self) -> list[str]:
        names: list[str] = self.extension["libraries"] or []
        # setuptools chose the C++ driver for linking by `language`, and wheelset chooses it by the sources.
        needs_runtime = self.extension["language"] == "c++" and self.languages == {"c"}
        return names + ["stdc++"] * (needs_runtime and not self.uses)

    def _compile_flags(self) -> Data:
        given = self.extension["extra_compile_args"] or []
        host, device = (
            (given.get("cxx", []), given.get("nvcc", [])) if isinstance(given, dict) else (given, given)
        )
        undefined = [f"-U{name}" for name in self.extension["undef_macros"] or ()]
        languages, cython = set(self.languages), list(self.extension["wheelset_cython"] or ())
        if "cython" in languages:
            is_cxx = self.extension["language"] == "c++"
            languages.add("cxx" if is_cxx else "c")
            cython += ["--cplus"] * is_cxx
        own = self._flags(host) + undefined
        flags = {
            # setuptools gives one list to every source, and Clang refuses a C++ standard for C.
            "c": [flag for flag in own if not re.match(r"[-/]std[=:]\w+\+\+", flag)],
            "cxx": [flag for flag in own if not re.match(r"-std=(c|gnu)\d", flag)],
            "cuda": self._flags(device) + undefined,
            "cython": cython,
        }
        return without_empty({language: flags[language] for language in flags if language in languages})

    def _flags(self, flags: list[str]) -> list[str]:
        """OpenMP is spelled differently by each compiler, so it becomes an entry of `uses`."""
        kept: list[str] = []
        for flag in flags:
            if flag not in _OPENMP:
                kept.append(flag.replace(self.observed["root"], "."))
                continue
            self.uses.append("openmp")
            if kept and kept[-1] in ("-Xpreprocessor", "-Xclang", "-Xcompiler"):
                kept.pop()
        return kept

    def _cuda_archs(self, flags: Data, env: Mapping[str, str]) -> list[str]:
        stated = any(
            re.match(r"-gencode|-arch|--g(enerate-code|pu-arch)", flag) for flag in flags.get("cuda", ())
        )
        if stated or "cuda" not in self.languages:
            return []
        return re.findall(r"[^;,\s]+", env.get("TORCH_CUDA_ARCH_LIST", "")) or CUDA_ARCHS
