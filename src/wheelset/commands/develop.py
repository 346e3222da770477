"""`wheelset develop` and `wheelset install`: building a project, and installing the result."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wheelset import pipeline
from wheelset.config.overrides import Invocation
from wheelset.host import report
from wheelset.resolve.job import Goal, Job
from wheelset.target import Target, environments
from wheelset.wheel.content import Generated
from wheelset.wheel.wheel import WheelName


@report.ending_with_summary()
def develop(
    root: Path, invocation: Invocation, python: str | None, *, refresh: bool, dependencies: bool
) -> None:
    """With `refresh`, only bring the files of an earlier install up to date."""
    job = Job(root, invocation, Goal.EDITABLE, interpreter=python, refresh=refresh)
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        wheels = pipeline.run(job, Path(folder))
        if refresh or not wheels:
            return
        _install(wheels, python, invocation.env, dependencies)
    name = WheelName.parse(wheels[0].name).name
    _mark_editable(Target.probe(python, invocation.env), name, root.resolve())


@report.ending_with_summary()
def install(root: Path, invocation: Invocation, python: str | None, *, dependencies: bool) -> None:
    job = Job(root, invocation._replace(installs=True), Goal.RELEASE, interpreter=python)
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        wheels = [path for path in pipeline.run(job, Path(folder)) if path.suffix == ".whl"]
        if wheels:
            _install(_installable(wheels), python, invocation.env, dependencies)


def _installable(wheels: list[Path]) -> list[Path]:
    """Installers refuse a variant label in a file name, and need it only to choose among wheels."""
    unlabelled = [path for path in wheels if WheelName.parse(path.name).label is None]
    if unlabelled:
        return unlabelled
    return [path.rename(path.with_name(path.stem.rpartition("-")[0] + ".whl")) for path in wheels]


def _install(wheels: list[Path], python: str | None, env: Mapping[str, str], dependencies: bool) -> None:
    python = python or sys.executable
    # The version may be that of an earlier build, and forcing must not reach the dependencies.
    environments.install(python, ["--force-reinstall", "--no-deps", "--no-index", *wheels], env)
    if dependencies:
        environments.install(python, wheels, env, quiet=True)


def _mark_editable(target: Target, name: str, root: Path) -> None:
    """The installer saw only a wheel in a temporary folder, and has recorded that as the origin (PEP 610)."""
    distribution = target.installed.get(name)
    if distribution is None:
        return
    origin = Generated(json.dumps({"url": root.as_uri(), "dir_info": {"editable": True}}))
    origin.save(distribution.folder / "direct_url.json")
    path = f"{distribution.folder.name}/direct_url.json"
    rows = [row for row in distribution.text("RECORD").splitlines() if not row.startswith(f"{path},")]
    rows.append(f"{path},{origin.digest()},{origin.size}")
    (distribution.folder / "RECORD").write_text("\n".join(rows) + "\n", encoding="utf-8")
