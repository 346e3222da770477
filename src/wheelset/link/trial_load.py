"""Settles whether symbols are undefined by loading the binaries of a native build, in another process."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process, report
from wheelset.host.utf8 import python_options
from wheelset.link.doubts import Doubt
from wheelset.link.graph import Node
from wheelset.link.options import LinkOptions
from wheelset.link.symbols import Undefined
from wheelset.wheel.manifest import installed_path, scheme_of
from wheelset.wheel.unpack import unpack
from wheelset.wheel.wheel_set import WheelSet

# Users of a release will not have the build's.
_SEARCH_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class _Outcome(NamedTuple):
    error: str | None
    """None if it loaded."""
    during_import: bool = False
    """Whether the error came from an import, and not from opening the library afterwards."""
    opened_libraries: bool = False
    """Whether the package's own code opened a library meanwhile."""


def settle_by_loading(
    undefined: list[Undefined], wheel_set: WheelSet, options: LinkOptions
) -> list[Undefined]:
    """Without the symbols of what loads after all, and without the doubts that a failure to load removes."""
    by_root: dict[Node, list[Undefined]] = {}
    for item in undefined:
        by_root.setdefault(item.root, []).append(item)
    settled = []
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        for wheel in wheel_set.wheels:
            unpack(wheel, Path(folder))
        for root, items in by_root.items():
            if root.binary.is_program or root.bundled_from or scheme_of(root.path):
                settled += items
            else:
                settled += _settled(items, _load(root, Path(folder), options))
    return settled


def _settled(items: list[Undefined], outcome: _Outcome) -> list[Undefined]:
    if outcome.error is None:
        return []
    # The dynamic loader names only the first symbol that it misses.
    error = outcome.error
    if not outcome.during_import or not any(f": {item.name}" in error for item in items):
        return items
    removed = {Doubt.OTHER_VERSION, Doubt.PLUG_IN}
    if outcome.opened_libraries:
        # The package has preloaded what it does. One that has not may do so later, before it imports the module.
        removed.add(Doubt.PRELOAD)
    return [item._replace(doubts=item.doubts - removed) for item in items]


def _load(root: Node, site: Path, options: LinkOptions) -> _Outcome:
    report.step(f"loading {root.path}, to see whether its symbols are defined")
    path = installed_path(root.path)
    if root.module:
        arguments = [root.module]
    else:
        # A library is opened by its package, or by whoever has imported that.
        top = path.partition("/")[0]
        arguments = [top if (site / top / "__init__.py").is_file() else "", str(site / path)]
    env = dict(options.target.env)
    if options.release:
        env = {name: value for name, value in env.items() if name not in _SEARCH_VARIABLES}
    script = Path(__file__).with_name("trial_script.py").read_text(encoding="utf-8")
    answer = site / "wheelset-trial.json"
    answer.unlink(missing_ok=True)
    command = [
        options.target.python.executable,
        *python_options(),
        "-B",
        "-c",
        script,
        str(site),
        str(answer),
        *arguments,
    ]
    process.try_capture(command, env=env, cwd=site)
    if not answer.is_file():
        return _Outcome("the process ended early")
    return _Outcome(**json.loads(answer.read_text(encoding="utf-8")))
