"""What producers work with."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from wheelset.config.settings import parse_number
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.sources import Collector, Ignored
from wheelset.produce.toolchain.compilers import Toolchain
from wheelset.produce.toolchain.isolation import stabilize
from wheelset.resolve.plan import Plan
from wheelset.target import Target, resources, tools


class Build:
    def __init__(self, plan: Plan, build_dir: BuildDir) -> None:
        self.plan, self.build_dir = plan, build_dir
        self.ignored = Ignored(plan.root, plan.checkout)
        self._prefix = os.path.join(plan.root, "")
        self.mirror = build_dir.mirror
        self.prefixes: list[Path] = []
        """Where the parts that `prebuilt-part` supplies are unpacked."""

    def adopt(self, plan: Plan) -> None:
        """Go on with the final plan. Nothing has been collected yet, and the toolchain cannot have changed."""
        self.plan = plan

    @cached_property
    def collector(self) -> Collector:
        return Collector(self.plan.config.exclude)

    @cached_property
    def target(self) -> Target:
        """The plan's target, with paths that stay the same from one isolated build to the next."""
        target = stabilize(self.plan.target, self.build_dir)
        return target.with_variable(process.MARK, str(self.build_dir.root))

    @cached_property
    def toolchain(self) -> Toolchain:
        return Toolchain(self.plan, self.target, self.build_dir)

    def expand(self, text: str) -> str:
        return self.build_dir.expand(text, self.target.python.executable if "{python}" in text else None)

    def path(self, text: str) -> Path:
        return Path(os.path.normpath(self.plan.root / self.expand(text)))

    def is_source(self, path: str) -> bool:
        """Whether any checkout of the project would have it."""
        inside = path.startswith(self._prefix)
        return inside and not Path(path).is_relative_to(self.build_dir.root) and not self.ignored(path)

    def tool(self, name: str, versions: str, purpose: str) -> tools.Tool:
        return tools.need_tool(name, versions, self.target.python, self.target.env, purpose)

    def jobs(self, memory_per_job: int = resources.MEMORY_PER_JOB) -> int:
        if self.plan.settings.jobs:
            return self.plan.settings.jobs
        for variable in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"):
            if (text := self.plan.env.get(variable, "").strip()) and (count := parse_number(text, variable)):
                return count
        return resources.job_count(resources.cpu_limit(), resources.memory_limit(), memory_per_job)

    @cached_property
    def debug_files(self) -> list[Path]:
        from wheelset.host import patterns

        found = []
        for pattern in filter(None, map(str.strip, (self.plan.settings.debug_files or "").split(";"))):
            # PyTorch's USE_CUSTOM_DEBINFO separates with spaces, which is fine unless that is one file's name.
            for word in (
                [pattern] if patterns.expand(self.plan.root, pattern) else pattern.replace(",", " ").split()
            ):
                if not (matches := patterns.expand_files(self.plan.root, [word])):
                    raise WheelsetError(
                        f'debug-files names "{word}", which matches no file',
                        "give paths relative to the project",
                    )
                found += matches
        return found
