"""`wheelset inspect` and `wheelset diff`."""

from __future__ import annotations

import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from wheelset.cli.render import print_json
from wheelset.cli.wheel_arguments import wheel_paths
from wheelset.commands.diff.compare import compare
from wheelset.commands.diff.growth import Limit, growth_between
from wheelset.commands.diff.side import Side
from wheelset.commands.diff.text import render_comparison
from wheelset.commands.diff.weights import Weight, weigh
from wheelset.commands.inspect.describe import describe_wheels
from wheelset.commands.inspect.page import render_page
from wheelset.commands.inspect.summary import render_summary
from wheelset.commands.inspect.text import render_details
from wheelset.host import patterns
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.redaction import hide_credentials_in
from wheelset.host.storage import write_atomically
from wheelset.target import Target


def inspect(arguments: Namespace) -> None:
    page = None
    if arguments.html is not None:
        page = _page_path(arguments.html)
    wheels = describe_wheels(wheel_paths(arguments.wheels), Target.probe(None, dict(os.environ)))
    if page:
        write_atomically(page, render_page(hide_credentials_in(wheels)).encode())
    if arguments.json:
        print_json(wheels=wheels)
    elif page:
        print(page)
    elif arguments.verbose:
        print("\n\n".join(map(render_details, wheels)))
    else:
        print("\n\n".join(map(render_summary, wheels)))
        print("\n--verbose shows the details, and --html FILE draws them.")


def diff(arguments: Namespace) -> int:
    limit = None if arguments.max_growth is None else Limit.parse(arguments.max_growth)
    first = _set_paths(arguments.a)
    second = _set_paths(arguments.b)
    a = Side.read(first)
    b = Side.read(second)
    comparison = compare(a, b)
    weights = weigh(a, b, comparison)
    growth = growth_between(a, b)
    if arguments.json:
        lost = {area: comparison.lost(area) for area in ("files", "requirements", "entry-points")}
        losses = [asdict(item) for item, weight in weights.items() if weight is Weight.LOSS]
        noise = [asdict(item) for item, weight in weights.items() if weight is Weight.NOISE]
        print_json(
            same=not comparison.differences,
            lost=lost,
            losses=losses,
            noise=noise,
            growth=asdict(growth),
            **asdict(comparison),
        )
    else:
        print(render_comparison(comparison, weights, growth, unfold=arguments.verbose))
    if limit is None:
        return 1 if comparison.differences else 0
    if limit.is_passed_by(growth):
        change, share, *_ = (cell.strip() for cell in growth.total.row)
        raise WheelsetError(
            f"B has grown by {change} ({share}), and --max-growth is {arguments.max_growth}",
            "`wheelset inspect` shows what would make it smaller",
        )
    return 0


def _page_path(word: str) -> Path:
    # `--html dist/*.whl` would otherwise replace the first wheel with the page.
    if word.endswith(".whl") or Path(word).is_dir():
        raise UsageError(f'--html needs the name of the page, not "{word}"', "write --html report.html")
    return Path(word)


def _set_paths(word: str) -> list[Path]:
    """Commas join paths, unless they are part of a file's or folder's name."""
    if os.path.lexists(word) or patterns.expand(Path(), word):
        return wheel_paths([word])
    pieces = [piece for piece in word.split(",") if piece]
    return wheel_paths(pieces or [word])
