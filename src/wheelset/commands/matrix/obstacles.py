"""What keeps this machine from explaining or building a cell."""

from __future__ import annotations

from packaging.specifiers import SpecifierSet

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.environment import check_installed, in_own_environment
from wheelset.resolve.job import Job, load_specs
from wheelset.resolve.requirements import pin_kinds
from wheelset.resolve.spec import BuildSpec, Cell
from wheelset.resolve.toolkit_sources import toolkit_hint
from wheelset.resolve.toolkits import required_toolkits
from wheelset.resolve.variants import toolkits_of_variant, uses_torch, version_in_name
from wheelset.target.cross import python_objection


def why_not_planned(job: Job, cell: Cell) -> str | None:
    """Why the steps of a cell cannot be worked out here. Its forecast must have shown that it is valid."""
    if cell.torch:
        return "`wheelset plan` does not install torch"
    try:
        (spec,) = load_specs(job.narrowed_to([cell]))
        if spec.settings.precompiled:
            return None
        _check_toolkits(spec, required_toolkits(spec.project.root, spec.config))
    except WheelsetError as error:
        return error.problems[0][0]
    if not cell.has_own_environment:
        for name in pin_kinds(spec.config):
            if not spec.target.installed.get(name):
                return f"{name} is not installed"
    return None


def why_not_built(job: Job, cell: Cell) -> str | None:
    """Why a cell cannot be built here. If it can, its environment has been made."""
    try:
        (spec,) = load_specs(job.narrowed_to([cell]))
        if not spec.settings.precompiled:
            _check_toolkits(spec, _toolkits_to_build(spec))
            _check_cross_build(spec)
        if cell.has_own_environment:
            in_own_environment(spec)
        elif not spec.settings.precompiled:
            check_installed(spec)
    except WheelsetError as error:
        message, hint = error.problems[0]
        return f"{message}; {hint}" if hint else message
    return None


def _toolkits_to_build(spec: BuildSpec) -> dict[str, str]:
    ranges = required_toolkits(spec.project.root, spec.config)
    if spec.variant and spec.cmake:
        # CMake's files do not say what they need, but a name such as cu130 does.
        ranges = toolkits_of_variant(spec.project, spec.variant) | ranges
    for kind in ranges:
        named = version_in_name(kind, spec.variant)
        # Otherwise a machine with CUDA 13 would build the cell cu128, and its wheel would lie.
        if named and not (spec.config.toolkit or "").removeprefix(kind).strip():
            ranges[kind] = f"=={named}.*"
    return ranges


def _check_toolkits(spec: BuildSpec, ranges: dict[str, str]) -> None:
    """A toolkit that PyPI can supply counts as present, if `cuda-toolkit` allows that."""
    for kind, accepted in ranges.items():
        found = spec.toolkit_version(kind)
        must_be_wheels = kind == "cuda" and spec.settings.cuda_toolkit == "pypi" and _compiles(spec)
        if found is None:
            obstacle = "no such toolkit is present"
        elif not SpecifierSet(accepted).contains(found):
            obstacle = f"{found} is present"
        elif must_be_wheels and not spec.target.cuda_wheels:
            obstacle = "cuda-toolkit=pypi has no wheels for it"
        else:
            continue
        hint = toolkit_hint(kind, accepted, spec.settings, spec.target)
        raise WheelsetError(f"it needs {kind}{accepted}, and {obstacle}", hint)


def _compiles(spec: BuildSpec) -> bool:
    return bool(spec.cmake or spec.config.extensions)


def _check_cross_build(spec: BuildSpec) -> None:
    target = spec.target
    if not target.cross or not _compiles(spec):
        return
    is_foreign = (target.platform.os, target.platform.arch) != (target.host.os, target.host.arch)
    if is_foreign and uses_torch(spec.project):
        raise WheelsetError(
            f"it needs torch's libraries for {target.platform.tag}", "build it on that platform"
        )
    if target.platform.os != target.host.os and (toolkits := _toolkits_to_build(spec)):
        raise WheelsetError(
            f"it needs {' and '.join(toolkits)} for {target.platform.tag}", "build it on that platform"
        )

    # A project that uses no Python says so with its tag, or cannot be told from one that does.
    needs_headers = spec.config.extensions or not (spec.config.python_tag or "").endswith("-none")
    if needs_headers and (objection := python_objection(target)):
        raise WheelsetError(*objection)
    wanted = (spec.cell.python or "").removesuffix("t")
    if wanted.startswith("3.") and not f"{target.python.dotted}.".startswith(f"{wanted}."):
        raise WheelsetError(f"target-python is Python {target.python.dotted}")

    user_chose = any(target.env.get(name, "").strip() for name in ("CC", "CXX", "CMAKE_TOOLCHAIN_FILE"))
    compiler = f"{target.cross.prefix}-gcc"
    if target.cross.prefix and not user_chose and not process.which(compiler, target.env):
        raise WheelsetError(f"{compiler} is not installed", target.cross.how_to_install)
