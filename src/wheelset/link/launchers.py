"""Launchers on Windows, where installers make a program of an entry point but not of a `#!python` script."""

from __future__ import annotations

import re

from wheelset import runtime
from wheelset.errors import WheelsetError
from wheelset.manifest import METADATA
from wheelset.names import escape
from wheelset.wheel import Wheel

_FILE = "entry_points.txt"
_SECTION = "[console_scripts]\n"


def launcher_path(wheel: Wheel, program: str) -> str:
    module = re.sub(r"\W", "_", program, flags=re.ASCII)
    return f"_{escape(wheel.id.name)}_launchers/run_{module}.py"


def declare_launchers(wheel: Wheel) -> None:
    """They are found by their paths, since one that a donor supplied was made by another build."""
    for entry in [
        entry for entry in wheel.manifest if re.fullmatch(r"_\w+_launchers/run_\w+\.py", entry.path)
    ]:
        if plan := runtime.plan_in(entry.content.read().decode(errors="replace")):
            name = re.sub(r"(?i)\.exe$", "", plan["program"].rpartition("/")[2])
            _declare(wheel, name, f"{entry.path[:-3].replace('/', '.')}:main")


def _declare(wheel: Wheel, name: str, function: str) -> None:
    text = (wheel.text(_FILE) or "").replace("\r\n", "\n") if f"{METADATA}/{_FILE}" in wheel.manifest else ""
    before, _, after = text.partition(_SECTION)
    line = f"{name} = {function}\n"
    if line in after:
        return
    if re.search(rf"(?im)^{re.escape(name)}\s*=", after.partition("\n[")[0]):
        raise WheelsetError(f"{name} is both a console script and a program in {{scripts}}", "rename one")
    wheel.set_text(_FILE, (before.rstrip() + "\n\n").lstrip() + _SECTION + line + after)
