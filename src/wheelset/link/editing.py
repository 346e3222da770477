"""Strips and edits binaries, and reads each one again to see that it came out as planned."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from wheelset.archive.reader import Zipped
from wheelset.binary import Binary, read_binary
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Node
from wheelset.link.options import LinkOptions, Strip
from wheelset.link.systems import Change, Patcher
from wheelset.target.tools import MissingTool
from wheelset.wheel.content import Content, OnDisk

# An edit reads little of a larger one, and reaches that from a checkpoint.
_LARGEST_UNPACKED = 64 << 20


class Editor:
    def __init__(self, options: LinkOptions) -> None:
        self._options = options
        self._system = options.search.system
        self._copies = 0
        self._pool = ThreadPoolExecutor(options.threads)
        self._unpacking: dict[Content, Future[OnDisk]] = {}

    def __enter__(self) -> Editor:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def unpack_ahead(self, nodes: Iterable[Node]) -> None:
        """Inflate archive members on idle cores. Editing, checking the edit and writing would each do it again."""
        for node in nodes:
            content = node.entry.content
            if isinstance(content, Zipped) and content.size <= _LARGEST_UNPACKED:
                self._unpacking[content] = self._pool.submit(_unpack, content, self._private_path(node))

    def strip(self, node: Node) -> Content | None:
        """Returns the symbols, if they are to be kept. Strip before editing: stripping a patched file breaks it."""
        if self._options.strip is Strip.NOTHING or not has_symbols(node.binary):
            return None
        stripped = self._private_path(node)
        symbols = None
        if self._options.strip is Strip.KEEP_SYMBOLS:
            symbols = self._private_path(node)
        self._system.strip(self._as_file(node), stripped, symbols, self._options.target)
        _adopt(node, OnDisk(stripped), Change())
        if symbols and symbols.is_file():
            return OnDisk(symbols)
        return None

    def apply(self, node: Node, change: Change) -> None:
        patcher = self._options.patcher
        if patcher is Patcher.NONE and self._system.format == "elf":
            _check_needless(node, change)
            return
        report.detail(f"{node.path}: {change}")
        try:
            edited = self._system.rewrite(
                self._content_of(node),
                node.binary,
                change,
                self._private_path(node),
                self._options.target,
                patcher,
            )
        except MissingTool as error:
            if self._options.release:
                raise
            message, hint = error.problems[0]
            report.warn(f"{node.path} may not find its libraries: {message}", hint)
            return
        _adopt(node, edited, change)

    def _content_of(self, node: Node) -> Content:
        if unpacking := self._unpacking.get(node.entry.content):
            return unpacking.result()
        return node.entry.content

    def _as_file(self, node: Node) -> Path:
        content = self._content_of(node)
        if isinstance(content, OnDisk):
            return Path(content.path)
        path = self._private_path(node)
        content.save(path)
        return path

    def _private_path(self, node: Node) -> Path:
        self._copies += 1
        folder = self._options.scratch / "edits" / str(self._copies)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / node.name


def _unpack(content: Content, path: Path) -> OnDisk:
    content.save(path)
    return OnDisk(path)


def _check_needless(node: Node, change: Change) -> None:
    """A binary finds its libraries without a change that only takes entries out of its run path."""
    adds_entries = not set(change.run_path or ()) <= set(node.binary.run_path)
    if adds_entries or replace(change, run_path=None):
        raise WheelsetError(
            f"{node.path} must be edited, and --patcher none forbids that", "pass --patcher patchelf"
        )


def has_symbols(binary: Binary) -> bool:
    """Whether there may be anything to strip. Only an ELF file says so by its sections."""
    return binary.format != "elf" or any(name == ".symtab" or "debug_" in name for name in binary.sections)


def _adopt(node: Node, content: Content, change: Change) -> None:
    edited = read_binary(content, f"after editing, {node.path}")
    if edited is None or not _is_as_planned(node.binary, edited, change):
        raise WheelsetError(
            f"editing {node.path} did not give it the run paths and library names that it needs",
            "try the latest version of the tool that edits it, such as patchelf",
        )
    node.binary = edited
    node.entry.content = content
    node.entry.copy_of = None
    kept = {name: location for name, location in node.dependencies.items() if name not in change.dropped}
    node.dependencies = {change.renamed.get(name, name): location for name, location in kept.items()}


def _is_as_planned(before: Binary, after: Binary, change: Change) -> bool:
    dependencies = {change.renamed.get(name, name) for name in before.needed if name not in change.dropped}
    run_path = before.run_path if change.run_path is None else tuple(change.run_path)
    return (
        set(after.needed) == dependencies
        and after.run_path == run_path
        and after.soname == (change.soname or before.soname)
        and _imports_are_as_planned(before, after, change)
        and after.modules == before.modules
        and not (change and after.defects)
        and not (change.clear_stack and after.executable_stack)
    )


def _imports_are_as_planned(before: Binary, after: Binary, change: Change) -> bool:
    if before.format != "pe":
        return after.imports == before.imports

    def by_dll(binary: Binary, renamed: dict[str, str]) -> set[tuple[str, str]]:
        # An import by number is called after its DLL.
        return {
            (renamed.get(binding.library, binding.library), name.removeprefix(f"{binding.library}#"))
            for name, binding in binary.bindings.items()
        }

    return by_dll(after, {}) == by_dll(before, change.renamed)
