"""Native programs in {scripts}. No run path leads from there to site-packages in every kind of install."""

from __future__ import annotations

import posixpath
import re

from wheelset import runtime
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node, Provided
from wheelset.link.loader_data import LauncherPlan, Library, read_plan
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, scheme_of
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel

_ENTRY_POINTS = "entry_points.txt"
_SECTION = "[console_scripts]\n"
_LAUNCHER_MODULE = re.compile(r"_\w+_launchers/run_\w+\.py")


def needs_launcher(node: Node) -> bool:
    """Whether it is a program that must move to site-packages, because that is where its libraries are."""
    return scheme_of(node.path) == "{scripts}" and node.binary.is_program and bool(_libraries_of(node))


def path_behind_launcher(program: Node) -> str:
    return f"{escape(program.wheel.id.name)}.libs/bin/{program.name}"


def add_launcher(program: Node, script: Entry) -> None:
    """Put the program at its new path, and a launcher where `script` was."""
    wheel = program.wheel
    plan = LauncherPlan(wheel.id.name, program.path, _libraries_of(program))
    text = "#!python\n" + runtime.render("launcher", plan.to_data())
    path = script.path
    if program.binary.format == "pe":
        # On Windows, installers make a program of an entry point, but not of a `#!python` script.
        module = re.sub(r"\W", "_", program.name, flags=re.ASCII)
        path = f"_{escape(wheel.id.name)}_launchers/run_{module}.py"
    wheel.manifest.remove(script.path)
    wheel.manifest.add(program.entry)
    wheel.manifest.add(Entry(path, Generated(text), script.origin, executable=True, native=script.native))


def _libraries_of(program: Node) -> list[Library]:
    """Those that are in site-packages."""
    locations = program.closure()
    provided = [location for location in locations if isinstance(location, Provided)]
    own = [location for location in locations if isinstance(location, Node) and not scheme_of(location.path)]
    return [*map(Library.in_distribution, provided), *map(Library.in_set, own)]


def declare_launchers(wheel: Wheel) -> None:
    """Give each launcher module an entry point. They are found by path, since a precompiled wheel brings its own."""
    modules = [entry for entry in wheel.manifest if _LAUNCHER_MODULE.fullmatch(entry.path)]
    for entry in modules:
        plan = read_plan(entry)
        if isinstance(plan, LauncherPlan):
            name = re.sub(r"(?i)\.exe$", "", posixpath.basename(plan.program))
            module = entry.path.removesuffix(".py").replace("/", ".")
            _declare_script(wheel, name, f"{module}:main")


def _declare_script(wheel: Wheel, name: str, function: str) -> None:
    text = (wheel.text(_ENTRY_POINTS) or "").replace("\r\n", "\n")
    before, _, after = text.partition(_SECTION)
    line = f"{name} = {function}\n"
    if line in after:
        return
    scripts = after.partition("\n[")[0]
    if re.search(rf"(?im)^{re.escape(name)}\s*=", scripts):
        raise WheelsetError(f"{name} is both a console script and a program in {{scripts}}", "rename one")
    before = (before.rstrip() + "\n\n").lstrip()
    wheel.set_text(_ENTRY_POINTS, before + _SECTION + line + after)
