"""Editable installs, and installing a set."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wheelset.archive.wheelfile import write_wheel
from wheelset.commands import hooks
from wheelset.commands.build import build_set
from wheelset.config.overrides import Invocation
from wheelset.host.errors import UsageError
from wheelset.host.storage import Outputs
from wheelset.pack.editable.install import make_editable
from wheelset.pack.wheels import make_wheels
from wheelset.pack.write import packing_for
from wheelset.produce.run import Run
from wheelset.resolve.load import start
from wheelset.target import Target, environments
from wheelset.wheel.content import Generated
from wheelset.wheel.wheel import WheelName


def build_editable(invocation: Invocation, folder: str, promised: str | None) -> str:
    return _editable(hooks.bound_build(invocation, promised), Path(folder), promised)


def _editable(run: Run, folder: Path, promised: str | None = None) -> str:
    if run.plan.release or run.plan.target.cross:
        raise UsageError(
            "an editable install is one whole wheel for this machine", "leave out release, part and target"
        )
    with run.holding(), Outputs(folder) as outputs:
        assembly = run.assemble()
        hooks.check_promise(run.plan, promised)
        (result,) = make_wheels(assembly, edit_init=False)
        skipped = (path for path, _ in assembly.build.collector.skipped)
        wheel = make_editable(
            run.plan, result.wheel, assembly.produced, result.loaders, skipped, run.build_dir.root
        )
        write_wheel(outputs.add(wheel.id.filename), wheel, packing_for(run.plan.settings, run.plan.epoch))
    return wheel.id.filename


def develop(
    root: Path, invocation: Invocation, python: str | None, *, refresh: bool, dependencies: bool
) -> None:
    """With `refresh`, only bring the tree of an earlier install up to date."""
    run = Run(start(root, invocation, python))
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        name = _editable(run, Path(folder))
        if not refresh:
            _install([Path(folder, name)], python, invocation.env, dependencies)
            _mark_editable(Target.probe(python, invocation.env), WheelName.parse(name).name, run.plan.root)


def _mark_editable(target: Target, name: str, root: Path) -> None:
    """The installer saw only a wheel in a temporary folder, and has recorded that as the origin (PEP 610)."""
    distribution = target.installed.get(name)
    if distribution is None:
        return
    origin = Generated(json.dumps({"url": root.as_uri(), "dir_info": {"editable": True}}))
    origin.save(distribution.folder / "direct_url.json")
    path = f"{distribution.folder.name}/direct_url.json"
    rows = [row for row in distribution.text("RECORD").splitlines() if not row.startswith(f"{path},")]
    (distribution.folder / "RECORD").write_text(
        "\n".join([*rows, f"{path},{origin.digest()},{origin.size}"]) + "\n", encoding="utf-8"
    )


def install(root: Path, invocation: Invocation, python: str | None, *, dependencies: bool) -> None:
    spec = start(root, invocation._replace(flags={**invocation.flags, "release": "true"}), python)
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        wheels = [path for path in build_set([spec], Path(folder)) if path.suffix == ".whl"]
        plain = [path for path in wheels if WheelName.parse(path.name).label is None]
        # Installers refuse a variant label in a file name, and need it only to choose among wheels.
        _install(
            plain or [path.rename(path.with_name(path.stem.rpartition("-")[0] + ".whl")) for path in wheels],
            python,
            invocation.env,
            dependencies,
        )


def _install(wheels: list[Path], python: str | None, env: Mapping[str, str], dependencies: bool) -> None:
    if not wheels:
        return
    # The version may be that of an earlier build, and forcing must not reach the dependencies.
    environments.install(
        python or sys.executable, ["--force-reinstall", "--no-deps", "--no-index", *wheels], env
    )
    if dependencies:
        environments.install(python or sys.executable, wheels, env, quiet=True)
