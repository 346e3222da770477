"""Gathers the references that start from a project's configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from wheelset.config.model import BuildConfig, CMake, Command, Extension
from wheelset.host import patterns
from wheelset.produce.references.cmake import CMakeReader
from wheelset.produce.references.cmake_language import UNKNOWN, Values
from wheelset.produce.references.found import Need, References, Use
from wheelset.produce.references.words import BUILD_FILES, TextReader, paths_in_argument

CONFIGURATION = "pyproject.toml"
"""The origin of what the configuration names."""
FILES_RULE = f"a files rule in {CONFIGURATION}"

_TEMPLATE = re.compile(r"\{[\w.-]+\}")


def read_project(
    references: References, config: BuildConfig, cmake: CMake | None, others: Sequence[BuildConfig] = ()
) -> TextReader:
    """`others` are tables that may apply to another build. Returns the reader, which can follow more files."""
    text = TextReader(references)
    tables = [config, *others]
    for table in tables:
        need = Need.CERTAIN if table is config else Need.POSSIBLE
        for extension in table.extensions:
            _read_extension(references, extension, need)
        for command in table.commands:
            text.work_dirs += _read_command(references, command)
        _add_patterns(references, table.package_sources.values(), need, Use.COPIED)
        for rule in table.files:
            _add_patterns(
                references, [rule.from_], Need.UNLIKELY if rule.optional else need, Use.COPIED, FILES_RULE
            )
        _add_patterns(references, table.precompiled.inputs, Need.UNLIKELY)
        _add_patterns(references, [item.template_file for item in table.generate if item.template_file], need)

    cmakes = [item for item in (cmake, *(table.cmake for table in others)) if isinstance(item, CMake)]
    defines = _defines(tables, cmakes)
    for source_dir in dict.fromkeys(item.source_dir for item in cmakes if _gives_source_dir(item, cmake)):
        need = Need.CERTAIN if cmake and source_dir == cmake.source_dir else Need.POSSIBLE
        folder = os.path.join(references.root, source_dir)
        _add_patterns(references, [source_dir], need, Use.BUILT)
        CMakeReader(references, defines).read_project(folder, need)
        words = [word for item in cmakes for word in item.args]
        words += [value for values in defines.values() for value in values]
        _add_arguments(references, folder, words)
        _add_arguments(references, str(references.root), words)
        if any(item.preset for item in cmakes):
            references.add(folder, "CMakePresets.json", CONFIGURATION, Need.POSSIBLE)
    text.follow()
    return text


def _gives_source_dir(table: CMake, merged: CMake | None) -> bool:
    return table is merged or merged is None or "source-dir" in table.given()


def _defines(tables: list[BuildConfig], cmakes: list[CMake]) -> dict[str, Values]:
    defines: dict[str, Values] = {"SKBUILD": {"1": Need.CERTAIN}}
    for table in tables:
        defines |= {name: {UNKNOWN: Need.POSSIBLE} for name in table.options}
    for cmake in cmakes:
        given = dict(cmake.defines)
        given.update(re.findall(r"(?m)^-D\s*(\w+)(?::\w+)?=(.*)", "\n".join(cmake.args)))
        for name, value in given.items():
            for item in value if isinstance(value, list) else [value]:
                defines.setdefault(name, {})[_TEMPLATE.sub(UNKNOWN, str(item))] = Need.POSSIBLE
    return defines


def _read_extension(references: References, extension: Extension, need: Need) -> None:
    root = str(references.root)
    _add_patterns(references, extension.include_dirs, Need.POSSIBLE, Use.SEARCHED)
    if extension.optional:
        need = min(need, Need.POSSIBLE)
    _add_patterns(references, extension.source_globs, need)
    _add_patterns(references, extension.library_dirs, Need.UNLIKELY)
    words = [*extension.libraries, *extension.link_flags]
    words += [flag for flags in extension.file_flags.values() for flag in flags]
    for key in extension.flags.keys.values():
        words += getattr(extension.flags, key.attribute)
    _add_arguments(references, root, words)


def _read_command(references: References, command: Command) -> list[str]:
    """Returns the folder in which it runs, if that is no build dir."""
    _add_patterns(references, command.inputs, Need.POSSIBLE)
    outputs = [pattern for pattern in command.outputs if not pattern.startswith(("{", "!"))]
    for pattern in outputs:
        references.written.update(map(str, patterns.expand(references.root, _TEMPLATE.sub("*", pattern))))
    if command.cwd.startswith("{"):
        return []
    cwd = os.path.normpath(references.root / command.cwd)
    _add_patterns(references, [command.cwd], Need.POSSIBLE, Use.BUILT)
    _add_arguments(references, cwd, [*command.run, *command.env.values()])
    folders = [cwd]
    for flag, folder in pairwise(command.run):
        if flag in ("-C", "-S", "--directory") and references.add(
            cwd, folder, CONFIGURATION, Need.POSSIBLE, Use.BUILT
        ):
            folders.append(os.path.normpath(os.path.join(cwd, folder)))
    for folder in folders:
        for name in BUILD_FILES:
            if _may_read_build_file(command, name):
                references.add(folder, name, CONFIGURATION, Need.POSSIBLE)
        if folder != cwd and "cmake" in command.run[0]:
            CMakeReader(references, {}).read_project(folder, Need.POSSIBLE)
    return folders


def _may_read_build_file(command: Command, name: str) -> bool:
    """Many projects have a Makefile that only their developers use."""
    return not name.lower().endswith("makefile") or any("make" in word for word in command.run)


def _add_patterns(
    references: References,
    globs: Iterable[str],
    need: Need,
    use: Use = Use.MENTIONED,
    origin: str = CONFIGURATION,
) -> None:
    root = references.root
    globs = [glob for glob in globs if not glob.removeprefix("!").startswith("{")]
    taken_out = {path for glob in globs if glob.startswith("!") for path in patterns.expand(root, glob[1:])}
    for glob in globs:
        if glob.startswith("!"):
            continue
        pattern = _TEMPLATE.sub("*", glob)
        base, rest = patterns.split_at_wildcard(root, pattern)
        literal = Path(*Path(pattern).parts[: len(Path(pattern).parts) - len(Path(rest).parts)])
        if references.is_in_empty_submodule(str(base)):
            references.add(str(root), str(literal), origin, need, use)
            continue
        matches = patterns.expand(base, rest)
        if not matches and need is Need.CERTAIN and not os.path.isabs(glob):
            references.absent[glob] = None
        for path in matches:
            if taken_out.isdisjoint([path, *path.parents]):
                references.add(str(root), str(literal / path.relative_to(base)), origin, need, use)


def _add_arguments(references: References, folder: str, words: list[str]) -> None:
    for previous, word in pairwise(["", *words]):
        use = Use.SEARCHED if previous in ("-I", "-isystem", "-iquote") else Use.MENTIONED
        for path, path_use in paths_in_argument(word, use):
            if UNKNOWN not in path:
                need = Need.POSSIBLE if re.search(r"[./]", path) else Need.UNLIKELY
                references.add(folder, path, f"an argument in {CONFIGURATION}", need, path_use)
