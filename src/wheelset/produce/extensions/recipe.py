"""What it takes to build one extension, apart from how any compiler spells it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wheelset.config.model import Extension, Scalar
from wheelset.host import process
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.languages import HEADER_SUFFIXES, LANGUAGES, Language
from wheelset.produce.build import Build
from wheelset.produce.ninja.spelling import relative
from wheelset.resolve.extension_languages import source_language
from wheelset.target.toolkits import split_launcher

_LINKED_AS_IS = (".o", ".obj", ".a", ".lib", ".res")


class Source(NamedTuple):
    path: Path
    language: Language
    translated_from: Path | None = None

    @property
    def original(self) -> Path:
        """The file as the project knows it."""
        return self.translated_from or self.path


def _no_flags() -> dict[Language, list[str]]:
    return {language: [] for language in LANGUAGES}


@dataclass
class Recipe:
    extension: Extension
    sources: list[Source]
    include_dirs: list[Path]
    defines: dict[str, Scalar]
    libraries: list[str]
    """Names to search for, and absolute paths."""
    library_dirs: list[Path]
    link_flags: list[str]
    file_flags: dict[Path, list[str]] = field(default_factory=dict)
    declared_flags: list[str] = field(default_factory=list)
    """For C and C++, from Cython's directives and cffi's builders."""
    links_as_cxx: bool = False
    """Whether it needs the C++ library even if its sources are all C."""
    python_modules: list[Path] = field(default_factory=list)
    """Those that SWIG and cffi wrote, which belong beside the extension."""
    system_include_dirs: list[Path] = field(default_factory=list)
    flags: dict[Language, list[str]] = field(default_factory=_no_flags)
    """The flags that wheelset adds. The extension's own come after them, and so win."""
    arch_flags: list[str] = field(default_factory=list)
    file_arch_flags: dict[Path, list[str]] = field(default_factory=dict)
    """nvcc's architectures, and those that replace them for single sources."""
    compilers: dict[Language, list[str]] = field(default_factory=dict)
    """The compilers that a toolkit or MPI brings."""
    standard: str | None = None
    """The C++ standard to use unless a flag names one."""
    openmp: bool = False

    @property
    def module(self) -> str:
        """The last part of the extension's dotted name."""
        return self.extension.name.rpartition(".")[2]

    def has(self, language: Language) -> bool:
        return any(source.language == language for source in self.sources)

    def own_flags(self, language: Language) -> list[str]:
        """The flags in the extension's `flags` table."""
        return list(getattr(self.extension.flags, language.name))

    def own_compiler(self, language: Language) -> list[str] | None:
        """The compiler that the extension's `compiler` table names, without its launcher."""
        chosen = self.extension.compiler.given().get(language.name)
        if not chosen:
            return None
        _, command = split_launcher(process.split(chosen, f"compiler.{language.name}"))
        return command


def read_recipe(build: Build, extension: Extension) -> Recipe:
    """The recipe as the extension's table gives it, with placeholders and globs expanded."""
    sources, objects = _find_sources(build, extension)
    include_dirs = [build.path(folder) for folder in extension.include_dirs]
    library_dirs = [build.path(folder) for folder in extension.library_dirs]
    for prefix in build.prefixes:
        include_dirs.append(prefix / "include")
        library_dirs.append(prefix / "lib")
    return Recipe(
        extension,
        sources,
        include_dirs=include_dirs,
        defines=_expand_defines(build, extension),
        libraries=objects
        + [_expand_library(build, name) for name in extension.libraries if not name.startswith("!")],
        library_dirs=library_dirs,
        link_flags=[build.expand(flag) for flag in extension.link_flags],
        file_flags=_file_flags(build, extension),
    )


def short_name(build: Build, recipe: Recipe, source: Path) -> str:
    """For what is made from a source. It stays short however deep that lies, because of Windows' limit on paths."""
    key = f"{recipe.extension.name} {relative(source, build.plan.root)}"
    digest = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
    stem = "".join(letter for letter in source.stem if letter.isascii() and letter.isalnum())
    return f"{stem[:24]}-{digest[:8]}"


def _find_sources(build: Build, extension: Extension) -> tuple[list[Source], list[str]]:
    """The files to compile, and the objects and archives to link as they are."""
    problems = Problems()
    sources = []
    objects = []
    for path in build.files(extension.source_globs, f"the sources of {extension.name}"):
        language = source_language(extension, path)
        if language and language.in_extensions:
            sources.append(Source(path, language))
        elif path.suffix in _LINKED_AS_IS:
            objects.append(str(path))
        elif path.suffix not in HEADER_SUFFIXES:
            problems.add(
                f"{extension.name}: no compiler is known for {path.name}",
                f"sources end in {', '.join(_known_suffixes())}; a cffi builder is written build.py:ffi",
            )
    problems.raise_any()
    if not sources:
        raise WheelsetError(f"the extension {extension.name} has no sources", 'add sources = ["..."]')
    return sources, objects


def _file_flags(build: Build, extension: Extension) -> dict[Path, list[str]]:
    found: dict[Path, list[str]] = {}
    for pattern, flags in extension.file_flags.items():
        for path in build.files([pattern], f"file-flags of {extension.name}"):
            found.setdefault(path, []).extend(map(build.expand, flags))
    return found


def _known_suffixes() -> list[str]:
    suffixes: list[str] = []
    for language in LANGUAGES:
        if language.in_extensions:
            suffixes += language.sources
    return suffixes


def _expand_defines(build: Build, extension: Extension) -> dict[str, Scalar]:
    assert isinstance(extension.defines, dict)
    defines = dict(extension.defines)
    for name, value in extension.defines.items():
        if isinstance(value, str):
            defines[name] = build.expand(value)
    return defines


def _expand_library(build: Build, name: str) -> str:
    expanded = build.expand(name)
    if "/" in expanded or "\\" in expanded:
        return str(build.path(name))
    return expanded
