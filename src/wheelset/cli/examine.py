"""The commands that report on finished wheels."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from wheelset.cli.render import render_verdict
from wheelset.cli.wheel_arguments import apply_settings, wheel_paths
from wheelset.commands.check.checker import CheckOptions, check_wheels
from wheelset.commands.diff.compare import compare
from wheelset.commands.diff.side import Side
from wheelset.commands.diff.text import render_comparison
from wheelset.commands.inspect.describe import describe_wheels
from wheelset.commands.inspect.page import render_page
from wheelset.commands.inspect.text import render_wheel
from wheelset.host import patterns
from wheelset.host.errors import UsageError
from wheelset.host.storage import write_atomically
from wheelset.link.against import open_distributions
from wheelset.target import Target

_JSON_FORMAT = 1


def check(arguments: Namespace) -> int:
    settings = apply_settings(arguments)
    paths = wheel_paths(arguments.wheels)
    target = Target.probe(None, dict(os.environ))
    options = CheckOptions(
        pypi=arguments.pypi,
        excluded=arguments.exclude,
        allow_undefined=arguments.allow_undefined,
        against=open_distributions(_against_paths(arguments.against)),
    )
    verdicts = check_wheels(paths, target, options)
    if arguments.json:
        _print_json(wheels=[verdict.to_json() for verdict in verdicts])
    else:
        for verdict in verdicts:
            if text := render_verdict(verdict, quiet=settings.quiet):
                print(text)
    return 0 if all(verdict.ok for verdict in verdicts) else 1


def inspect(arguments: Namespace) -> None:
    page = None
    if arguments.html is not None:
        page = _page_path(arguments.html)
    wheels = describe_wheels(wheel_paths(arguments.wheels), Target.probe(None, dict(os.environ)))
    if page:
        write_atomically(page, render_page(wheels).encode())
    if arguments.json:
        _print_json(wheels=wheels)
    elif page:
        print(page)
    else:
        print("\n\n".join(render_wheel(wheel) for wheel in wheels))


def diff(arguments: Namespace) -> int:
    first = _set_paths(arguments.a)
    second = _set_paths(arguments.b)
    comparison = compare(Side.read(first), Side.read(second))
    if arguments.json:
        lost = {area: comparison.lost(area) for area in ("files", "requirements", "entry-points")}
        _print_json(same=not comparison.differences, lost=lost, **asdict(comparison))
    else:
        print(render_comparison(comparison))
    return 1 if comparison.differences else 0


def _print_json(**data: object) -> None:
    print(json.dumps({"format": _JSON_FORMAT, **data}, indent=2))


def _against_paths(words: list[str]) -> list[Path]:
    paths = []
    for word in words:
        paths += [Path(word)] if os.path.isdir(word) else wheel_paths([word])
    return list(dict.fromkeys(paths))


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
