"""The steps that build one extension: translating Cython, compiling, and linking."""

from __future__ import annotations

import hashlib
from pathlib import Path

from wheelset.host.languages import CUDA, CXX, CYTHON, C, Language
from wheelset.produce.build import Build
from wheelset.produce.extensions.devices import is_relocatable
from wheelset.produce.extensions.dialects import Gnu, compiler_variable, dialect_for
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.recipe import Recipe, Source
from wheelset.produce.extensions.uses import require_distribution
from wheelset.produce.ninja.spelling import relative

_MPI_FAMILIES = ("OMPI", "MPICH", "I_MPI")


def add_extension(build: Build, graph: Graph, recipe: Recipe, output: Path) -> None:
    """Add to the graph all the steps that make `output`."""
    steps = _Steps(build, graph, recipe, dialect_for(build, recipe))
    for source in recipe.sources:
        steps.compile(source)
    if is_relocatable(recipe):
        steps.link_device_code()
    steps.link(output)


class _Steps:
    def __init__(self, build: Build, graph: Graph, recipe: Recipe, dialect: Gnu) -> None:
        self._build = build
        self._graph = graph
        self._recipe = recipe
        self._dialect = dialect
        self._objects: dict[Path, Language] = {}

    def compile(self, source: Source) -> None:
        dialect = self._dialect
        output = self._intermediate(source.path, dialect.object_suffix)
        variables = {
            "title": f"compiling {dialect.path(source.path)}",
            "dependencies": f"{dialect.path(output)}.d",
        }
        if source.language == CYTHON:
            source = self._translate_cython(source.path)
        language = source.language
        if language.toolkit:
            variables["pool"] = "gpu"

        command = dialect.compile(source, output)
        self._graph.note_compilation(source.path, output, command)
        launcher = self._build.toolchain.launcher_for(language, self._build.plan.root)
        launched = self._mpi_prefix(language) + launcher + command
        self._graph.add(dialect.compile_rule(language), output, [source.path], launched, variables)
        self._objects[output] = language

    def link_device_code(self) -> None:
        kernels = [path for path, language in self._objects.items() if language == CUDA]
        output = self._intermediate(Path("dlink"), self._dialect.object_suffix)
        command = self._dialect.device_link(kernels, output)
        title = f"linking the device code of {self._recipe.extension.name}"
        self._graph.add("run", output, kernels, command, {"title": title})
        self._objects[output] = CUDA

    def link(self, output: Path) -> None:
        dialect = self._dialect
        language = C if set(self._objects.values()) == {C} else CXX
        objects_file = dialect.path(self._intermediate(Path("objects"), ".rsp"))
        command = self._mpi_prefix(language) + dialect.link(language, objects_file, output)
        variables = {"title": f"linking {self._recipe.extension.name}", "objects": objects_file}
        self._graph.add("link", output, list(self._objects), command, variables, dialect.library_files())

    def _translate_cython(self, source: Path) -> Source:
        """Add the step that translates a .pyx file, and return the C or C++ file that it makes."""
        recipe = self._recipe
        path = self._dialect.path
        cython = require_distribution(self._build, "cython")
        recipe.include_dirs.append(source.parent)

        command = [self._build.target.python.executable, "-m", "cython", "-M"]
        if self._is_cython_for_cxx(source):
            output = Source(self._intermediate(source, ".cpp"), CXX)
            command.append("--cplus")
        else:
            output = Source(self._intermediate(source, ".c"), C)
        command += recipe.own_flags(CYTHON)
        for folder in dict.fromkeys(recipe.include_dirs):
            command += ["-I", path(folder)]
        if self._is_cython_module(source):
            command += ["--module-name", recipe.extension.name]
        command += [path(source), "-o", path(output.path)]

        # This file holds Cython's version, so an upgrade translates again.
        version_file = cython.site / "Cython/Shadow.py"
        implicit = [version_file] if version_file.exists() else []
        variables = {"title": f"translating {path(source)}", "dependencies": f"{path(output.path)}.dep"}
        self._graph.add("gcc", output.path, [source], command, variables, implicit)
        return output

    def _is_cython_for_cxx(self, source: Path) -> bool:
        head = source.read_bytes()[:2000].replace(b" ", b"")
        return "--cplus" in self._recipe.own_flags(CYTHON) or b"distutils:language=c++" in head

    def _is_cython_module(self, source: Path) -> bool:
        """Whether this .pyx file defines the extension's module: it is the only one, or has the module's name."""
        count = sum(other.language == CYTHON for other in self._recipe.sources)
        return count == 1 or source.stem == self._recipe.module

    def _intermediate(self, source: Path, suffix: str) -> Path:
        """A path that stays short however deep the source lies, because of Windows' limit on paths."""
        key = f"{self._recipe.extension.name} {relative(source, self._build.plan.root)}"
        digest = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
        stem = "".join(letter for letter in source.stem if letter.isascii() and letter.isalnum())
        return self._build.build_dir.extensions / "obj" / f"{stem[:24]}-{digest[:8]}{suffix}"

    def _mpi_prefix(self, language: Language) -> list[str]:
        """Words that tell MPI's wrapper which compiler to run. On the command line, Ninja sees them change."""
        uses_wrapper = "mpi" in self._recipe.extension.uses and language in (C, CXX)
        if not uses_wrapper or self._build.target.host.os == "windows":
            return []
        variable = compiler_variable(language)
        compiler = self._recipe.own_compiler(language) or self._build.toolchain.stated(variable)
        if not compiler or Path(compiler[0]).name.startswith("mpi"):
            return []
        assignments = [f"{family}_{variable}={' '.join(compiler)}" for family in _MPI_FAMILIES]
        return ["env", *assignments]
