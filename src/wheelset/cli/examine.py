"""The commands that report on finished wheels."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from wheelset.cli.wheels import wheel_paths
from wheelset.host import patterns
from wheelset.host.errors import UsageError
from wheelset.host.storage import write_atomically
from wheelset.target import Target, resources


def inspect(arguments: Namespace) -> None:
    from wheelset.commands.inspect.describe import describe_wheels
    from wheelset.commands.inspect.page import render_page
    from wheelset.commands.inspect.text import render_wheel

    page = _page_path(arguments.html) if arguments.html is not None else None
    paths = wheel_paths(arguments.wheels)
    wheels = describe_wheels(paths, Target.probe(None, dict(os.environ)), resources.cpu_limit())
    if page:
        write_atomically(page, render_page(wheels).encode())
    if arguments.json:
        print(json.dumps({"format": 1, "wheels": wheels}, indent=2))
    else:
        print(page or "\n\n".join(map(render_wheel, wheels)))


def _page_path(word: str) -> Path:
    # `--html dist/*.whl` would otherwise replace the first wheel with the page.
    if word.endswith(".whl") or Path(word).is_dir():
        raise UsageError(f'--html needs the name of the page, not "{word}"', "write --html report.html")
    return Path(word)


def diff(arguments: Namespace) -> int:
    from wheelset.commands.diff.compare import compare
    from wheelset.commands.diff.side import Side
    from wheelset.commands.inspect.text import render_comparison

    first, second = _set_paths(arguments.a), _set_paths(arguments.b)
    comparison = compare(Side(first, resources.cpu_limit()), Side(second, resources.cpu_limit()))
    if arguments.json:
        lost = {area: comparison.lost(area) for area in ("files", "requirements", "entry-points")}
        same = not comparison.differences
        print(json.dumps({"format": 1, "same": same, "lost": lost, **asdict(comparison)}, indent=2))
    else:
        print(render_comparison(comparison))
    return int(bool(comparison.differences))


def _set_paths(word: str) -> list[Path]:
    """Commas join paths, unless they are part of a folder's name."""
    whole = os.path.lexists(word) or patterns.expand(Path(), word)
    return wheel_paths([word] if whole else [piece for piece in word.split(",") if piece] or [word])
