"""What must be installed before a build. The `get_requires` hooks run this, so it imports little."""

from __future__ import annotations

from contextlib import suppress

from wheelset.config.settings import PREFER
from wheelset.produce.producers import Requirements, compiling_producers, precompiled_producers
from wheelset.resolve.spec import BuildSpec
from wheelset.target import tools


def isolated_build_requires(spec: BuildSpec) -> list[str]:
    """What a frontend must install beyond build-system.requires."""
    if spec.settings.precompiled == PREFER and not _has_preferred_wheel(spec):
        spec = spec.compiling()
    lines = package_requires(spec) + missing_programs(spec)
    target = spec.target
    if target.cuda_wheels:
        from wheelset.produce.toolchain.cuda import cuda_requires

        lines += cuda_requires(spec, target.cuda_wheels)
    has_isal_wheel = target.host.arch in ("x86_64", "aarch64") and target.python.implementation == "cpython"
    if spec.settings.compression == "fast" and not spec.settings.codec and has_isal_wheel:
        lines.append("isal")
    if spec.config.gpu_archs:
        # For reading the kernels of a container that has nothing for one of the GPUs.
        lines += ["lz4", "backports.zstd; python_version < '3.14'"]
    if target.platform.os == "windows" and any(item.may_need_editing for item in _of_producers(spec)):
        lines.append("delvewheel" + tools.DELVEWHEEL)
    return lines


def _has_preferred_wheel(spec: BuildSpec) -> bool:
    """Searching this early spares a build that compiles nothing the download of torch, CMake or a toolkit."""
    from wheelset.host.git import Checkout
    from wheelset.produce.precompiled.prefer import find_preferred

    return find_preferred(spec, Checkout.find(spec.project.root, spec.target.env)) is not None


def package_requires(spec: BuildSpec, *, only_essential: bool = False) -> list[str]:
    """Distributions that the build imports or compiles against, beyond build-system.requires."""
    if spec.settings.precompiled:
        return []
    lines = _build_requires(spec)
    for config in (spec.config, *spec.merged.undecided):
        lines += [name for name, kind in config.pins.items() if kind != "none"]
    for requirements in _of_producers(spec):
        dispensable = requirements.optional_packages if only_essential else ()
        lines += [line for line in requirements.packages if line not in dispensable]
    if spec.target.cross and spec.target.cross.zig:
        lines.append("ziglang")
    return list(dict.fromkeys(lines))


def _build_requires(spec: BuildSpec) -> list[str]:
    """Less those whose templates need what is not installed yet. The build itself reports that."""
    lines = spec.config.build_requires
    if not spec.templates_used("build-requires"):
        return list(lines)
    # These are slow to import, and few projects get here.
    from wheelset.host.git import Checkout
    from wheelset.resolve.templates import Templates, Unavailable

    templates = Templates(spec, Checkout.find(spec.project.root, spec.target.env))
    filled = []
    for line in lines:
        with suppress(Unavailable):
            filled.append(str(templates.fill(line)))
    return filled


def missing_programs(spec: BuildSpec) -> list[str]:
    """The programs that the build may run and this machine lacks, as requirements."""
    target = spec.target
    programs: dict[str, str] = {}
    for requirements in _of_producers(spec):
        programs |= requirements.programs
        if requirements.may_need_editing and target.platform.os == target.host.os == "linux":
            programs["patchelf"] = tools.PATCHELF
    return [
        name + versions
        for name, versions in sorted(programs.items())
        if not tools.find_tool(name, versions, target.python, target.env)
    ]


def _of_producers(spec: BuildSpec) -> list[Requirements]:
    """Of every producer that may run, whatever CMake will decide."""
    if spec.settings.precompiled:
        producers = precompiled_producers(spec.config)
    else:
        producers = compiling_producers(spec.config, spec.cmake)
        for block in spec.merged.undecided:
            producers += compiling_producers(block, cmake=None)
    return [producer.requires(spec) for producer in producers]
