"""Native programs in {scripts}. No run path leads from there to site-packages in every kind of install."""

from __future__ import annotations

import re
from dataclasses import replace

from wheelset import runtime
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node, Provided
from wheelset.link.loader_plan import describe_node, describe_provided
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import METADATA, Entry, scheme_of
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel

_FILE = "entry_points.txt"
_SECTION = "[console_scripts]\n"


def move_behind_launcher(node: Node) -> None:
    """Move the program to site-packages if that is where its libraries are, and leave a launcher in its place."""
    if scheme_of(node.entry.path) != "{scripts}" or not node.binary.is_program:
        return
    homes = node.closure()
    libraries = [describe_provided(home) for home in homes if isinstance(home, Provided)]
    libraries += [
        describe_node(home) for home in homes if isinstance(home, Node) and not scheme_of(home.entry.path)
    ]
    if not libraries:
        return
    wheel, script = node.wheel, node.wheel.manifest.remove(node.entry.path)
    node.entry = replace(script, path=f"{escape(wheel.id.name)}.libs/bin/{node.name}", executable=True)
    launcher = "#!python\n" + runtime.render(
        "launcher", {"name": wheel.id.name, "program": node.entry.path, "libraries": libraries}
    )
    path = _launcher_module(wheel, node.name) if node.binary.format == "pe" else script.path
    wheel.manifest.extend(
        [
            node.entry,
            Entry(path, Generated(launcher), script.origin, executable=True, native=script.native),
        ]
    )


def _launcher_module(wheel: Wheel, program: str) -> str:
    """On Windows, installers make a program of an entry point, but not of a `#!python` script."""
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
