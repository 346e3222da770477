"""Running the old build under other circumstances, to learn what it does there."""

from __future__ import annotations

import platform
import sys
import sysconfig
from collections.abc import Iterable
from typing import NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable
from wheelset.commands.init.setuppy.conditions import CELLS, PLATFORMS, Cell, Flip
from wheelset.commands.init.setuppy.extensions import has_kernels, required_file, uses_torch
from wheelset.commands.init.setuppy.facts import Fact, to_facts
from wheelset.commands.init.setuppy.observed import Observed, is_feature_probe
from wheelset.commands.init.setuppy.old_build import OldBuild
from wheelset.commands.init.setuppy.run import Run
from wheelset.commands.init.setuppy.scenario import Gpu, Scenario
from wheelset.commands.init.setuppy.tables import Common, translate_run
from wheelset.commands.init.setuppy.variables import Option

HOST_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
HOST_IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
USE_CUDA = "USE_CUDA"
_PLATFORM_NAMES = {"darwin": "macos", "win32": "windows"}
_ARCH_NAMES = {"amd64": "x86_64", "arm64": "aarch64"}


class Trial(NamedTuple):
    """A run, and its translation if it got far enough."""

    observed: Observed | None
    tool: TomlTable | None
    reason: str = ""
    """Why it failed."""

    @property
    def facts(self) -> set[Fact]:
        return set(to_facts(self.tool or {}))

    def asked(self, question: str) -> bool:
        return self.observed is not None and question in self.observed["questions"]


class Survey:
    """It starts with the default circumstances on each platform. Flips are added to it."""

    def __init__(self, old: OldBuild, common: Common, draft: Draft) -> None:
        self.old = old
        self.draft = draft
        """For notes."""
        self._common = common
        self.host = _host_cell()
        self.options: dict[str, Option] = {}
        self.flips: dict[Flip, dict[Cell, TomlTable]] = {}
        self._base = Scenario()
        self._optional: set[str] = set()
        self._behind_use_cuda: set[str] = set()

        first = translate_run(common, old.first, self.host.platform)
        draft.by_hand += first.by_hand
        draft.advice += first.advice
        self._optional = {
            table["name"] for table in first.tool.get("extensions", ()) if table.get("optional")
        }
        self.defaults = {self.host: Trial(old.first, self._finish(first))}
        self.can_rerun = self._reruns_work()
        if self.can_rerun:
            self._find_optional_extensions()
            self._choose_gpu()
            self._try_cells()

    @property
    def default(self) -> Trial:
        return self.defaults[self.host]

    def scenario(self, cell: Cell) -> Scenario:
        if cell == self.host:
            return self._base
        return self._base._replace(platform=cell.platform, arch=cell.arch)

    def platforms(self) -> list[Cell]:
        """One cell of each platform that could be learnt."""
        cells: dict[str, Cell] = {}
        for cell, trial in self.defaults.items():
            if not trial.reason:
                cells.setdefault(cell.platform, cell)
        return list(cells.values())

    def run(self, scenarios: Iterable[Scenario]) -> list[Trial]:
        scenarios = list(scenarios)
        return [
            self.trial(run, scenario)
            for run, scenario in zip(self.old.rerun(scenarios), scenarios, strict=True)
        ]

    def trial(self, run: Run, scenario: Scenario) -> Trial:
        observed = run.built or self._completed(run.observed)
        if observed is None:
            return Trial(run.observed, None, run.reason or "it ended without a wheel")
        draft = translate_run(self._common, observed, scenario.platform or self.host.platform)
        return Trial(observed, self._finish(draft, has_gpu=scenario.gpu == "present"))

    def differs(self, trial: Trial, cell: Cell) -> bool:
        return trial.tool is not None and trial.facts != self.defaults[cell].facts

    def add_flip(self, flip: Flip, trials: dict[Cell, Trial]) -> None:
        """Where it was not tried, or failed, it changes nothing."""
        tables = {cell: self.defaults[cell].tool or {} for cell in self.platforms()}
        tables |= {cell: trial.tool for cell, trial in trials.items() if trial.tool is not None}
        self.flips[flip] = tables

    def _completed(self, observed: Observed | None) -> Observed | None:
        """A rerun that stumbles over the outputs of a CMake that did not run has still shown its arguments."""
        if observed is None or all(call["role"] != "cmake-build" for call in observed["processes"]):
            return None
        first = self.old.first
        calls = [call for call in first["processes"] if not call["role"].startswith("cmake")]
        calls += [call for call in observed["processes"] if call["role"].startswith("cmake")]
        return {**observed, "processes": calls, "wheel": first["wheel"], "members": first["members"]}

    def _finish(self, draft: Draft, *, has_gpu: bool = False) -> TomlTable:
        tables = draft.tool.get("extensions", [])
        if not has_gpu:
            tables[:] = [table for table in tables if table["name"] not in self._behind_use_cuda]
        for table in tables:
            table.pop("optional", None)
            if table["name"] in self._optional:
                table["optional"] = True
            elif not self._is_python_module(table):
                draft.append("require", required_file(table))
        draft.extend("unfinished", dict.fromkeys(draft.blockers))
        return draft.tool

    def _is_python_module(self, table: TomlTable) -> bool:
        return table["name"] in self.old.first["cffi_python_modules"]

    def _retranslate_default(self) -> None:
        observed = self.default.observed
        assert observed
        self.defaults[self.host] = Trial(
            observed, self._finish(translate_run(self._common, observed, self.host.platform))
        )

    def _reruns_work(self) -> bool:
        """A rerun that skips slow steps must give what the first run gave, or it shows nothing."""
        if not self.old.keeps_leftovers:
            return True
        (control,) = self.run([Scenario()])
        if control.tool is not None and not self.differs(control, self.host):
            return True
        self.draft.by_hand.append(
            "setup.py cannot be run again without its slow steps, so only this machine's build is translated. "
            "Add other platforms, options and whatever follows the version yourself."
        )
        return False

    def _find_optional_extensions(self) -> None:
        """A script may catch the compiler's failure, and go on without its extensions."""
        names = {table["name"] for table in _extensions(self.default)}
        if names <= self._optional or "except" not in self._common.script:
            return
        (failing,) = self.run([Scenario(compiler_fails=True)])
        if failing.tool is not None and not _extensions(failing):
            self._optional |= names
            self._retranslate_default()

    def _choose_gpu(self) -> None:
        """The default is a build without kernels, if the script has one."""
        if not self.default.asked("gpu"):
            return
        with_gpu, toolkit_only = self.run([Scenario(gpu="present"), Scenario(gpu="toolkit-only")])
        level: Gpu = "toolkit-only"
        without = toolkit_only
        if without.tool is None or any(map(has_kernels, _extensions(without))):
            level = "absent"
            (without,) = self.run([Scenario(gpu=level)])
        if without.tool is not None:
            self._base = Scenario(gpu=level)
            self.defaults[self.host] = without
        self._put_unbuildable_kernels_behind_option()

        if self.differs(with_gpu, self.host):
            self.options[USE_CUDA] = Option({"default": False, "help": "Build the CUDA kernels"}, {})
            self.flips[Flip(USE_CUDA, True)] = {self.host: with_gpu.tool or {}}
            self.draft.advice.append(
                f"The CUDA sources are built only with {USE_CUDA}=1, whatever the machine has. "
                "Change that option's default if every build should have them, and check cuda-archs."
            )
        elif with_gpu.tool is None and not any(map(has_kernels, _extensions(self.default))):
            self.draft.by_hand.append(
                f"setup.py failed when it was run with a simulated GPU ({with_gpu.reason}), "
                "so its CUDA build is not translated. "
                "Add that in a variant or a [[tool.wheelset.when]] block."
            )

    def _put_unbuildable_kernels_behind_option(self) -> None:
        """A CPU-only torch lacks headers that kernels include, and the other extensions should build beside it."""
        tables = _extensions(self.default)
        unbuildable = [table["name"] for table in tables if has_kernels(table) and uses_torch(table)]
        if not self.old.first["torch_has_gpu"] and 0 < len(unbuildable) < len(tables):
            self._behind_use_cuda = set(unbuildable)
            self._retranslate_default()

    def _try_cells(self) -> None:
        cells = []
        if self.default.asked("platform") or self.default.asked("arch") or self._has_probes():
            others = [name for name in PLATFORMS if name != self.host.platform]
            cells = [
                Cell(name, self.host.arch if Cell(name, self.host.arch) in CELLS else "x86_64")
                for name in others
            ]
        self._add_cells(cells)
        asking = {
            cell.platform
            for cell, trial in self.defaults.items()
            if trial.asked("arch") or self._has_probes()
        }
        known = {cell.platform for cell in self.platforms()}
        self._add_cells(
            [cell for cell in CELLS if cell.platform in asking & known and cell not in self.defaults]
        )

        gpu = Flip(USE_CUDA, True)
        if gpu in self.flips:
            others_known = self.platforms()[1:]
            trials = self.run(self.scenario(cell)._replace(gpu="present") for cell in others_known)
            on_host = self.flips[gpu][self.host]
            self.add_flip(gpu, dict(zip(others_known, trials, strict=True)))
            self.flips[gpu][self.host] = on_host

    def _has_probes(self) -> bool:
        return any(
            call["role"] == "compiler" and is_feature_probe(call) for call in self.old.first["processes"]
        )

    def _add_cells(self, cells: list[Cell]) -> None:
        for cell, trial in zip(cells, self.run(map(self.scenario, cells)), strict=True):
            if trial.tool is not None:
                self.defaults[cell] = trial
                continue
            siblings = [other for other in self.platforms() if other.platform == cell.platform]
            nearest = self.defaults[(siblings or [self.host])[0]].tool or {}
            where = f"{cell.platform} on {cell.arch}" if siblings else cell.platform
            blocker = (
                f"setup.py failed when it was run as {where} ({trial.reason}). Translate that build by hand."
            )
            unfinished = [*nearest.get("unfinished", ()), blocker]
            self.defaults[cell] = Trial(trial.observed, {**nearest, "unfinished": unfinished}, trial.reason)


def _extensions(trial: Trial) -> list[TomlTable]:
    return list((trial.tool or {}).get("extensions", ()))


def _host_cell() -> Cell:
    machine = platform.machine().lower()
    return Cell(_PLATFORM_NAMES.get(sys.platform, "linux"), _ARCH_NAMES.get(machine, machine))
