"""Native programs in {scripts}. No run path leads from there to site-packages in every kind of install."""

from __future__ import annotations

from dataclasses import replace

from wheelset import runtime
from wheelset.content import Generated
from wheelset.link.graph import Node, Provided
from wheelset.link.launchers import launcher_path
from wheelset.link.loaders import describe_node, describe_provided
from wheelset.manifest import Entry, scheme_of
from wheelset.names import escape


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
    path = launcher_path(wheel, node.name) if node.binary.format == "pe" else script.path
    wheel.manifest.extend(
        [
            node.entry,
            Entry(path, Generated(launcher), script.origin, executable=True, native=script.native),
        ]
    )
