"""What it takes to build one extension, before any compiler's spelling."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from wheelset.config.model import Extension, Scalar
from wheelset.host import patterns, process
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce.build import Build
from wheelset.target.toolkits import split_launcher

LANGUAGES = {".c": "c", ".s": "c", ".S": "c", ".m": "c", ".cc": "cxx", ".cpp": "cxx", ".cxx": "cxx", ".c++": "cxx", ".C": "cxx",
             ".mm": "cxx", ".cu": "cuda", ".hip": "hip", ".pyx": "cython"}  # fmt: skip
_LINKED_AS_IS = (".o", ".obj", ".a", ".lib")


@dataclass
class Recipe:
    extension: Extension
    sources: list[tuple[Path, str]]
    """Each with its language."""
    include_dirs: list[Path]
    defines: dict[str, Scalar]
    libraries: list[str]
    library_dirs: list[Path]
    link_flags: list[str]
    system_include_dirs: list[Path] = field(default_factory=list)
    flags: dict[str, list[str]] = field(default_factory=lambda: {"c": [], "cxx": [], "cuda": [], "hip": []})
    """Ours, by language. The extension's own come after them, and so win."""
    compilers: dict[str, list[str]] = field(default_factory=dict)
    standard: str | None = None
    openmp: bool = False

    def has(self, language: str) -> bool:
        return any(kind == language for _, kind in self.sources)

    def own_compiler(self, language: str) -> list[str] | None:
        """The one that the extension's `compiler` table names."""
        chosen = self.extension.compiler.given().get(language)
        return split_launcher(process.split(chosen, f"compiler.{language}"))[1] if chosen else None


def read_recipe(build: Build, extension: Extension) -> Recipe:
    problems, root = Problems(), build.plan.root
    globs = [build.expand(pattern) for pattern in extension.sources]
    for pattern, glob in zip(extension.sources, globs, strict=True):
        if not glob.startswith("!") and not patterns.expand_files(root, [glob]):
            problems.add(
                f'{extension.name}: the source "{pattern}" matches no file',
                "correct the pattern; it is relative to the project",
            )
    sources, objects = [], []
    for path in patterns.expand_files(root, globs):
        if path.suffix in LANGUAGES:
            sources.append((path, LANGUAGES[path.suffix]))
        elif path.suffix in _LINKED_AS_IS:
            objects.append(str(path))
        elif path.suffix not in HEADER_SUFFIXES:
            problems.add(
                f"{extension.name}: no compiler is known for {path.name}",
                f"sources end in {', '.join(LANGUAGES)}",
            )
    problems.raise_any()
    if not sources:
        raise WheelsetError(f"the extension {extension.name} has no sources", 'add sources = ["..."]')
    assert isinstance(extension.defines, dict)
    return Recipe(
        extension,
        sources,
        include_dirs=[
            *map(build.path, extension.include_dirs),
            *(prefix / "include" for prefix in build.prefixes),
        ],
        defines={
            name: build.expand(value) if isinstance(value, str) else value
            for name, value in extension.defines.items()
        },
        libraries=objects
        + [
            str(build.path(name)) if "/" in build.expand(name).replace("\\", "/") else name
            for name in extension.libraries
        ],
        library_dirs=[
            *map(build.path, extension.library_dirs),
            *(prefix / "lib" for prefix in build.prefixes),
        ],
        link_flags=[build.expand(flag) for flag in extension.link_flags],
    )
