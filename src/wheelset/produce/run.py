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
from wheelset.produce.build import Context
from wheelset.produce.build_dir import Workspace
from wheelset.produce.build_info import build_info
from wheelset.produce.commands import command_outputs, run_commands
from wheelset.produce.files import collect_files
from wheelset.produce.packages import collect_packages, report_ignored
from wheelset.produce.prebuilt_parts import load_supplied
from wheelset.produce.produced import Produced
from wheelset.resolve.build_requires import check_installed, cmake_versions
from wheelset.resolve.resolver import resolve
from wheelset.resolve.selection import Answers, Selection, select
from wheelset.wheel.manifest import Manifest
from wheelset.wheel.wheel import Wheel

if TYPE_CHECKING:
    from wheelset.produce.cmake.configure import Configuration
    from wheelset.produce.precompiled.wheel import Donor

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

    context: Context
    produced: Produced
    manifest: Manifest
    supplied: dict[str, Wheel]
    donor: Donor | None


class Build:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.checkout = Checkout.find(selection.project.root, selection.target.env)
        self.donor: Donor | None = None
        if selection.settings.precompiled:
            self._find_donor()
        self.plan = resolve(self.selection, self.checkout)
        self.workspace = Workspace(self.plan)
        self.context = Context(self.plan, self.workspace)

    def _find_donor(self) -> None:
        from wheelset.produce.precompiled.locate import find_donor
        from wheelset.produce.precompiled.query import describe_wanted

        self.donor = find_donor(describe_wanted(self.selection, self.checkout))
        answers = Answers(*self.donor.answers(self.selection.layered.options))
        self.selection = select(self.selection.request._replace(answers=answers))

    @contextmanager
    def holding(self, *, fresh: bool | None = None) -> Iterator[None]:
        with self.workspace.hold(fresh=self.plan.settings.fresh if fresh is None else fresh):
            yield

    @property
    def metadata_waits(self) -> bool:
        dynamic_imports = "import-names" in self.plan.project.dynamic
        return any(
            dynamic_imports or not block.given().keys() <= _ONLY_FILES
            for block in self.selection.layered.undecided
        )

    @cached_property
    def supplied(self) -> dict[str, Wheel]:
        return load_supplied(self.context)

    @cached_property
    def configuration(self) -> Configuration | None:
        from wheelset.produce.cmake.configure import Configuration

        cmake = None if self.donor else self.plan.cmake
        return Configuration(self.context, cmake, cmake_versions(self.selection, cmake)) if cmake else None

    def configure(self) -> Produced:
        """Run all that must precede a final plan. Returns what the first commands produced."""
        produced = Produced()
        if not self.donor:
            check_installed(self.selection)
            _ = self.supplied
            produced = run_commands(self.context, "before", produced)
        if self.configuration:
            self._take_answers(self.configuration)
        if self.plan.waiting:
            name = self.plan.waiting[0]
            source = "the donor has no record of it" if self.donor else "there is no CMake build to decide it"
            raise WheelsetError(
                f'a condition tests {name}, which is "auto", and {source}',
                f"set it, such as with -C {name}=on",
            )
        return produced

    def _take_answers(self, configuration: Configuration) -> None:
        from wheelset.produce.cmake.answers import decided_options, show_summary

        configuration.ensure()
        decided = decided_options(configuration)
        if configuration.ran or self.plan.settings.configure_only:
            show_summary(configuration, decided)
        if not decided:
            return
        self.selection = select(self.selection.request._replace(answers=Answers(decided)))
        draft, self.plan = self.plan, resolve(self.selection, self.checkout)
        if (self.plan.cmake, self.plan.settings) != (draft.cmake, draft.settings):
            raise WheelsetError(
                f"CMake changed {', '.join(name for name in decided if name in draft.tested)}, which decides how CMake itself is configured",
                "set the option to the value that CMake settles on",
            )
        self.context.adopt(self.plan)

    def assemble(self) -> Assembly:
        produced = self.configure()
        plan, context = self.plan, self.context
        if self.donor:
            from wheelset.produce.precompiled.take import take_binaries

            produced = take_binaries(
                self.donor,
                plan.root,
                plan.shape.precompiled.take,
                self._from_checkout().entries,
                context.collector,
            )
        else:
            self._compile(produced)
            produced.add(self._from_checkout())
        manifest = assemble(
            [*produced.entries, *build_info(plan, {**plan.toolkits, **produced.toolkits})], plan.shape
        )
        paths = [entry.path for entry in manifest]
        report_ignored(context, set(paths))
        if not plan.parts_alone:
            check_required(
                paths
                + [
                    entry.moved_from or entry.path
                    for wheel in self.supplied.values()
                    for entry in wheel.manifest
                ],
                plan.shape,
            )
        return Assembly(context, produced, manifest, self.supplied, self.donor)

    def _compile(self, produced: Produced) -> None:
        if self.configuration:
            from wheelset.produce.cmake.build import build_cmake

            produced.add(build_cmake(self.context, self.configuration))
        if self.plan.parts_alone:
            return
        if self.plan.shape.extensions:
            from wheelset.produce.extensions.build import build_extensions

            produced.add(build_extensions(self.context))
        produced.add(run_commands(self.context, "after", produced))
        globs = self.plan.shape.precompiled.inputs
        produced.add(
            Produced(
                inputs={str(path): digest_of(path) for path in patterns.expand_files(self.plan.root, globs)},
                watched=globs,
            )
        )

    def _from_checkout(self) -> Produced:
        produced = collect_packages(self.context, set() if self.donor else command_outputs(self.context))
        produced.add(collect_files(self.context, self._must_match))
        return produced

    def _must_match(self, rule: Files) -> bool:
        """Files that the native build makes are absent when a donor supplies them, or when only some parts are built."""
        path = f"{rule.to}/{rule.from_.rpartition('/')[2]}".lstrip("/")

        def claimed(keys: list[str]) -> bool:
            return any(patterns.matches(path, self.plan.shape.parts[key].files) for key in keys)

        return (
            not self.donor
            and not claimed(list(self.supplied))
            and (not self.plan.parts_alone or claimed(self.plan.parts_alone))
        )
