"""What the PEP 517 and PEP 660 hooks do. The project is in the working directory."""

from __future__ import annotations

from pathlib import Path

from wheelset.config.choices import Call
from wheelset.host.errors import WheelsetError
from wheelset.host.storage import Outputs
from wheelset.pack.wheels import make_wheels
from wheelset.pack.write import SetWriter
from wheelset.produce.run import Build
from wheelset.resolve.load import make_request, start
from wheelset.resolve.plan import Plan
from wheelset.resolve.selection import select
from wheelset.wheel.wheel import Fields, WheelName


def prepare_metadata(call: Call, folder: str) -> str:
    build = Build(start(Path(), call))
    if build.metadata_waits:
        with build.holding():
            build.configure()
    wheel = build.plan.only or build.plan.main
    name = f"{WheelName(wheel.name, build.plan.version).stem}.dist-info"
    for path, text in wheel.dist_info.items():
        Path(folder, name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name, path).write_bytes(text.encode())
    return name


def bound_build(call: Call, promised: str | None) -> Build:
    """A build whose version is the one that the metadata hook gave, whatever the clock says now."""
    version = Fields(_promised(promised, "METADATA")).get("Version") or None
    build = Build(select(make_request(Path(), call)._replace(version=version)))
    if build.plan.settings.configure_only:
        with build.holding():
            build.configure()
        raise WheelsetError(
            f"stopped after configuring {build.workspace.cmake}, as configure-only asks",
            "`wheelset build --configure-only` does the same without failing",
        )
    return build


def check_promise(plan: Plan, promised: str | None) -> None:
    wheel = plan.only or plan.main
    for name in ("METADATA", "entry_points.txt") if _promised(promised, "METADATA") else ():
        before, after = _promised(promised, name).splitlines(), wheel.dist_info.get(name, "").splitlines()
        if before != after:
            line = next(
                (line for line in [*after, *before] if (line in before) != (line in after)),
                "the order of lines",
            )
            raise WheelsetError(
                f"{name} has changed since the installer asked for it: {line}",
                'if CMake may overrule an option that a condition tests, give that option default = "auto"',
            )


def _promised(folder: str | None, name: str) -> str:
    return Path(folder, name).read_bytes().decode() if folder and Path(folder, name).is_file() else ""


def build_wheel(call: Call, folder: str, promised: str | None) -> str:
    build = bound_build(call, promised)
    with build.holding(), Outputs(Path(folder)) as outputs:
        assembly = build.assemble()
        check_promise(build.plan, promised)
        results, writer = make_wheels(assembly), SetWriter(outputs)
        wanted = next(
            result for result in results if result.wheel.id.name == (build.plan.only or build.plan.main).name
        )
        writer.write(build, wanted)
        if build.plan.release and build.plan.settings.verify:
            writer.verify(build, results)
    return wanted.wheel.id.filename
