"""What the PEP 517 and PEP 660 hooks do. The project is in the working directory."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from wheelset import pipeline
from wheelset.archive import codecs
from wheelset.archive.wheelfile import default_generator, wheel_file
from wheelset.config.model import BuildConfig
from wheelset.config.table import Affects, Templating
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.produce.run import configure, resolve_build
from wheelset.resolve.job import Goal, Job
from wheelset.resolve.load import hook_invocation, make_request
from wheelset.resolve.plan import Plan, WheelPlan
from wheelset.resolve.spec import BuildSpec, resolve_spec
from wheelset.wheel.wheel import Tag, WheelName

ConfigSettings = Mapping[str, str | list[str]] | None


def prepare_metadata(folder: str, config_settings: ConfigSettings, *, editable: bool = False) -> str:
    request = make_request(Path(), hook_invocation(config_settings))
    build = resolve_build(resolve_spec(request._replace(editable=editable)))
    if _metadata_waits_for_cmake(build.spec):
        with build.build_dir.hold(fresh=build.plan.settings.fresh):
            build, _ = configure(build, may_download=False)
    wheel = build.plan.only or build.plan.main
    dist_info = Path(folder, f"{WheelName(wheel.name, build.plan.version).stem}.dist-info")
    files = {**wheel.dist_info, "WHEEL": _expected_wheel_file(build.plan, wheel)}
    for path, text in files.items():
        (dist_info / path).parent.mkdir(parents=True, exist_ok=True)
        (dist_info / path).write_bytes(text.encode())
    return dist_info.name


def _expected_wheel_file(plan: Plan, planned: WheelPlan) -> str:
    """PEP 517 wants a whole dist-info folder. The tag follows from binaries that do not exist yet, so it is a forecast."""
    config = plan.config
    python = plan.target.python
    tag = Tag()
    if config.python_tag and config.python_tag.endswith("-none"):
        tag = Tag(*config.python_tag.split("-"))
    elif plan.compiles and plan.stable_abi:
        tag = Tag(plan.stable_abi.python_tag, plan.stable_abi.abi_tag)
    elif plan.compiles or plan.differs_by_python:
        tag = Tag(python.tag, python.abi)
    is_pure = config.pure
    if is_pure is None:
        differs = plan.differs_by_platform or plan.differs_by_python
        is_pure = not (plan.compiles or config.commands or config.parts or differs)
    if not is_pure:
        tag = tag._replace(platform=plan.target.platform.tag)
    compressor = codecs.compressor(plan.settings.compression, plan.settings.codec)
    return wheel_file(WheelName(planned.name, plan.version, tag), default_generator(compressor), is_pure)


def _metadata_waits_for_cmake(spec: BuildSpec) -> bool:
    """Whether a block or a template that uses an "auto" option can change the metadata."""
    keys = [name for name, key in BuildConfig.keys.items() if key.field or key.templates is Templating.STRICT]
    in_templates = spec.options_in_templates(*keys, "parts", "libraries")
    if any(name in spec.undecided_options for name in in_templates):
        return True
    # Import names follow from the files.
    if "import-names" in spec.project.dynamic:
        return bool(spec.merged.undecided)
    return any(block.given_affecting(Affects.METADATA) for block in spec.merged.undecided)


def build_wheel(folder: str, config_settings: ConfigSettings, metadata: str | None) -> str:
    return _build(Goal.ONE_WHEEL, folder, config_settings, metadata)


def build_editable(folder: str, config_settings: ConfigSettings, metadata: str | None) -> str:
    return _build(Goal.EDITABLE, folder, config_settings, metadata)


@report.ending_with_summary()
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
