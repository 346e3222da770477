"""The commands that report on finished wheels."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from wheelset import patterns
from wheelset.cli.wheels import wheel_paths
from wheelset.target import resources


def diff(arguments: Namespace) -> int:
    from wheelset.inspect.diff import compare
    from wheelset.inspect.side import Side
    from wheelset.inspect.text import render_comparison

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
