"""Wheels that would install well and lack what they are for."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from wheelset.binary import read_binary
from wheelset.config.project import layers
from wheelset.host import patterns, report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.other_builds import find_other_build, setup_py_compiles
from wheelset.link.linker import LinkedWheel
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry, installed_path

_MODULE_SUFFIXES = (".so", ".pyd", ".dylib", ".dll")
# Every distribution that installs one of these shares it with all the others.
_SHARED_FOLDERS = ("bin", "include", "lib", "lib64", "share", "src")
_PACKAGE_PARENTS = ("src", "python", "")
# Projects keep these as packages, and do not ship them.
_NOT_SHIPPED = (
    "test", "tests", "testing", "doc", "docs", "example", "examples", "benchmark", "benchmarks", "scripts", "tools",
    "third_party", "vendor",
)  # fmt: skip


def check_contents(build: Build, produced: Produced, linked: list[LinkedWheel]) -> None:
    if build.plan.parts_alone:
        return
    entries = [entry for result in linked for entry in result.wheel.manifest]
    packed_modules = {module for result in linked for node in result.nodes for module in node.binary.modules}
    # Reading CMake's targets would slow every `pip install`, and one module left out is seldom a mistake.
    if not build.precompiled and (build.plan.release or not packed_modules):
        _check_modules(build, produced, entries, packed_modules)
    if not any(result.nodes for result in linked):
        _check_other_build(build)
    _warn_of_shared_folders(entries)
    _warn_of_packages(build, entries)


def _check_other_build(build: Build) -> None:
    """A wheel without binaries, from a project whose build system nothing has run."""
    config = build.plan.project.config
    if build.plan.cmake or build.plan.config.pure is not None:
        return
    if any(table.commands or table.extensions for _, table in layers(config)):
        return
    root = build.plan.root
    if other := find_other_build(root):
        cause = f"the project has {other.marker_in(root)}, but nothing runs {other.name}"
        remedy = other.remedy
    elif setup_py_compiles(root):
        cause = "setup.py declares extension modules, but wheelset does not run setup.py"
        remedy = "`wheelset init` translates it into pyproject.toml"
    else:
        return
    message = f"{cause}, so the wheel holds no native code"
    hint = f"{remedy}. If the wheel needs no native code, write pure = true under [tool.wheelset]"
    # Whoever has only changed the backend's name cannot have meant this.
    if not config.given():
        raise WheelsetError(message, hint)
    report.warn(message, hint)


def _check_modules(build: Build, produced: Produced, entries: list[Entry], packed: set[str]) -> None:
    file_names = {posixpath.basename(entry.path) for entry in entries}
    left_out = []
    for path in sorted(_compiled_libraries(build, produced)):
        if os.path.basename(path) not in file_names and not packed.issuperset(_modules_in(path)):
            left_out.append(os.path.basename(path))
    if not left_out:
        return
    hint = (
        "add an install() rule or a [[tool.wheelset.files]] rule, "
        "and check that tool.wheelset.exclude does not match it; to skip building a module, "
        "list the other targets in cmake.targets"
    )
    if packed:
        report.warn("these Python modules were compiled, and are not in the wheel:" + listing(left_out), hint)
        return
    message = "the build compiled Python modules, and the wheel holds none of them:" + listing(left_out)
    if build.plan.release:
        raise WheelsetError(message, hint)
    report.warn(message, hint)


def _compiled_libraries(build: Build, produced: Produced) -> set[str]:
    """Those of CMake and of commands. An extension is always packed."""
    paths = set(produced.generated)
    if cmake := build.plan.cmake:
        # A build without CMake need not import what reads its answers.
        from wheelset.produce.cmake.replies import FileApi

        api = FileApi(build.build_dir.cmake, build.path(cmake.source_dir), build.plan.settings.build_type)
        paths.update(api.shared_libraries(cmake.targets))
    return {path for path in paths if path.endswith(_MODULE_SUFFIXES) and os.path.isfile(path)}


def _modules_in(path: str) -> tuple[str, ...]:
    try:
        binary = read_binary(OnDisk(path), path)
    except WheelsetError:
        # What is not shipped need not be sound.
        return ()
    return binary.modules if binary else ()


def _warn_of_shared_folders(entries: list[Entry]) -> None:
    paths = [installed_path(entry.path) for entry in entries]
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    if shared := [f"{name}/" for name in _SHARED_FOLDERS if name in tops]:
        report.warn(
            f"the wheel puts {', '.join(shared)} at the top of site-packages, where other distributions may clash with it",
            "install those files into your package (cmake.install-dir moves all that CMake installs), "
            "or list them in tool.wheelset.exclude",
        )


def _warn_of_packages(build: Build, entries: list[Entry]) -> None:
    inits = {installed_path(entry.moved_from or entry.path) for entry in entries if "__init__." in entry.path}
    packed_names = {posixpath.basename(posixpath.dirname(path)) for path in inits}
    tops = {installed_path(entry.path).partition("/")[0] for entry in entries}
    for package in _plain_packages(build):
        if package.name in packed_names or _is_accounted_for(build, package, entries):
            continue
        # Whoever lists the packages has passed over the other folders at the top, unless the wheel needs one.
        is_expected = package.name in tops or package.parent != build.plan.root
        if is_expected or "packages" not in build.plan.project.config.given():
            spelling = package.relative_to(build.plan.root).as_posix()
            report.warn(
                f"the Python package {spelling} is not in the wheel",
                f'add "{spelling}" to tool.wheelset.packages, or "/{package.name}/" to tool.wheelset.exclude',
            )


def _plain_packages(build: Build) -> Iterator[Path]:
    for parent in _PACKAGE_PARENTS:
        for init in sorted((build.plan.root / parent).glob("*/__init__.py")):
            package = init.parent
            if package.name.isidentifier() and package.name not in (*_NOT_SHIPPED, *_PACKAGE_PARENTS):
                yield package


def _is_accounted_for(build: Build, package: Path, entries: list[Entry]) -> bool:
    """Whether it is excluded or ignored, packed under another name, or packed by another variant."""
    if patterns.gitignore(build.plan.config.exclude)(f"{package.name}/__init__.py"):
        return True
    tables = [build.plan.config, *(table for _, table in layers(build.plan.project.config))]
    sources = [build.plan.root / source for table in tables for source in table.package_sources.values()]
    if any(package.is_relative_to(source) or source.is_relative_to(package) for source in sources):
        return True
    init = str(package / "__init__.py")
    is_copied = any(isinstance(entry.content, OnDisk) and entry.content.path == init for entry in entries)
    return is_copied or build.ignored(init)
