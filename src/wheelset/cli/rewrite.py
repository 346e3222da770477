"""The commands that write finished wheels again."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from wheelset.cli.wheel_arguments import apply_settings, wheel_paths
from wheelset.commands.edit.command import edit_wheels
from wheelset.commands.edit.identity import NewIdentity
from wheelset.commands.repair import RepairOptions, repair_wheels
from wheelset.commands.split import split_wheel
from wheelset.host.errors import UsageError


def repair(arguments: Namespace) -> None:
    settings = apply_settings(arguments)
    tag = arguments.plat or os.environ.get("AUDITWHEEL_PLAT") or "auto"
    options = RepairOptions(
        exclude=arguments.exclude,
        ignore=arguments.ignore,
        platform_tag=None if tag == "auto" else tag,
        only_that_tag=arguments.only_plat,
        strip=arguments.strip,
        clear_execstack=arguments.clear_execstack,
    )
    paths = wheel_paths(arguments.wheels)
    _print(repair_wheels(paths, Path(arguments.out_dir), options, settings, dict(os.environ)))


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
    _print(edit_wheels(wheel_paths(arguments.wheels), folder, new, settings, dict(os.environ)))


def _print(paths: list[Path]) -> None:
    for path in paths:
        print(path)
