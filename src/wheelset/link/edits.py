"""Decides what must change in each binary, changes it, and reads it again to be sure."""

from __future__ import annotations

import posixpath
from pathlib import Path

from wheelset.archive.reader import Zipped
from wheelset.binary import Binary, read_binary
from wheelset.binary.rpath_padding import RPATH_PADDING
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.link import graph
from wheelset.link.graph import Node, Outside, Provided
from wheelset.link.rules import LinkRules
from wheelset.link.systems import Change, System
from wheelset.target.python import is_temporary
from wheelset.target.tools import MissingTool
from wheelset.wheel.content import Content, OnDisk


class Editor:
    def __init__(self, rules: LinkRules, system: System, unreached: set[tuple[Node, str]]) -> None:
        self._rules, self._system, self._unreached = rules, system, unreached
        self._count = 0

    def plan(self, node: Node, opened_from: list[str]) -> Change:
        """`opened_from` holds folders in which it may open libraries by name."""
        binary, system = node.binary, self._system
        change = Change(clear_stack=binary.executable_stack and self._rules.libraries.clear_execstack)
        folders: list[str] = []
        # Changing a member of an archive means compressing it again, so what works already is left alone.
        is_finished = isinstance(node.entry.content, Zipped)
        # So is a prebuilt library in an install build, which is meant for this machine as it is.
        is_prebuilt = system.format == "elf" and RPATH_PADDING not in binary.run_path
        is_kept = is_finished or (is_prebuilt and not self._rules.release)
        soname = system.new_soname(binary, node.name, bundled=bool(node.bundled_from), finished=is_finished)
        change.soname = soname if soname != binary.soname else None
        for need, home in node.homes.items():
            if system.is_relative(need) and isinstance(home, Node) and (node, need) not in self._unreached:
                continue
            if self._rules.only_siblings and not (
                isinstance(home, Node) and (home.entry.moved_from or node.entry.moved_from)
            ):
                continue
            if isinstance(home, Outside):
                change.dropped += [need] * (home.reason == graph.DROPPED)
                folders += [home.folder.as_posix()] if home.folder else []
            elif isinstance(home, Provided) or not is_kept or (node, need) in self._unreached:
                if system.fold(need) != system.fold(system.need_for(home.name)):
                    change.renamed[need] = system.need_for(home.name)
                folders += (
                    [home.folder]
                    if isinstance(home, Node)
                    else [posixpath.dirname(graph.location_of(path)) for path in home.paths]
                )
        if system.origin:
            entries = self._run_path(node, [*folders, *([] if is_finished else opened_from)])
            # DT_RUNPATH yields to LD_LIBRARY_PATH, where an older copy of the wheel's library may be.
            yields = folders and not binary.passes_run_path_on and (change or not is_kept)
            if entries != list(dict.fromkeys(binary.run_path)) or yields:
                change.run_path = entries
        return change

    def _run_path(self, node: Node, folders: list[str]) -> list[str]:
        entries = [entry for entry in node.binary.run_path if self._keeps(node, entry)]
        for folder in folders:
            if any(self._system.expand(entry, node.folder) == folder for entry in entries):
                continue
            if ":" in folder or "$" in folder:
                raise WheelsetError(
                    f'{node.entry.path} needs a run path to {folder}, and a run path cannot hold ":" or "$"',
                    "rename that folder",
                )
            if folder.startswith("/"):
                entries.append(folder)
            elif folder.partition("/")[0] == node.folder.partition("/")[0]:
                entries.append(
                    f"{self._system.origin}/{posixpath.relpath('/' + folder, '/' + node.folder)}".removesuffix(
                        "/."
                    )
                )
            else:
                self._across_schemes(node, folder)
        return list(dict.fromkeys(entries))

    def _keeps(self, node: Node, entry: str) -> bool:
        if self._rules.only_siblings:
            return True
        if self._system.is_relative(entry):
            # Three folders above site-packages lies the environment's root. Beyond it, only this machine is known.
            target = posixpath.normpath(
                posixpath.join(posixpath.dirname(node.entry.path), entry.partition("/")[2])
            )
            return not node.bundled_from and not (self._rules.release and target.startswith("../../../.."))
        passing = any(
            Path(entry).is_relative_to(folder) for folder in self._rules.temporary_dirs
        ) or is_temporary(entry)
        return not self._rules.release and entry.startswith("/") and entry != RPATH_PADDING and not passing

    def _across_schemes(self, node: Node, folder: str) -> None:
        message = f"{node.entry.path} needs a library in {folder.replace(graph.SITE, 'site-packages')}, and installers differ in where they put the two"
        hint = "install libraries inside the package, and programs there or in {scripts}"
        if self._rules.release:
            raise WheelsetError(message, hint)
        report.warn(message, hint)

    def strip(self, node: Node) -> Content | None:
        """Strip a binary, and return its symbols if they are wanted. This comes first: stripping a patched file breaks it."""
        if self._system.format == "elf" and not any(
            name == ".symtab" or "debug_" in name for name in node.binary.sections
        ):
            return None
        content, copy = node.entry.content, self._private(node)
        source = Path(content.path) if isinstance(content, OnDisk) else self._private(node)
        if not isinstance(content, OnDisk):
            content.save(source)
        symbols = self._private(node) if self._rules.keep_symbols else None
        self._system.strip(source, copy, symbols, self._rules.target)
        self._adopt(node, OnDisk(copy), Change())
        return OnDisk(symbols) if symbols and symbols.is_file() else None

    def apply(self, node: Node, change: Change) -> None:
        if not change:
            return
        report.detail(f"{node.entry.path}: {change}")
        try:
            edited = self._system.rewrite(
                node.entry.content, node.binary, change, self._private(node), self._rules.target
            )
        except MissingTool as error:
            if self._rules.release:
                raise
            report.warn(
                f"{node.entry.path} may not find its libraries: {error.problems[0][0]}", error.problems[0][1]
            )
            return
        self._adopt(node, edited, change)

    def _private(self, node: Node) -> Path:
        self._count += 1
        folder = self._rules.scratch / "edits" / str(self._count)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / node.name

    def _adopt(self, node: Node, content: Content, change: Change) -> None:
        after = read_binary(content, f"after editing, {node.entry.path}")
        if after is None or not _is_as_planned(node.binary, after, change):
            raise WheelsetError(
                f"editing {node.entry.path} did not give the planned result",
                "try the latest version of the tool that edits it, such as patchelf",
            )
        node.entry.content, node.entry.copy_of, node.binary = content, None, after
        node.homes = {
            change.renamed.get(need, need): home
            for need, home in node.homes.items()
            if need not in change.dropped
        }


def _is_as_planned(before: Binary, after: Binary, change: Change) -> bool:
    return (
        set(after.needed)
        == {change.renamed.get(need, need) for need in before.needed if need not in change.dropped}
        and list(after.run_path) == (list(before.run_path) if change.run_path is None else change.run_path)
        and after.soname == (change.soname or before.soname)
        and (after.imports, after.modules) == (before.imports, before.modules)
        and not (change.clear_stack and after.executable_stack)
    )
