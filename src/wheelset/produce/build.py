"""One build of one variant for one Python, as producers see it."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.config.settings import parse_duration, parse_number
from wheelset.config.templates import SITE_PLACEHOLDER
from wheelset.host import patterns, process
from wheelset.host.errors import Problems, WheelsetError
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.earlier_outputs import EarlierOutputs
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.prebuilt_parts import PrebuiltParts
from wheelset.produce.sources import Collector, Ignored
from wheelset.produce.toolchain.compilers import Toolchain
from wheelset.produce.toolchain.isolation import stabilize
from wheelset.resolve.plan import Plan
from wheelset.resolve.spec import BuildSpec
from wheelset.target import Target, resources, tools
from wheelset.target.installed import Distribution

if TYPE_CHECKING:
    from wheelset.produce.generated.record import Record
    from wheelset.produce.ninja.launch import Launched
    from wheelset.produce.precompiled.wheel import PrecompiledWheel


class Build:
    """A plan, and the places and tools with which to carry it out. It runs nothing itself."""

    def __init__(
        self,
        spec: BuildSpec,
        plan: Plan,
        build_dir: BuildDir,
        precompiled: PrecompiledWheel | None = None,
        output_folder: Path | None = None,
    ) -> None:
        self.spec = spec
        self.plan = plan
        self.build_dir = build_dir
        self.precompiled = precompiled
        self.draft = self
        """The build as it is configured, with the options that configuring decides still open."""
        self.record: Record | None = None
        """What builds have written into the source tree. The draft has it, once it is locked."""
        self.prebuilt_parts = PrebuiltParts()
        self.launches: list[Launched] = []
        """The runs of Ninja so far, if they are to be profiled."""
        self.output_folder = output_folder
        self.ignored = Ignored(plan.root, plan.checkout, plan.env)
        self.collector = self._collector_for(plan)
        self._root_prefix = os.path.join(plan.root, "")

    def with_plan(self, spec: BuildSpec, plan: Plan) -> Build:
        """The same build once its options are decided. They cannot have changed the toolchain, which is kept."""
        other = copy.copy(self)
        other.spec = spec
        other.plan = plan
        other.collector = self._collector_for(plan)
        return other

    def in_dir(self, build_dir: BuildDir) -> Build:
        return Build(self.spec, self.plan, build_dir, self.precompiled, self.output_folder)

    def _collector_for(self, plan: Plan) -> Collector:
        names = [wheel.name for wheel in plan.wheels]
        outputs = EarlierOutputs(plan.project, names, self.output_folder, self.ignored)
        return Collector(plan.config.exclude, outputs=outputs, is_generated=self.build_dir.times.wrote)

    @property
    def prefixes(self) -> list[Path]:
        """The folders of the prebuilt parts, for compilers and CMake to search."""
        return self.prebuilt_parts.prefixes

    @cached_property
    def target(self) -> Target:
        """The plan's target, with paths that stay the same from one isolated build to the next."""
        target = stabilize(self.plan.target, self.build_dir)
        return target.with_variable(process.MARK, str(self.build_dir.root))

    @cached_property
    def toolchain(self) -> Toolchain:
        return Toolchain(self.plan, self.target, self.build_dir)

    @cached_property
    def sources(self) -> SourceTree:
        return SourceTree(self.spec, self.plan.checkout, self.ignored)

    def expand(self, text: str) -> str:
        """Fill in placeholders, such as {build} and {python}."""
        # Asking for the target may mirror a build environment, which a mere path should not cost.
        paths: dict[str, str | Path] = {}
        if "{python" in text:
            paths["python"] = self.target.python.executable
            paths["python.include-dir"] = self.target.python.include_dirs[0]
        for name in SITE_PLACEHOLDER.findall(text):
            paths[f"site.{name}"] = self.distribution(name).site
        return self.build_dir.expand(text, paths)

    def distribution(self, name: str) -> Distribution:
        """A distribution that the build cannot do without."""
        distribution = self.target.installed.get(name)
        if distribution is None:
            raise WheelsetError(
                f"the build needs {name}, which is not installed", f"run `pip install {name}`"
            )
        return distribution

    def path(self, text: str) -> Path:
        return Path(os.path.normpath(self.plan.root / self.expand(text)))

    def files(self, globs: list[str], key: str) -> list[Path]:
        """The files that these patterns name. Each must match one; `key` says where they are written."""
        expanded = [self.expand(pattern) for pattern in globs]
        problems = Problems()
        for pattern, glob in zip(globs, expanded, strict=True):
            if not glob.startswith("!") and not patterns.expand_files(self.plan.root, [glob]):
                problems.add(
                    f'"{pattern}" in {key} matches no file',
                    "correct the pattern; it is relative to the project's folder",
                )
        problems.raise_any()
        return patterns.expand_files(self.plan.root, expanded)

    def is_source(self, path: str) -> bool:
        """Whether any checkout of the project would have it."""
        if not path.startswith(self._root_prefix) or Path(path).is_relative_to(self.build_dir.root):
            return False
        return not self.ignored(path)

    def tool(self, name: str, versions: str, purpose: str) -> tools.Tool:
        return tools.need_tool(name, versions, self.target.python, self.target.env, purpose)

    @property
    def time_limit(self) -> float | None:
        """In seconds."""
        text = self.plan.settings.time_limit
        if text is None:
            return None
        return parse_duration(text)

    def jobs(self, memory_per_job: int = resources.MEMORY_PER_JOB, peaks: Iterable[int] = ()) -> int:
        """`peaks` is the memory that steps have been seen to take."""
        if self.plan.settings.jobs:
            return self.plan.settings.jobs
        for variable in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"):
            text = self.plan.env.get(variable, "").strip()
            if text and (count := parse_number(text, variable)):
                return count
        return resources.job_count(resources.cpu_limit(), resources.memory_limit(), memory_per_job, peaks)

    @cached_property
    def debug_files(self) -> list[Path]:
        """The sources that the `debug-files` setting names."""
        found = []
        for pattern in _debug_patterns(self.plan.root, self.plan.settings.debug_files or ""):
            matches = patterns.expand_files(self.plan.root, [pattern])
            if not matches:
                raise WheelsetError(
                    f'debug-files names "{pattern}", which matches no file',
                    "give paths relative to the project",
                )
            found += matches
        return found


def _debug_patterns(root: Path, setting: str) -> list[str]:
    found = []
    for item in setting.split(";"):
        item = item.strip()
        if item and patterns.expand(root, item):
            found.append(item)
        else:
            # PyTorch's USE_CUSTOM_DEBINFO separates with spaces, which serves unless that is one file's name.
            found += item.replace(",", " ").split()
    return found
