"""The commands that write finished wheels again."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from wheelset.cli.arguments.repair import PATCHERS, ZIP_LEVELS
from wheelset.cli.wheel_arguments import apply_settings, wheel_paths
from wheelset.commands.edit.command import GpuOptions, edit_wheels
from wheelset.commands.edit.identity import NewIdentity
from wheelset.commands.repair.command import repair_wheels
from wheelset.commands.repair.options import RepairOptions
from wheelset.commands.split import split_wheel
from wheelset.config.settings import Settings
from wheelset.host.errors import UsageError
from wheelset.link.search import matches_any
from wheelset.link.systems import Patcher
from wheelset.target.python import arch_name

_ARCH_SETS = {"universal2": "x86_64,arm64", "intel": "i386,x86_64"}


def repair(arguments: Namespace) -> None:
    settings = apply_settings(arguments)
    tag = arguments.plat or os.environ.get("AUDITWHEEL_PLAT") or "auto"
    added_dirs = [Path(os.path.abspath(folder)) for folder in _items(arguments.add_path)]
    beside = {".pdb": arguments.include_symbols, ".lib": arguments.include_imports}
    options = RepairOptions(
        exclude=_items(arguments.exclude),
        ignore=arguments.ignore,
        allow_undefined=arguments.allow_undefined,
        platform_tag=None if tag == "auto" else tag,
        only_that_tag=arguments.only_plat,
        strip=arguments.strip,
        clear_execstack=arguments.clear_execstack,
        update_tags=not arguments.no_update_tags,
        allow_pure=arguments.allow_pure_python_wheel,
        check_cpu_level=not arguments.disable_isa_ext_check,
        folder_suffix=arguments.lib_sdir,
        first_dirs=added_dirs + _folders(os.environ.get("AUDITWHEEL_LD_LIBRARY_PATH", "")),
        only_dirs=None if arguments.ldpaths is None else _folders(arguments.ldpaths),
        zip_level=_zip_level(arguments.zip_compression_level, settings),
        patcher=Patcher(arguments.patcher or _variable("AUDITWHEEL_PATCHER", PATCHERS) or "patchelf"),
        ignore_missing=arguments.ignore_missing_dependencies,
        include=_items(arguments.include),
        keep_names=["*"] if arguments.no_mangle_all else _items(arguments.no_mangle),
        beside_suffixes=[suffix for suffix, is_wanted in beside.items() if is_wanted],
        namespace_packages=_items(arguments.namespace_pkg),
        custom_patch=arguments.custom_patch,
        required_archs=_archs(arguments.require_archs),
        macos_version=_required_macos(arguments.require_target_macos_version),
        deployment_target=_macos_version(os.environ.get("MACOSX_DEPLOYMENT_TARGET", "")),
        program_dir=Path(os.path.abspath(arguments.executable_path)) if arguments.executable_path else None,
        keep_run_paths=not arguments.sanitize_rpaths,
    )
    for name in options.include:
        if matches_any(name, options.exclude):
            raise UsageError(f"{name} is both included and excluded", "leave it out of one of the two flags")
    paths = wheel_paths(arguments.wheels)
    _print(repair_wheels(paths, Path(arguments.out_dir), options, settings, dict(os.environ)))


def _items(lists: list[str]) -> list[str]:
    """A list that was written for Windows has semicolons on any host."""
    items = ";".join(lists).replace(os.pathsep, ";").split(";")
    return [item.strip() for item in items if item.strip()]


def _archs(listed: str | None) -> list[str]:
    names = _ARCH_SETS.get(listed or "", listed or "").replace(",", " ")
    return [arch_name(name) for name in names.split()]


def _macos_version(text: str) -> tuple[int, int] | None:
    match = re.fullmatch(r"(\d+)(?:\.(\d+))?(\.\d+)?", text)
    return (int(match[1]), int(match[2] or 0)) if match else None


def _required_macos(text: str | None) -> tuple[int, int] | None:
    version = _macos_version(text or "")
    if text and version is None:
        raise UsageError(f'"{text}" is not a version of macOS', "write one such as 11.0")
    return version


def _folders(listed: str) -> list[Path]:
    """As in LD_LIBRARY_PATH, an empty entry is the working directory."""
    if not listed:
        return []
    return [Path(os.path.abspath(folder)) for folder in listed.split(os.pathsep)]


def _zip_level(flag: str | None, settings: Settings) -> int | None:
    """auditwheel's variable yields to wheelset's own settings, and its flag does not."""
    level = flag
    if level is None and "compression" not in settings.given() and settings.codec is None:
        level = _variable("AUDITWHEEL_ZIP_COMPRESSION_LEVEL", ZIP_LEVELS)
    if level is None:
        return None
    return int(level)


def _variable(name: str, choices: Sequence[str]) -> str | None:
    value = os.environ.get(name)
    if not value:
        return None
    if value not in choices:
        raise UsageError(f'{name} is "{value}"', f"unset it, or use one of: {', '.join(choices)}")
    return value


def split(arguments: Namespace) -> None:
    settings = apply_settings(arguments)
    parts: dict[str, list[str]] = {}
    for item in arguments.part:
        name, _, listed = item.partition("=")
        if not listed:
            raise UsageError(f"--part {item} names no files", "write --part NAME=GLOB,GLOB")
        globs = [glob.strip() for glob in listed.split(",")]
        parts.setdefault(name, []).extend(glob for glob in globs if glob)
    wheel, *others = wheel_paths([arguments.wheel])
    if others:
        raise UsageError(f"{arguments.wheel} names several wheels", "split them one at a time")
    _print(split_wheel(wheel, parts, Path(arguments.out_dir), settings, dict(os.environ)))


def edit(arguments: Namespace) -> None:
    settings = apply_settings(arguments)
    new = NewIdentity(
        name=arguments.name,
        version=arguments.version,
        local=arguments.local,
        build_tag=arguments.build_tag,
        platform_tag=arguments.platform_tag,
        requirements=arguments.add_requirement,
    )
    folder = Path(arguments.out_dir) if arguments.out_dir else None
    gpu = GpuOptions(arguments.gpu_archs, arguments.gpu_optional, arguments.gpu_compress)
    paths = wheel_paths(arguments.wheels)
    _print(edit_wheels(paths, folder, new, settings, dict(os.environ), gpu if any(gpu) else None))


def _print(paths: list[Path]) -> None:
    for path in paths:
        print(path)
