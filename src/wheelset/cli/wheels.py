"""The commands that work on any wheel."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.errors import UsageError


def wheel_paths(words: list[str]) -> list[Path]:
    """Folders are opened, and patterns expanded, which Windows shells leave to the program."""
    paths: list[Path] = []
    for word in words:
        found = sorted(Path(word).glob("*.whl")) if os.path.isdir(word) else patterns.expand(Path(), word)
        if not found:
            raise UsageError(
                f"{word} {'holds no wheel' if os.path.isdir(word) else 'does not exist'}",
                "check the path's spelling",
            )
        paths += found
    return list(dict.fromkeys(paths))


def _print(paths: list[Path]) -> None:
    for path in paths:
        print(path)


def check(arguments: Namespace) -> int:
    from wheelset.cli.render import render_verdict
    from wheelset.commands.check.checker import check_wheels
    from wheelset.target import Target

    verdicts = check_wheels(
        wheel_paths(arguments.wheels),
        Target.probe(None, dict(os.environ)),
        pypi=arguments.pypi,
        excluded=arguments.exclude,
    )
    if arguments.json:
        rows = [
            {
                "wheel": v.wheel,
                "ok": v.ok,
                "platform-tag": v.platform_tag,
                "tag-reason": v.tag_reason,
                "findings": list(map(asdict, v.findings)),
            }
            for v in verdicts
        ]
        print(json.dumps({"format": 1, "wheels": rows}, indent=2))
    else:
        print("\n".join(map(render_verdict, verdicts)))
    return int(not all(verdict.ok for verdict in verdicts))


def repair(arguments: Namespace) -> None:
    from wheelset.commands import finished
    from wheelset.config.model import Libraries

    libraries = Libraries(
        system=arguments.exclude, ignore=arguments.ignore, clear_execstack=arguments.clear_execstack
    )
    tag = arguments.plat or os.environ.get("AUDITWHEEL_PLAT") or "auto"
    wanted = finished.Repair(libraries, None if tag == "auto" else tag, arguments.only_plat, arguments.strip)
    _print(finished.repair(wheel_paths(arguments.wheels), Path(arguments.out_dir), wanted, dict(os.environ)))


def split(arguments: Namespace) -> None:
    from wheelset.commands import finished

    parts: dict[str, list[str]] = {}
    for item in arguments.part:
        name, _, globs = item.partition("=")
        if not globs:
            raise UsageError(f"--part {item} names no files", "write --part NAME=GLOB,GLOB")
        parts.setdefault(name, []).extend(filter(None, map(str.strip, globs.split(","))))
    wheel, *more = wheel_paths([arguments.wheel])
    if more:
        raise UsageError(f"{arguments.wheel} names several wheels", "split them one at a time")
    _print(finished.split(wheel, parts, Path(arguments.out_dir), dict(os.environ)))


def edit(arguments: Namespace) -> None:
    from wheelset.commands import finished
    from wheelset.commands.edit.identity import NewIdentity

    new = NewIdentity(
        arguments.name,
        arguments.version,
        arguments.local,
        arguments.build_tag,
        arguments.platform_tag,
        arguments.add_requirement,
    )
    folder = Path(arguments.out_dir) if arguments.out_dir else None
    _print(finished.edit(wheel_paths(arguments.wheels), folder, new, dict(os.environ)))
