"""What the PEP 517 and PEP 660 hooks do. The project is in the working directory."""

from __future__ import annotations

from pathlib import Path

from wheelset.config.overrides import Invocation
from wheelset.host.errors import WheelsetError
from wheelset.host.storage import Outputs
from wheelset.pack.wheels import make_wheels
from wheelset.pack.write import SetWriter
from wheelset.produce.run import Run
from wheelset.resolve.load import make_request, start
from wheelset.resolve.plan import Plan
from wheelset.resolve.spec import resolve_spec
from wheelset.wheel.wheel import Fields, WheelName


def prepare_metadata(invocation: Invocation, folder: str) -> str:
    run = Run(start(Path(), invocation))
    if run.metadata_waits:
        with run.holding():
            run.configure()
    wheel = run.plan.only or run.plan.main
    name = f"{WheelName(wheel.name, run.plan.version).stem}.dist-info"
    for path, text in wheel.dist_info.items():
        Path(folder, name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name, path).write_bytes(text.encode())
    return name


def bound_build(invocation: Invocation, promised: str | None) -> Run:
    """A build whose version is the one that the metadata hook gave, whatever the clock says now."""
    version = Fields(_promised(promised, "METADATA")).get("Version") or None
    run = Run(resolve_spec(make_request(Path(), invocation)._replace(version=version)))
    if run.plan.settings.configure_only:
        with run.holding():
            run.configure()
        raise WheelsetError(
            f"stopped after configuring {run.build_dir.cmake}, as configure-only asks",
            "`wheelset build --configure-only` does the same without failing",
        )
    return run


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


def build_wheel(invocation: Invocation, folder: str, promised: str | None) -> str:
    run = bound_build(invocation, promised)
    with run.holding(), Outputs(Path(folder)) as outputs:
        assembly = run.assemble()
        check_promise(run.plan, promised)
        results, writer = make_wheels(assembly), SetWriter(outputs)
        wanted = next(
            result for result in results if result.wheel.id.name == (run.plan.only or run.plan.main).name
        )
        writer.write(run, wanted)
        if run.plan.release and run.plan.settings.verify:
            writer.verify(run, results)
    return wanted.wheel.id.filename
