"""Walking the list of producers: to configure, to produce, or only to preview."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wheelset.config.model import Scalar
from wheelset.config.settings import PREFER
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout, empty_submodules
from wheelset.produce.build import Build
from wheelset.produce.build_dir import build_dir_for
from wheelset.produce.environment import check_installed
from wheelset.produce.prebuilt_parts import load_prebuilt_parts
from wheelset.produce.produced import Produced
from wheelset.produce.producers import producers_for
from wheelset.resolve.resolver import resolve_plan
from wheelset.resolve.spec import BuildSpec, Detected, resolve_spec

if TYPE_CHECKING:
    from wheelset.produce.precompiled.wheel import PrecompiledWheel


def resolve_build(spec: BuildSpec, output_folder: Path | None = None) -> Build:
    """Plan a build. A precompiled wheel is found first, since its record answers what this machine cannot."""
    checkout = Checkout.find(spec.project.root, spec.target.env)
    precompiled = None
    if spec.settings.precompiled:
        precompiled = _find_precompiled(spec, checkout)
        if precompiled is None:
            spec = spec.compiling()
        else:
            spec = resolve_spec(spec.request._replace(detected=precompiled.detected(spec.merged.options)))
    plan = resolve_plan(spec, checkout)
    return Build(spec, plan, build_dir_for(plan), precompiled, output_folder)


def _find_precompiled(spec: BuildSpec, checkout: Checkout | None) -> PrecompiledWheel | None:
    # No other build needs these.
    from wheelset.produce.precompiled.locate import find_precompiled
    from wheelset.produce.precompiled.prefer import find_preferred
    from wheelset.produce.precompiled.query import query_for

    if spec.settings.precompiled == PREFER:
        return find_preferred(spec, checkout)
    return find_precompiled(query_for(spec, checkout))


def configure(build: Build, *, may_download: bool = True) -> tuple[Build, Produced]:
    """Run all that must precede the final plan. Returns the build with that plan, and what was produced so far."""
    if not build.precompiled:
        check_installed(build.spec)
        _check_submodules(build)
        _provide_cuda(build, may_download)
    build.prebuilt_parts = load_prebuilt_parts(build.plan, build.build_dir.root / "prebuilt")
    produced = Produced()
    for producer in producers_for(build.plan):
        producer.configure(build, produced)
    produced.configured.update(produced.inputs)
    build = _with_options(build, produced.options)
    _check_decided(build)
    return build, produced


def _provide_cuda(build: Build, may_download: bool) -> None:
    target = build.plan.target
    if target.cuda_wheels:
        from wheelset.produce.toolchain.cuda import provide_cuda

        provide_cuda(target, target.cuda_wheels, may_download=may_download)


def _check_submodules(build: Build) -> None:
    if not build.plan.project.sdist and (empty := empty_submodules(build.plan.root)):
        # Few builds get here, and the others should not pay for reading the project.
        from wheelset.produce.submodules import check_submodules

        check_submodules(build, empty)


def produce(build: Build, produced: Produced) -> None:
    """Add every file of a configured build to `produced`."""
    for producer in producers_for(build.plan):
        producer.produce(build, produced)
    produced.apply_overrides()


def compile_shard(build: Build) -> None:
    for producer in producers_for(build.plan):
        producer.compile_shard(build)


@contextmanager
def compiling(build: Build) -> Iterator[None]:
    """Surrounds all that may run a compiler. It serves the objects folder, and profiles."""
    settings = build.plan.settings
    with ExitStack() as stack:
        if settings.objects and not build.precompiled:
            assert build.toolchain.objects
            stack.enter_context(
                build.toolchain.objects.in_use(build.toolchain.env, is_shard=bool(settings.shard))
            )
        if settings.profile:
            from wheelset.produce.profile.report import profiled

            stack.enter_context(profiled(build))
        yield


def preview(build: Build) -> tuple[Build, Produced]:
    """As much of `configure` and `produce` as can be known with the project and its build dir left as they are."""
    build = build.in_dir(build.build_dir.read_only())
    produced = _previewed(build)
    if produced.options:
        build = _with_options(build, produced.options)
        produced = _previewed(build)
    return build, produced


def _previewed(build: Build) -> Produced:
    produced = Produced()
    for producer in producers_for(build.plan):
        producer.preview(build, produced)
    return produced


def _with_options(build: Build, decided: dict[str, Scalar]) -> Build:
    if not decided:
        return build
    draft = build.plan
    spec = resolve_spec(build.spec.request._replace(detected=Detected(decided)))
    plan = resolve_plan(spec, draft.checkout)
    if plan.cmake != draft.cmake or plan.settings != draft.settings:
        names = ", ".join(name for name in decided if name in draft.tested)
        raise WheelsetError(
            f"CMake changed the option {names}, "
            "and a `when` block that tests it changes how CMake itself is configured",
            "set the option yourself to the value that CMake chooses, with -C NAME=VALUE or as its default",
        )
    return build.with_plan(spec, plan)


def _check_decided(build: Build) -> None:
    if not build.plan.undecided_options:
        return
    name = build.plan.undecided_options[0]
    use = "a template holds" if name in build.spec.options_in_templates() else "a condition tests"
    reason = "there is no CMake build to decide it"
    if build.precompiled:
        reason = "the precompiled wheel has no record of it"
    raise WheelsetError(
        f'{use} the option {name}, which is "auto", and {reason}', f"set it, such as with -C {name}=on"
    )
