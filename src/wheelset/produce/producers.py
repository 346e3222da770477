"""The protocol that every producer follows, and the list of those that a build runs.

The `get_requires` hooks ask these classes what they require. Importing the modules that do the work would double
the time of those hooks, so each method imports its own.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from wheelset.config.cmake_args import generator_of
from wheelset.config.model import BuildConfig, CMake, Extension, Files, Generate
from wheelset.host.languages import SWIG
from wheelset.produce.cmake.versions import cmake_versions
from wheelset.resolve.extension_languages import extension_languages
from wheelset.resolve.spec import BuildSpec
from wheelset.target import tools

if TYPE_CHECKING:
    from wheelset.produce.build import Build
    from wheelset.produce.produced import Produced
    from wheelset.resolve.plan import Plan

_DISTRIBUTION_OF_USE = {"torch": "torch", "torch-stable": "torch", "pybind11": "pybind11", "numpy": "numpy"}


class Requirements(NamedTuple):
    packages: Sequence[str] = ()
    """Distributions that it imports or compiles against."""
    programs: Mapping[str, str] = {}
    """Programs that it runs, each with the versions that will do. PyPI has them under these names."""
    may_need_editing: bool = False
    """Whether its binaries may need more than a run path laid over the padding that wheelset links into its own."""
    optional_packages: Sequence[str] = ()
    """Those of `packages` that this build can do without."""


class Step(NamedTuple):
    """Something that a build may do, and why it would or would not."""

    title: str
    why: str


class Producer(ABC):
    """Supplies some of a wheel's files. Its constructor takes configuration, and does no I/O."""

    def requires(self, spec: BuildSpec) -> Requirements:
        return Requirements()

    def sources(self) -> list[str]:
        """Patterns of the project's files that it names, for the sdist."""
        return []

    def explain(self, build: Build) -> list[Step]:
        """What `configure` and `produce` would do. It writes nothing."""
        return []

    def preview(self, build: Build, produced: Produced) -> None:  # noqa: B027
        """Add to `produced` the files and options that can be known without building. It writes nothing."""

    def configure(self, build: Build, produced: Produced) -> None:  # noqa: B027
        """Do what must precede the final plan, and add the options that this decides to `produced`."""

    def compile_shard(self, build: Build) -> None:  # noqa: B027
        """In place of `produce`, compile the share of its sources that the setting `shard` names."""

    @abstractmethod
    def produce(self, build: Build, produced: Produced) -> None:
        """Add its files, and what it read to make them, to what the producers before it have added."""


class CommandsProducer(Producer):
    """The commands of one stage: "before" CMake is configured, or "after" the extensions are built."""

    def __init__(self, config: BuildConfig, stage: str) -> None:
        self._stage = stage
        self._commands = [command for command in config.commands if command.stage == stage]

    def requires(self, spec: BuildSpec) -> Requirements:
        return Requirements(may_need_editing=bool(self._commands))

    def sources(self) -> list[str]:
        return [pattern for command in self._commands for pattern in command.inputs]

    def explain(self, build: Build) -> list[Step]:
        if not self._commands:
            return []
        from wheelset.produce.commands.stage import explain_commands

        return [Step(*step) for step in explain_commands(build, self._stage)]

    def configure(self, build: Build, produced: Produced) -> None:
        if self._stage == "before":
            self._run(build, produced)

    def produce(self, build: Build, produced: Produced) -> None:
        if self._stage == "after":
            self._run(build, produced)

    def _run(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.generated import commands_have_run, has_record

        # With no commands of its own, a build must still clear away what others' commands made.
        if self._commands or commands_have_run(build):
            from wheelset.produce.commands.stage import run_commands

            produced.add(run_commands(build, self._stage, produced))
        elif has_record(build):
            from wheelset.produce.generated.lock import hold_record

            hold_record(build)


class CMakeProducer(Producer):
    def __init__(self, cmake: CMake) -> None:
        self._cmake = cmake

    def requires(self, spec: BuildSpec) -> Requirements:
        programs = {"cmake": cmake_versions(spec, self._cmake)}
        if "Ninja" in generator_of(self._cmake, spec.target.env):
            programs["ninja"] = tools.NINJA
        packages = ["scikit-build"] if self._cmake.scikit_build_modules else []
        # A release bundles libraries, and so renames them in the binaries that link to them.
        return Requirements(packages=packages, programs=programs, may_need_editing=spec.release)

    def sources(self) -> list[str]:
        return [self._cmake.source_dir]

    def explain(self, build: Build) -> list[Step]:
        from wheelset.produce.cmake.producer import why_configure
        from wheelset.produce.ninja.build import explain_ninja

        return [
            Step("configure with CMake", why_configure(build.draft, self._cmake, self._versions(build))),
            Step("build with CMake", explain_ninja(build, build.build_dir.cmake)),
        ]

    def preview(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.cmake.preview import preview_options

        if build.plan.undecided_options:
            produced.options |= preview_options(build, self._cmake, self._versions(build))

    def configure(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.cmake.producer import configure_cmake

        produced.options |= configure_cmake(build, self._cmake, self._versions(build))

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.cmake.producer import compile_cmake

        produced.add(compile_cmake(build, self._cmake, self._versions(build)))

    def compile_shard(self, build: Build) -> None:
        from wheelset.produce.cmake.producer import compile_cmake

        compile_cmake(build, self._cmake, self._versions(build))

    def _versions(self, build: Build) -> str:
        return cmake_versions(build.spec, self._cmake)


class ExtensionsProducer(Producer):
    def __init__(self, extensions: list[Extension]) -> None:
        self._extensions = extensions

    def requires(self, spec: BuildSpec) -> Requirements:
        packages = []
        essential = []
        programs = {"ninja": tools.NINJA}
        for extension in self._extensions:
            # torch ships its own copy of pybind11.
            uses = [use for use in extension.uses if use != "pybind11" or "torch" not in extension.uses]
            needed = [_DISTRIBUTION_OF_USE[use] for use in uses if use in _DISTRIBUTION_OF_USE]
            if extension.torch_minimum:
                needed.append(f"torch>={extension.torch_minimum}")
            languages = extension_languages(spec.project.root, [extension])
            needed += [language.requirement for language in languages if language.requirement]
            if SWIG in languages:
                programs["swig"] = tools.SWIG
            packages += needed
            if spec.needs_optional_extensions or not extension.optional:
                essential += needed
        optional = [line for line in packages if line not in essential]
        return Requirements(packages, programs, may_need_editing=spec.release, optional_packages=optional)

    def sources(self) -> list[str]:
        return [pattern for item in self._extensions for pattern in (*item.source_globs, *item.include_dirs)]

    def explain(self, build: Build) -> list[Step]:
        from wheelset.produce.extensions.producer import explain_extensions

        why = explain_extensions(build)
        return [Step(f"compile {extension.name}", why) for extension in self._extensions]

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.extensions.producer import build_extensions

        produced.add(build_extensions(build))

    def compile_shard(self, build: Build) -> None:
        from wheelset.produce.extensions.producer import compile_shard

        compile_shard(build)


class OutsideBuildProducer(Producer):
    """Notes the sources of a build that happened outside wheelset, whose binaries a files rule picks up."""

    def __init__(self, inputs: list[str]) -> None:
        self._inputs = inputs

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.files import declared_inputs

        produced.add(declared_inputs(build, self._inputs))


class PackagesProducer(Producer):
    def __init__(self, packages: dict[str, str]) -> None:
        self._packages = packages

    def sources(self) -> list[str]:
        return list(self._packages.values())

    def preview(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.generated.select import previewed_generated
        from wheelset.produce.packages import collect_packages

        produced.entries += collect_packages(build, self._packages, previewed_generated(build))

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.generated.select import built_generated
        from wheelset.produce.packages import collect_packages, without_replaced

        entries = collect_packages(build, self._packages, built_generated(build, produced.generated))
        produced.entries += without_replaced(entries, produced.entries)


class FilesProducer(Producer):
    def __init__(self, rules: list[Files]) -> None:
        self._rules = rules

    def requires(self, spec: BuildSpec) -> Requirements:
        return Requirements(may_need_editing=bool(self._rules))

    def sources(self) -> list[str]:
        return [rule.from_ for rule in self._rules]

    def preview(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.files import collect_files
        from wheelset.produce.generated.select import previewed_generated

        produced.add(collect_files(build, self._rules, previewed_generated(build), is_built=False))

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.files import collect_files
        from wheelset.produce.generated.select import built_generated

        if self._rules:
            generated = built_generated(build, produced.generated)
            produced.add(collect_files(build, self._rules, generated, is_built=not build.precompiled))


class PrecompiledProducer(Producer):
    """Takes a precompiled wheel's binaries, in place of any that an earlier build left in the checkout."""

    def requires(self, spec: BuildSpec) -> Requirements:
        # What a command linked has no padding, in a precompiled wheel as anywhere.
        return Requirements(may_need_editing=bool(spec.config.commands))

    def explain(self, build: Build) -> list[Step]:
        assert build.precompiled
        return [Step(f"take the binaries of {build.precompiled.describe()}", "precompiled is set")]

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.precompiled.take import take_binaries

        take_binaries(build, produced)


class BuildInfoProducer(Producer):
    def __init__(self, path: str) -> None:
        self._path = path

    def preview(self, build: Build, produced: Produced) -> None:
        self.produce(build, produced)

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.build_info import build_info, is_left_by_scm

        if build.precompiled:
            produced.entries = [entry for entry in produced.entries if entry.path != self._path]
        produced.entries = [entry for entry in produced.entries if not is_left_by_scm(entry, self._path)]
        produced.entries.append(build_info(self._path, build.plan, produced.toolkits))


class GenerateProducer(Producer):
    def __init__(self, tables: list[Generate]) -> None:
        self._tables = tables

    def sources(self) -> list[str]:
        return [table.template_file for table in self._tables if table.template_file]

    def preview(self, build: Build, produced: Produced) -> None:
        self.produce(build, produced)

    def configure(self, build: Build, produced: Produced) -> None:
        from wheelset.resolve.generate import generated_text

        # A mistake in a template should not wait for the compilers.
        for table in self._tables:
            if not build.plan.undecided_options:
                generated_text(table, build.plan, build.plan.toolkits)

    def produce(self, build: Build, produced: Produced) -> None:
        from wheelset.produce.generate import generate_files

        generate_files(build, self._tables, produced)


def producers_for(plan: Plan) -> list[Producer]:
    """In the order in which they run."""
    if plan.settings.precompiled:
        return precompiled_producers(plan.config)
    return compiling_producers(plan.config, plan.cmake, only_parts=bool(plan.parts_alone))


def compiling_producers(
    config: BuildConfig, cmake: CMake | None, *, only_parts: bool = False
) -> list[Producer]:
    """With `only_parts`, CMake builds the parts that are asked for, and nothing that follows it is needed."""
    producers: list[Producer] = [CommandsProducer(config, "before")]
    if cmake:
        producers.append(CMakeProducer(cmake))
    if not only_parts:
        if config.extensions:
            producers.append(ExtensionsProducer(config.extensions))
        producers.append(CommandsProducer(config, "after"))
        producers.append(OutsideBuildProducer(config.precompiled.inputs))
    return [*producers, *_checkout_producers(config), *_generated_producers(config)]


def precompiled_producers(config: BuildConfig) -> list[Producer]:
    return [*_checkout_producers(config), PrecompiledProducer(), *_generated_producers(config)]


def _checkout_producers(config: BuildConfig) -> list[Producer]:
    return [PackagesProducer(config.package_sources), FilesProducer(config.files)]


def _generated_producers(config: BuildConfig) -> list[Producer]:
    producers: list[Producer] = []
    if config.generate:
        producers.append(GenerateProducer(config.generate))
    if config.build_info:
        producers.append(BuildInfoProducer(config.build_info))
    return producers
