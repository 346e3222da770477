"""The steps of a Ninja build that compile sources."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from wheelset.host.languages import CUDA, CXX, HIP, C, Language, language_of
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.inputs.command_lines import CommandReader
from wheelset.produce.ninja.manifest import Edge, Manifest
from wheelset.produce.scheduling.includes import Includes


class Compile(NamedTuple):
    output: str
    sources: list[str]
    """Several, in a unity build."""
    language: Language
    command: str
    includes: Includes


def compiles_among(edges: Iterable[Edge], manifest: Manifest, build_dir: BuildDir) -> list[Compile]:
    """Their includes are followed only through files that any machine has before it builds."""
    generated = os.path.join(build_dir.root, "")
    mirror = os.path.join(build_dir.mirror, "")
    reader = CommandReader(str(manifest.cwd))

    def may_read(path: str) -> bool:
        # CMake writes its unity sources as it configures.
        return not path.startswith(generated) or path.startswith(mirror) or is_cmake_unity_source(path)

    @cache
    def includes_for(*folders: str) -> Includes:
        return Includes(folders, may_read)

    compiles = []
    for edge in edges:
        sources = [path for path in edge.inputs if language_of(path) in (C, CXX, CUDA, HIP)]
        if not sources or not edge.outputs[0].endswith((".o", ".obj")):
            continue
        language = language_of(sources[0])
        assert language
        includes = includes_for(*reader.read(edge.command).search_dirs)
        if is_cmake_unity_source(sources[0]):
            sources = list(includes.direct(sources[0]).values()) or sources
        compiles.append(Compile(edge.outputs[0], sources, language, edge.command, includes))
    return compiles


def is_cmake_unity_source(path: str) -> bool:
    return f"{os.sep}Unity{os.sep}unity_" in path
