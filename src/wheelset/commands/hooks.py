"""What the PEP 517 and PEP 660 hooks do. The project is in the working directory."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from wheelset import pipeline
from wheelset.config.table import Affects
from wheelset.host.errors import WheelsetError
from wheelset.produce.run import configure, resolve_build
from wheelset.resolve.job import Goal, Job
from wheelset.resolve.load import hook_invocation, load_spec
from wheelset.resolve.spec import BuildSpec
from wheelset.wheel.wheel import WheelName

ConfigSettings = Mapping[str, str | list[str]] | None


def prepare_metadata(folder: str, config_settings: ConfigSettings) -> str:
    build = resolve_build(load_spec(Path(), hook_invocation(config_settings)))
    if _metadata_waits_for_cmake(build.spec):
        with build.build_dir.hold(fresh=build.plan.settings.fresh):
            build, _ = configure(build)
    wheel = build.plan.only or build.plan.main
    dist_info = Path(folder, f"{WheelName(wheel.name, build.plan.version).stem}.dist-info")
    for path, text in wheel.dist_info.items():
        (dist_info / path).parent.mkdir(parents=True, exist_ok=True)
        (dist_info / path).write_bytes(text.encode())
    return dist_info.name


def _metadata_waits_for_cmake(spec: BuildSpec) -> bool:
    """Whether a block that tests an "auto" option can change the metadata."""
    # Import names follow from the files.
    if "import-names" in spec.project.dynamic:
        return bool(spec.merged.undecided)
    return any(block.given_affecting(Affects.METADATA) for block in spec.merged.undecided)


def build_wheel(folder: str, config_settings: ConfigSettings, metadata: str | None) -> str:
    return _build(Goal.ONE_WHEEL, folder, config_settings, metadata)


def build_editable(folder: str, config_settings: ConfigSettings, metadata: str | None) -> str:
    return _build(Goal.EDITABLE, folder, config_settings, metadata)


def _build(goal: Goal, folder: str, config_settings: ConfigSettings, metadata: str | None) -> str:
    promised = Path(metadata) if metadata else None
    job = Job(Path(), hook_invocation(config_settings), goal, promised_metadata=promised)
    written = pipeline.run(job, Path(folder))
    if not written:
        # A hook has no way to succeed without a wheel.
        raise WheelsetError(
            "stopped after configuring, as configure-only asks",
            "`wheelset build --configure-only` does the same without failing",
        )
    return written[0].name
