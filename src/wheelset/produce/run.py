"""One build: one variant for one Python, from a selection to linked wheels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from wheelset.config.model import Files
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import digest_of
from wheelset.host.git import Checkout
from wheelset.pack.assemble import assemble, check_required
from wheelset.produce.build import Build
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.build_info import build_info
from wheelset.produce.commands import command_outputs, run_commands
from wheelset.produce.files import collect_files
from wheelset.produce.packages import collect_packages, report_ignored
from wheelset.produce.prebuilt_parts import load_supplied
from wheelset.produce.produced import Produced
from wheelset.resolve.build_requires import check_installed, cmake_versions
from wheelset.resolve.resolver import resolve_plan
from wheelset.resolve.spec import BuildSpec, Detected, resolve_spec
from wheelset.wheel.manifest import Manifest
from wheelset.wheel.wheel import Wheel

if TYPE_CHECKING:
    from wheelset.produce.cmake.configure import Configuration
    from wheelset.produce.precompiled.wheel import PrecompiledWheel

# Blocks that set only these cannot change the metadata.
_ONLY_FILES = {
    "if",
    "unless",
    "packages",
    "files",
    "exclude",
    "require",
    "commands",
    "build-info",
    "max-size",
    "pure",
    "sdist",
}


@dataclass
class Assembly:
    """Everything that will be packed, before it is divided among wheels."""

    build: Build
    produced: Produced
    manifest: Manifest
    supplied: dict[str, Wheel]
    donor: PrecompiledWheel | None


class Run:
    def __init__(self, spec: BuildSpec) -> None:
        self.spec = spec
        self.checkout = Checkout.find(spec.project.root, spec.target.env)
        self.donor: PrecompiledWheel | None = None
        if spec.settings.precompiled:
            self._find_donor()
        self.plan = resolve_plan(self.spec, self.checkout)
        self.build_dir = BuildDir(self.plan)
        self.build = Build(self.plan, self.build_dir)

    def _find_donor(self) -> None:
        from wheelset.produce.precompiled.locate import find_donor
        from wheelset.produce.precompiled.query import describe_wanted

        self.donor = find_donor(describe_wanted(self.spec, self.checkout))
        detected = Detected(*self.donor.detected(self.spec.merged.options))
        self.spec = resolve_spec(self.spec.request._replace(detected=detected))

    @contextmanager
    def holding(self, *, fresh: bool | None = None) -> Iterator[None]:
        with self.build_dir.hold(fresh=self.plan.settings.fresh if fresh is None else fresh):
            yield

    @property
    def metadata_waits(self) -> bool:
        dynamic_imports = "import-names" in self.plan.project.dynamic
        return any(
            dynamic_imports or not block.given().keys() <= _ONLY_FILES for block in self.spec.merged.undecided
        )

    @cached_property
    def supplied(self) -> dict[str, Wheel]:
        return load_supplied(self.build)

    @cached_property
    def configuration(self) -> Configuration | None:
        from wheelset.produce.cmake.configure import Configuration

        cmake = None if self.donor else self.plan.cmake
        return Configuration(self.build, cmake, cmake_versions(self.spec, cmake)) if cmake else None

    def configure(self) -> Produced:
        """Run all that must precede a final plan. Returns what the first commands produced."""
        produced = Produced()
        if not self.donor:
            check_installed(self.spec)
            _ = self.supplied
            produced = run_commands(self.build, "before", produced)
        if self.configuration:
            self._take_answers(self.configuration)
        if self.plan.undecided_options:
            name = self.plan.undecided_options[0]
            source = "the donor has no record of it" if self.donor else "there is no CMake build to decide it"
            raise WheelsetError(
                f'a condition tests {name}, which is "auto", and {source}',
                f"set it, such as with -C {name}=on",
            )
        return produced

    def _take_answers(self, configuration: Configuration) -> None:
        from wheelset.produce.cmake.decisions import decided_options, show_summary

        configuration.ensure()
        decided = decided_options(configuration)
        if configuration.ran or self.plan.settings.configure_only:
            show_summary(configuration, decided)
        if not decided:
            return
        self.spec = resolve_spec(self.spec.request._replace(detected=Detected(decided)))
        draft, self.plan = self.plan, resolve_plan(self.spec, self.checkout)
        if (self.plan.cmake, self.plan.settings) != (draft.cmake, draft.settings):
            raise WheelsetError(
                f"CMake changed {', '.join(name for name in decided if name in draft.tested)}, which decides how CMake itself is configured",
                "set the option to the value that CMake settles on",
            )
        self.build.adopt(self.plan)

    def assemble(self) -> Assembly:
        produced = self.configure()
        plan, build = self.plan, self.build
        if self.donor:
            from wheelset.produce.precompiled.take import take_binaries

            produced = take_binaries(
                self.donor,
                plan.root,
                plan.config.precompiled.take,
                self._from_checkout().entries,
                build.collector,
            )
        else:
            self._compile(produced)
            produced.add(self._from_checkout())
        manifest = assemble(
            [*produced.entries, *build_info(plan, {**plan.toolkits, **produced.toolkits})], plan.config
        )
        paths = [entry.path for entry in manifest]
        report_ignored(build, set(paths))
        if not plan.parts_alone:
            check_required(
                paths
                + [
                    entry.moved_from or entry.path
                    for wheel in self.supplied.values()
                    for entry in wheel.manifest
                ],
                plan.config,
            )
        return Assembly(build, produced, manifest, self.supplied, self.donor)

    def _compile(self, produced: Produced) -> None:
        if self.configuration:
            from wheelset.produce.cmake.producer import build_cmake

            produced.add(build_cmake(self.build, self.configuration))
        if self.plan.parts_alone:
            return
        if self.plan.config.extensions:
            from wheelset.produce.extensions.producer import build_extensions

            produced.add(build_extensions(self.build))
        produced.add(run_commands(self.build, "after", produced))
        globs = self.plan.config.precompiled.inputs
        produced.add(
            Produced(
                inputs={str(path): digest_of(path) for path in patterns.expand_files(self.plan.root, globs)},
                watched=globs,
            )
        )

    def _from_checkout(self) -> Produced:
        produced = collect_packages(self.build, set() if self.donor else command_outputs(self.build))
        produced.add(collect_files(self.build, self._must_match))
        return produced

    def _must_match(self, rule: Files) -> bool:
        """Files that the native build makes are absent when a donor supplies them, or when only some parts are built."""
        path = f"{rule.to}/{rule.from_.rpartition('/')[2]}".lstrip("/")

        def claimed(keys: list[str]) -> bool:
            return any(patterns.matches(path, self.plan.config.parts[key].files) for key in keys)

        return (
            not self.donor
            and not claimed(list(self.supplied))
            and (not self.plan.parts_alone or claimed(self.plan.parts_alone))
        )
