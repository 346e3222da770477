"""Which compiler calls went into each binary of the old wheel."""

from __future__ import annotations

import os
from typing import NamedTuple

from wheelset.commands.init.setuppy.command_lines import CommandLine, is_object, parse
from wheelset.commands.init.setuppy.observed import Member, Observed, ObservedExtension


class Unit(NamedTuple):
    source: str
    line: CommandLine


class Link(NamedTuple):
    """A shared library or module. The static libraries that the build made for it are taken apart."""

    member: Member
    extension: ObservedExtension | None
    line: CommandLine
    units: list[Unit]
    inputs: list[str]
    """The files that were linked as they were found."""
    libraries: list[str]
    archives: list[str]
    """The names of those static libraries."""


class _Call(NamedTuple):
    line: CommandLine
    extension: ObservedExtension | None
    makers: dict[str, _Call]
    """The earlier calls that wrote its inputs. A later one may write the same object with other flags."""
    libraries: list[str]
    """Those that no earlier call made."""


def find_links(observed: Observed) -> list[Link]:
    calls = _calls_by_output(observed)
    links = []
    for member in observed["members"]:
        names = [f"{observed['build_lib']}/{member['path']}", *member["sources"]]
        outputs = [os.path.normpath(os.path.join(observed["root"], name)) for name in names]
        call = next((calls[path] for path in outputs if path in calls and calls[path].line.is_shared), None)
        if call and (units := _units(call)):
            inputs = [path for path in call.line.inputs if not _is_taken_apart(call.makers.get(path))]
            archives = [_library_name(path) for path, maker in call.makers.items() if maker.line.is_archive]
            links.append(Link(member, call.extension, call.line, units, inputs, call.libraries, archives))
    return links


def _calls_by_output(observed: Observed) -> dict[str, _Call]:
    calls: dict[str, _Call] = {}
    for process in observed["processes"]:
        if process["role"] != "compiler" or process["status"]:
            continue
        line = parse(process["argv"], process["cwd"], observed["default_flags"])
        paths = list(line.inputs)
        libraries = []
        for name in line.libraries:
            files = [
                os.path.join(folder, file)
                for folder in line.library_dirs
                for file in (f"lib{name}.a", f"{name}.lib")
            ]
            if archive := next((path for path in files if path in calls), None):
                paths.append(archive)
            else:
                libraries.append(name)
        makers = {path: calls[path] for path in paths if path in calls}
        calls[line.output] = _Call(line, process["extension"], makers, libraries)
    return calls


def _library_name(archive: str) -> str:
    name, suffix = os.path.splitext(os.path.basename(archive))
    if suffix == ".a":
        return name.removeprefix("lib")
    return name


def _is_taken_apart(maker: _Call | None) -> bool:
    return maker is not None and (maker.line.is_archive or is_object(maker.line.output))


def _units(call: _Call) -> list[Unit]:
    units = {source: Unit(source, call.line) for source in call.line.sources}
    for maker in filter(_is_taken_apart, call.makers.values()):
        for unit in _units(maker):
            units.setdefault(unit.source, unit)
    return list(units.values())
