"""The old build of a project: watched once as it is, and then run again under other circumstances."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelset.commands.init.detect import refuse_program
from wheelset.commands.init.draft import lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy import cmake
from wheelset.commands.init.setuppy.command_lines import parse, signature
from wheelset.commands.init.setuppy.copy import ProjectCopy
from wheelset.commands.init.setuppy.observed import Observed, builder_files
from wheelset.commands.init.setuppy.requirements import for_bdist_wheel, provide
from wheelset.commands.init.setuppy.run import Folders, Run, failure, run_probe
from wheelset.commands.init.setuppy.scenario import Request, Scenario
from wheelset.commands.init.setuppy.variables import is_projects_own
from wheelset.commands.init.tree import source_files, text_of
from wheelset.host import report, storage
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.produce.sources import Ignored
from wheelset.target import resources
from wheelset.wheel.names import requirement_name

# wheelset adds these to every build, so they must not be taken for the project's own flags.
_USERS_FLAGS = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_ARGS", "CMAKE_BUILD_TYPE", "ARCHFLAGS")
_MAY_BE_GENERATED = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".a", ".o")
_MAX_RERUNS_AT_ONCE = 8


class OldBuild:
    def __init__(self, existing: Existing, copy: ProjectCopy, env: Mapping[str, str], timeout: float) -> None:
        self._existing = existing
        self._copy = copy
        self._timeout = timeout
        self._provided: list[str] = []
        self._removed: list[str] = []
        self._env = self._first_env(env)
        self.users_values: dict[str, str] = {}
        """The variables that the script reads and the user has set. They are taken away."""
        self.is_stood_in_badly = False
        """Whether CMake's stand-in may have hidden outputs, and the real build could not be had."""
        self.first = self._watch()

    @classmethod
    @contextmanager
    def watch(cls, existing: Existing, env: Mapping[str, str], timeout: float) -> Iterator[OldBuild]:
        with ProjectCopy.of(existing.root) as copy:
            yield cls(existing, copy, env, timeout)

    @property
    def env(self) -> Mapping[str, str]:
        return self._env

    @property
    def keeps_leftovers(self) -> bool:
        """Whether reruns start from what the first run left, so as to skip its slow steps."""
        ran_tools = any(
            process["wrote"] or process["role"].startswith("cmake") for process in self.first["processes"]
        )
        return ran_tools or self.first["downloads"]

    def rerun(self, scenarios: Iterable[Scenario]) -> list[Run]:
        with ThreadPoolExecutor(min(resources.cpu_limit(), _MAX_RERUNS_AT_ONCE)) as pool:
            return list(pool.map(self.rerun_edited, scenarios))

    def rerun_edited(
        self, scenario: Scenario, texts: Mapping[str, str] = {}, env: Mapping[str, str] = {}
    ) -> Run:
        """With these files replaced, and these variables set."""
        env = {**self._env, **env}
        if scenario.variable:
            env[scenario.variable] = scenario.value
        with self._another_copy() as copy:
            for name, text in texts.items():
                (copy.root / name).write_text(text, encoding="utf-8")
            request = self._request(copy, scenario)._replace(
                is_rerun=True,
                builders=tuple(builder_files(self.first)),
                generators=self._generators(),
                compiled=self._compiled(),
            )
            return run_probe(request, self._folders(copy), env, self._timeout)

    def _first_env(self, env: Mapping[str, str]) -> dict[str, str]:
        root = self._existing.root
        requirements = list(lookup(self._existing.data, "build-system.requires", []))
        if not re.search(r"(from|import) wheel\b", text_of(root / "setup.py")):
            requirements = [line for line in requirements if requirement_name(line) != "wheel"]
        found = provide([*for_bdist_wheel(requirements), *requirements], env)
        for name in _USERS_FLAGS:
            found.pop(name, None)
        found.setdefault("CMAKE_POLICY_VERSION_MINIMUM", "3.5")
        found.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(resources.cpu_limit()))
        if not (self._copy.top / ".git").exists() and not (root / "PKG-INFO").exists():
            found.setdefault("SETUPTOOLS_SCM_PRETEND_VERSION", "0.0.0")
        return found

    def _watch(self) -> Observed:
        # A script may skip what an earlier build has generated, and a fresh clone would lack that.
        self._removed = _ignored_code(self._existing.root)
        run = self._run(Scenario(), is_fresh=True)
        if run.observed and self._adjust(run.observed):
            run = self._run(Scenario())
        if self.users_values and not run.built:
            self._env |= self.users_values
            self.users_values = {}
            run = self._run(Scenario())
        if run.observed and cmake.needs_real_build(run.observed):
            run = self._with_real_cmake(run)
        if not run.built:
            program = "setup.py" if (self._existing.root / "setup.py").is_file() else "setuptools"
            raise failure(program, run, self._timeout)
        return run.built

    def _adjust(self, observed: Observed) -> bool:
        """Put back the ignored files that nothing generated, and unset variables. Returns whether either was done."""
        removed = self._removed
        self._removed = [name for name in removed if name in observed["generated"]]
        for name in observed["variables"]:
            if name in self._env and is_projects_own(name):
                self.users_values[name] = self._env.pop(name)
        return self._removed != removed or bool(self.users_values)

    def _with_real_cmake(self, stood_in: Run) -> Run:
        report.step("only a real build shows where CMake's outputs go; this may take minutes")
        real = self._run(Scenario(real_cmake=True))
        if real.built or not stood_in.built:
            return real
        self.is_stood_in_badly = True
        return self._run(Scenario())

    def _run(self, scenario: Scenario, *, is_fresh: bool = False) -> Run:
        if not is_fresh:
            self._copy.reset()
        self._remove_ignored(self._copy)
        run = run_probe(
            self._request(self._copy, scenario), self._folders(self._copy), self._env, self._timeout
        )
        if run.observed is None:
            return run
        refuse_program(run.observed["other_build"])
        needed = [line for line in run.observed.get("setup_requires", ()) if line not in self._provided]
        if not needed:
            return run
        self._provided += needed
        self._env = provide([line for line in needed if requirement_name(line) != "pytest-runner"], self._env)
        return self._run(scenario)

    def _remove_ignored(self, copy: ProjectCopy) -> None:
        for name in self._removed:
            (copy.root / name).unlink(missing_ok=True)

    def _request(self, copy: ProjectCopy, scenario: Scenario) -> Request:
        build_system = self._existing.data.get("build-system", {})
        return Request(
            root=str(copy.root),
            top=str(copy.top),
            backend=build_system.get("build-backend", ""),
            backend_path=build_system.get("backend-path", []),
            wheel_folder=str(copy.scratch / "wheel"),
            provided=self._provided,
            scenario=scenario,
        )

    def _folders(self, copy: ProjectCopy) -> Folders:
        return Folders(copy.scratch, self._copy.top, self._existing.root)

    def _generators(self) -> tuple[str, ...]:
        return tuple(signature(process["argv"]) for process in self.first["processes"] if process["wrote"])

    def _compiled(self) -> tuple[str, ...]:
        """The sources whose objects the first run kept. A feature probe leaves none."""
        root = self.first["root"]
        names = []
        for process in self.first["processes"]:
            if process["role"] == "compiler":
                line = parse(process["argv"], process["cwd"])
                kept = [
                    source
                    for source in line.sources
                    if os.path.exists(source) and os.path.exists(line.output)
                ]
                names += [os.path.relpath(source, root) for source in kept]
        return tuple(name for name in names if (self._existing.root / name).is_file())

    @contextmanager
    def _another_copy(self) -> Iterator[ProjectCopy]:
        if not self.keeps_leftovers:
            with ProjectCopy.of(self._existing.root) as copy:
                self._remove_ignored(copy)
                yield copy
            return
        copy = ProjectCopy(self._existing.root, Path(tempfile.mkdtemp(prefix="wheelset-init-")).resolve())
        try:
            shutil.copytree(
                self._copy.top, copy.top, symlinks=True, ignore=shutil.ignore_patterns("CMakeFiles")
            )
            storage.remove_tree(copy.root / self.first["build_lib"])
            yield copy
        finally:
            with suppress(OSError):
                storage.remove_tree(copy.scratch)


def _ignored_code(root: Path) -> list[str]:
    ignored = Ignored(root, None)
    return [
        name
        for name in source_files(root)
        if name.endswith(_MAY_BE_GENERATED) and ignored.covers(str(root / name))
    ]
