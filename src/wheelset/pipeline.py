"""The stages of a build, in order."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from wheelset.config.settings import Settings
from wheelset.host import report
from wheelset.host.errors import UsageError
from wheelset.host.storage import Outputs
from wheelset.pack.assemble import assemble
from wheelset.pack.build_writer import BuildOutputs, Written
from wheelset.pack.finish import FinishOptions, finish
from wheelset.pack.summary import editable_summary
from wheelset.pack.wheels import finish_options, split_build
from wheelset.produce.build import Build
from wheelset.produce.environment import in_own_environment
from wheelset.produce.run import compile_shard, compiling, configure, produce, resolve_build
from wheelset.resolve.job import Goal, Job, check_distinct, check_promise, load_specs
from wheelset.resolve.unfinished import refuse_unfinished


def run(job: Job, folder: Path, earlier: dict[str, Written] | None = None) -> list[Path]:
    """Write a job's wheels to `folder`: all of them, or none.

    Jobs that make one release share `earlier`, so that none replaces a wheel of another.
    """
    # Load and resolve every build first, so that a mistake in the last costs no compiling.
    specs = load_specs(job)
    for spec in specs:
        refuse_unfinished(spec.config)
        _check_shard(job, spec.settings)
    if job.pythons or job.torches:
        specs = [in_own_environment(spec) for spec in specs]
    builds = [resolve_build(spec, folder) for spec in specs]
    check_distinct([build.plan for build in builds])

    with Outputs(folder) as outputs, BuildOutputs(job, outputs, earlier) as written:
        for draft in builds:
            _announce(draft, builds)
            with draft.build_dir.hold(fresh=_starts_afresh(draft, builds)), compiling(draft):
                # Produce. Configuring may decide options, and only then is the plan final.
                build, produced = configure(draft)
                if build.plan.settings.configure_only:
                    _report_configured(build)
                    continue
                refuse_unfinished(build.plan.config)
                check_promise(job, build.plan)
                if build.plan.settings.shard:
                    compile_shard(build)
                    continue
                written.start_early(build)
                produce(build, produced)
                # Assemble and split.
                manifest = assemble(build, produced.entries)
                wheel_set = split_build(build, produced, manifest)
                # Link and write, as the commands for finished wheels do.
                options = _with_pruning(finish_options(build, produced, wheel_set, job.goal), build, job)
                linked = finish(wheel_set, options, written.writer_for(build, produced))
                if job.goal is Goal.EDITABLE:
                    written.summaries += map(editable_summary, linked)
        written.add_variant_indexes()
    for summary in written.summaries:
        report.add_to_summary(*summary)
    return outputs.paths


def _with_pruning(options: FinishOptions, build: Build, job: Job) -> FinishOptions:
    if not build.plan.config.gpu_archs or job.goal is Goal.EDITABLE:
        return options
    # Few builds need what rewrites fat binaries.
    from wheelset.pack.gpu.project import prune_build

    return options._replace(prune=partial(prune_build, build))


def _check_shard(job: Job, settings: Settings) -> None:
    if settings.shard and job.goal is not Goal.RELEASE:
        raise UsageError(
            "the shard setting compiles only a share of the sources and writes no wheel, but an installer needs one",
            "leave it out here, or run `wheelset build --shard K/N --objects DIR`",
        )
    if settings.shard and not settings.objects:
        raise UsageError(
            "a shard needs a folder for its objects, from which the final build takes them",
            "add --objects DIR",
        )
    if settings.shard and settings.precompiled:
        raise UsageError(
            "shard and precompiled are both set, but a shard compiles and a precompiled build does not",
            "leave one of the two settings out",
        )


def _announce(build: Build, builds: list[Build]) -> None:
    if len(builds) > 1:
        plan = build.plan
        message = f"building {plan.main.name} {plan.version} for Python {plan.target.python.dotted}"
        if plan.cell.target:
            message += f" on {plan.cell.target}"
        report.step(message)


def _starts_afresh(build: Build, builds: list[Build]) -> bool:
    """Builds for several Pythons share a build dir, and only the first may empty it."""
    first = next(other for other in builds if other.build_dir.root == build.build_dir.root)
    return build.plan.settings.fresh and build is first


def _report_configured(build: Build) -> None:
    if build.precompiled or build.plan.cmake is None:
        raise UsageError(
            "configure-only is set, and this build does not use CMake", "leave out --configure-only"
        )
    report.step(f"configured {build.build_dir.cmake}; `ccmake` can edit it")
