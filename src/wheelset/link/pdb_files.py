"""Finds the .pdb file in which MSVC's linker left a binary's debug symbols."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from wheelset.binary.model import reading
from wheelset.binary.pe_debug import PdbReference, pdb_key, pdb_reference
from wheelset.host import report
from wheelset.link.graph import Node
from wheelset.wheel.content import Content, OnDisk


class PdbFiles:
    def __init__(self, build_dirs: Sequence[Path]) -> None:
        self._build_dirs = build_dirs

    def of(self, node: Node) -> dict[str, Content]:
        """The binary's file, if there is one, by its path in a symbol store."""
        with reading(node.label):
            reference = pdb_reference(node.entry.content)
        if reference is None:
            return {}
        for content in self._candidates(node, reference):
            if pdb_key(content) == reference.key:
                return {f"{reference.name}/{reference.key}/{reference.name}": content}
        # Other people's DLLs seldom come with theirs.
        if not node.bundled_from:
            report.warn(
                f"the debug symbols of {node.path} are left out: {reference.path} is missing or from another build",
                f"put the {reference.name} that was linked with it beside it",
            )
        return {}

    def _candidates(self, node: Node, reference: PdbReference) -> Iterator[Content]:
        """The linker records a bare name under /PDBALTPATH, and a path that is stale once the files have moved."""
        files = [Path(reference.path)]
        if isinstance(node.entry.content, OnDisk):
            files.append(Path(node.entry.content.path).with_name(reference.name))
        yield from (OnDisk(file) for file in files if os.path.isfile(file))
        name = reference.name.lower()
        for entry in node.wheel.manifest:
            if entry.path.rpartition("/")[2].lower() == name:
                yield entry.content
        yield from (OnDisk(file) for file in self._in_build_dirs if file.name.lower() == name)

    @cached_property
    def _in_build_dirs(self) -> list[Path]:
        return sorted(file for folder in self._build_dirs for file in folder.rglob("*.pdb") if file.is_file())
