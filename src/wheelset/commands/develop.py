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
from wheelset.config.choices import Call
from wheelset.host.errors import UsageError
from wheelset.host.storage import Outputs
from wheelset.pack.editable.install import make_editable
from wheelset.pack.wheels import make_wheels
from wheelset.pack.write import packing_for
from wheelset.produce.run import Build
from wheelset.resolve.load import start
from wheelset.target import Target, environments
from wheelset.wheel.content import Generated
from wheelset.wheel.wheel import WheelName


def build_editable(call: Call, folder: str, promised: str | None) -> str:
    return _editable(hooks.bound_build(call, promised), Path(folder), promised)


def _editable(build: Build, folder: Path, promised: str | None = None) -> str:
    if build.plan.release or build.plan.target.cross:
        raise UsageError(
            "an editable install is one whole wheel for this machine", "leave out release, part and target"
        )
    with build.holding(), Outputs(folder) as outputs:
        assembly = build.assemble()
        hooks.check_promise(build.plan, promised)
        (result,) = make_wheels(assembly, edit_init=False)
        skipped = (path for path, _ in assembly.context.collector.skipped)
        wheel = make_editable(
            build.plan, result.wheel, assembly.produced, result.loaders, skipped, build.workspace.root
        )
        write_wheel(outputs.add(wheel.id.filename), wheel, packing_for(build.plan.settings, build.plan.epoch))
    return wheel.id.filename


def develop(root: Path, call: Call, python: str | None, *, refresh: bool, dependencies: bool) -> None:
    """With `refresh`, only bring the tree of an earlier install up to date."""
    build = Build(start(root, call, python))
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        name = _editable(build, Path(folder))
        if not refresh:
            _install([Path(folder, name)], python, call.env, dependencies)
            _mark_editable(Target.probe(python, call.env), WheelName.parse(name).name, build.plan.root)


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


def install(root: Path, call: Call, python: str | None, *, dependencies: bool) -> None:
    selection = start(root, call._replace(flags={**call.flags, "release": "true"}), python)
    with tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        wheels = [path for path in build_set([selection], Path(folder)) if path.suffix == ".whl"]
        plain = [path for path in wheels if WheelName.parse(path.name).label is None]
        # Installers refuse a variant label in a file name, and need it only to choose among wheels.
        _install(
            plain or [path.rename(path.with_name(path.stem.rpartition("-")[0] + ".whl")) for path in wheels],
            python,
            call.env,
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
