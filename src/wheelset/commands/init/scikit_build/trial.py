"""Configuring CMake as a draft would, on a copy of the project."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import tomlkit

from wheelset.commands.init.document import BACKEND
from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy.copy import ProjectCopy
from wheelset.commands.init.setuppy.requirements import provide
from wheelset.commands.init.timed import run_timed
from wheelset.config.overrides import Invocation
from wheelset.config.reader import FILE
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.produce.cmake import replies, trace
from wheelset.produce.cmake.missing import missing_package
from wheelset.resolve.load import load_spec
from wheelset.resolve.spec import BuildSpec
from wheelset.wheel.names import requirement_name

OLDEST_POLICIES = "3.5"
"""CMake 4 refuses a project that asks for older ones, unless it is told to use these."""

_KEYS = ("if", "unless", "cmake", "options", "env", "settings", "python-tag", "commands", "exclude")
_NEVER_NEEDED = (
    "setuptools",
    "wheel",
    "setuptools-scm",
    "scikit-build-core",
    "scikit-build",
    "hatch-fancy-pypi-readme",
    "cmake",
    "ninja",
)
_RECORDED = ("install", "cmake_minimum_required", "cmake_policy")


class Call(NamedTuple):
    """A command that CMake ran."""

    command: str
    arguments: list[str]
    file: str
    line: int


class Trial(NamedTuple):
    spec: BuildSpec
    folder: Path
    """CMake's build dir."""
    stage: Path
    source: Path
    stacks: list[list[Call]]
    """Each call that installs or sets policies, last in the list of those that led to it."""

    def file_api(self) -> replies.FileApi:
        build_type = replies.read_report(self.folder).get("CMAKE_BUILD_TYPE", "")
        return replies.FileApi(self.folder, self.source, build_type)


@contextmanager
def configured(existing: Existing, draft: Draft, timeout: float) -> Iterator[Trial | None]:
    """None if the draft builds without CMake here. Raises if CMake fails."""
    with ProjectCopy.of(existing.root) as copy:
        # A link would lead to another file of the copy.
        (copy.root / FILE).unlink(missing_ok=True)
        (copy.root / FILE).write_text(_trial_text(existing, draft), encoding="utf-8")
        spec = _load(copy.root)
        if spec.cmake is None:
            yield None
            return
        build_dir = copy.scratch / "build"
        _configure(copy, build_dir, _requirements(existing, draft, spec), timeout)
        (log,) = build_dir.rglob(trace.FILE)
        source = Path(os.path.normpath(copy.root / spec.cmake.source_dir))
        yield Trial(spec, log.parent, log.parent.parent / "stage", source, _read_stacks(log))


def _trial_text(existing: Existing, draft: Draft) -> str:
    """The old file stays around the new keys, since CMake may read it."""
    tool = _native_keys(draft.tool)
    if blocks := draft.tool.get("when"):
        tool["when"] = [_native_keys(block) for block in blocks]
    if "packages" in draft.tool:
        tool["packages"] = draft.tool["packages"]
    fields = {**draft.project, **existing.data.get("project", {})}
    data = {
        "build-system": {"requires": ["wheelset"], "build-backend": BACKEND},
        "project": {"name": fields.get("name", "project"), "version": fields.get("version", "0.1.0")},
        "tool": {**existing.data.get("tool", {}), "wheelset": tool},
    }
    return tomlkit.dumps(data)


def _native_keys(table: TomlTable) -> TomlTable:
    return {name: value for name, value in table.items() if name in _KEYS}


def _clean_environment() -> dict[str, str]:
    """What this shell would add to a build is no part of the project."""
    steering = ("WHEELSET_", "SKBUILD_")
    return {
        name: value for name, value in os.environ.items() if not name.startswith(steering) or "CACHE" in name
    }


def _load(root: Path) -> BuildSpec:
    level = report.level
    try:
        return load_spec(root, Invocation({}, {}, _clean_environment()))
    finally:
        report.level = level


def _requirements(existing: Existing, draft: Draft, spec: BuildSpec) -> list[str]:
    lines = [*lookup(existing.data, "build-system.requires", []), *draft.build_requires]
    for table in (draft.tool, *draft.tool.get("when", ())):
        lines += table.get("build-requires", [])
    lines = [line for line in lines if requirement_name(line) not in _NEVER_NEEDED and "{" not in line]
    if spec.cmake and spec.cmake.scikit_build_modules:
        lines.append("scikit-build")
    return lines


def _configure(copy: ProjectCopy, build_dir: Path, requirements: list[str], timeout: float) -> None:
    """Requirements are fetched only if CMake does not do without them."""
    env = _clean_environment()
    env["CMAKE_POLICY_VERSION_MINIMUM"] = OLDEST_POLICIES
    log = copy.scratch / "configure.log"
    command = [sys.executable, "-m", "wheelset", "build", str(copy.root), "--configure-only", "--verbose"]
    command += ["-C", f"build-dir={build_dir}", "-C", "fresh=true"]
    if _succeeds(command, env, log, timeout):
        return
    supplied = provide(requirements, env)
    if supplied == env or not _succeeds(command, supplied, log, timeout):
        raise WheelsetError(_reason(log.read_text(encoding="utf-8", errors="replace")))


def _succeeds(command: list[str], env: Mapping[str, str], log: Path, timeout: float) -> bool:
    status = run_timed(command, log.parent, env, log, timeout)
    if status is None:
        raise WheelsetError(f"it took more than the {timeout:g} seconds that --timeout allows")
    return status == 0


def _reason(output: str) -> str:
    """The start of the first error, without this machine's paths, since it is written into pyproject.toml."""
    if package := missing_package(output):
        return f"it did not find {package}"
    match = re.search(r"CMake Error.*\n +(.+)|^error: (.+)", output, re.MULTILINE)
    if match is None:
        return "CMake failed"
    text = re.sub(r"""(?:[A-Za-z]:|(?<![\w.]))[/\\][^\s"']+""", "...", match[1] or match[2])
    return text.strip(" .:")[:120]


def _read_stacks(log: Path) -> list[list[Call]]:
    stacks = []
    stack: list[Call] = []
    with log.open(encoding="utf-8", errors="surrogateescape") as lines:
        for line in lines:
            item = json.loads(line)
            if "cmd" not in item:
                continue
            if "global_frame" not in item:
                raise WheelsetError(
                    "this CMake is too old to trace where each of its commands was called from"
                )
            arguments = [word for argument in item["args"] for word in argument.split(";")]
            call = Call(item["cmd"].lower(), arguments, os.path.normpath(item["file"]), item["line"])
            del stack[item["global_frame"] - 1 :]
            stack.append(call)
            if call.command in _RECORDED:
                stacks.append(list(stack))
    return stacks
