"""Standing in for CMake's build. The configure step really runs, and says which files the build would write."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelset.commands.init.setuppy.cmake_lines import BuildStep, parse_build, parse_configure
from wheelset.commands.init.setuppy.observed import Process
from wheelset.commands.init.setuppy.probe.journal import Journal

_API = ".cmake/api/v1"
_BINARIES = ("MODULE_LIBRARY", "SHARED_LIBRARY", "STATIC_LIBRARY", "EXECUTABLE")


class CMakeWatcher:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._build_dirs: set[str] = set()

    def claims(self, process: Process) -> bool:
        """Give a process its role if it is a step of a CMake build."""
        if configure := parse_configure(process["argv"], process["cwd"]):
            process["role"] = "cmake-configure"
            self._build_dirs.add(configure.build_dir)
            query = Path(configure.build_dir, _API, "query", "codemodel-v2")
            query.parent.mkdir(parents=True, exist_ok=True)
            query.touch()
            return True
        if parse_build(process["argv"], process["cwd"], self._build_dirs):
            process["role"] = "cmake-build"
            return True
        return False

    def stand_in(self, process: Process) -> int | None:
        if self._journal.request.is_rerun:
            return 0
        step = parse_build(process["argv"], process["cwd"], self._build_dirs)
        if step is None or self._journal.scenario.real_cmake:
            return None
        for path in _outputs(step):
            if self._journal.is_inside(path):
                self._journal.write_stand_in(path)
                process["wrote"].append(self._journal.relative(path))
        return 0


def _outputs(step: BuildStep) -> Iterator[str]:
    targets = _targets(Path(step.build_dir))
    wanted = [target for target in targets.values() if not step.targets or target["name"] in step.targets]
    for target in wanted:
        wanted += [
            targets[item["id"]]
            for item in target.get("dependencies", ())
            if targets[item["id"]] not in wanted
        ]
    for target in wanted:
        if target["type"] not in _BINARIES:
            continue
        artifact = target["artifacts"][0]["path"]
        if step.builds:
            yield os.path.normpath(os.path.join(step.build_dir, artifact))
        if step.installs and "install" in target:
            prefix = step.prefix or target["install"]["prefix"]["path"]
            for destination in target["install"]["destinations"]:
                yield os.path.normpath(os.path.join(prefix, destination["path"], os.path.basename(artifact)))


def _targets(build_dir: Path) -> dict[str, Any]:
    """By their ids."""
    replies = build_dir / _API / "reply"
    targets = {}
    for file in replies.glob("target-*.json"):
        is_other_configuration = re.search(r"-(Debug|MinSizeRel|RelWithDebInfo)-\w+\.json$", file.name)
        target = json.loads(file.read_bytes())
        if target["id"] not in targets or not is_other_configuration:
            targets[target["id"]] = target
    return targets
