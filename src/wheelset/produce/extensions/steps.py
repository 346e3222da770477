"""The steps that build one extension: compiling and linking."""

from __future__ import annotations

from pathlib import Path

from wheelset.host.errors import WheelsetError
from wheelset.host.languages import CUDA, CXX, C, Language
from wheelset.produce.build import Build
from wheelset.produce.extensions.devices import is_relocatable
from wheelset.produce.extensions.dialects import Gnu, compiler_variable
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.msvc import Msvc
from wheelset.produce.extensions.pch import Pch
from wheelset.produce.extensions.recipe import Recipe, short_name
from wheelset.produce.extensions.shared import SharedObjects
from wheelset.produce.extensions.units import Unit, units_of

_MPI_FAMILIES = ("OMPI", "MPICH", "I_MPI")


def add_extension(build: Build, graph: Graph, shared: SharedObjects, recipe: Recipe, output: Path) -> None:
    """Add to the graph all the steps that make `output`."""
    steps = _Steps(build, graph, shared, recipe, _dialect_for(build, recipe))
    steps.precompile()
    for unit in units_of(build, recipe):
        steps.compile(unit)
    if is_relocatable(recipe):
        steps.link_device_code()
    steps.link(output)
    graph.add_target(recipe.extension.name, output)


def _dialect_for(build: Build, recipe: Recipe) -> Gnu:
    """The dialect of the build's compiler, which must be able to build the recipe."""
    toolchain = build.toolchain
    name = recipe.extension.name
    problem = toolchain.torch_incompatibility
    if problem and "torch" in recipe.extension.uses:
        raise WheelsetError(f"{name} exchanges C++ objects with torch, and {problem.reason}", problem.remedy)
    if toolchain.is_zig and recipe.openmp:
        raise WheelsetError(
            f"{name} uses OpenMP, and zig, which compiles for this target, has no OpenMP runtime",
            "set CC and CXX to a compiler for the target, or build on such a system",
        )
    if toolchain.is_msvc:
        return Msvc(build, recipe)
    return Gnu(build, recipe)


class _Steps:
    def __init__(
        self, build: Build, graph: Graph, shared: SharedObjects, recipe: Recipe, dialect: Gnu
    ) -> None:
        self._build = build
        self._graph = graph
        self._shared = shared
        self._recipe = recipe
        self._dialect = dialect
        self._pch = Pch(build, recipe, dialect)
        self._objects: dict[Path, Language] = {}

    def precompile(self) -> None:
        pch = self._pch
        if not any(map(pch.is_precompiled_for, self._recipe.sources)):
            return
        pch.add_step(self._graph, self._mpi_prefix(pch.language))
        if pch.output.suffix == self._dialect.object_suffix:
            self._objects[pch.output] = pch.language

    def compile(self, unit: Unit) -> None:
        """A batch is its last source, with the others included ahead of it."""
        dialect = self._dialect
        *others, source = unit
        language = source.language
        output = self._intermediate(source.original, dialect.object_suffix)
        if others:
            output = output.with_name(f"unity-{output.name}")

        # Editors want each source's own command, and cannot read another compiler's precompiled header.
        headers = [self._pch.text_header()] if self._pch.is_for(source) else []
        alone = {}
        for item in unit:
            alone[item] = dialect.compile(item, output, last=dialect.include_flags(language, headers))
            self._graph.note_compilation(item.path, output, alone[item])

        included = [item.path for item in others]
        prefix = self._mpi_prefix(language)
        if self._pch.is_precompiled_for(source):
            command = dialect.compile(
                source, output, self._pch.flags(), dialect.include_flags(language, included)
            )
            implicit = [self._pch.output]
            launcher = []
        else:
            command = alone[source]
            if included:
                last = dialect.include_flags(language, headers + included)
                command = dialect.compile(source, output, last=last)
            implicit = []
            launcher = self._build.toolchain.launcher_for(language, self._build.plan.root)

        variables = dialect.rule_variables(language, output, launcher)
        variables["title"] = "compiling " + ", ".join(dialect.path(item.original) for item in unit)
        if language.toolkit:
            variables["pool"] = "gpu"
        inputs = [item.path for item in unit]
        self._graph.add(
            dialect.compile_rule(language), output, inputs, prefix + launcher + command, variables, implicit
        )
        self._graph.objects.append(output)
        self._objects[self._shared.object_for(dialect, output, prefix, command)] = language

    def link_device_code(self) -> None:
        kernels = [path for path, language in self._objects.items() if language == CUDA]
        output = self._intermediate(Path("dlink"), self._dialect.object_suffix)
        command = self._dialect.device_link(kernels, output)
        title = f"linking the device code of {self._recipe.extension.name}"
        self._graph.add("run", output, kernels, command, {"title": title})
        self._objects[output] = CUDA

    def link(self, output: Path) -> None:
        dialect = self._dialect
        is_c = set(self._objects.values()) == {C} and not self._recipe.links_as_cxx
        language = C if is_c else CXX
        objects_file = dialect.path(self._intermediate(Path("objects"), ".rsp"))
        command = self._mpi_prefix(language) + dialect.link(language, objects_file, output)
        variables = {"title": f"linking {self._recipe.extension.name}", "objects": objects_file}
        self._graph.add("link", output, list(self._objects), command, variables, dialect.library_files())

    def _intermediate(self, source: Path, suffix: str) -> Path:
        name = short_name(self._build, self._recipe, source)
        return self._build.build_dir.extensions / "obj" / f"{name}{suffix}"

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
