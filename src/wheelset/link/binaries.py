"""Reading the binaries that wheels hold."""

from __future__ import annotations

from wheelset.archive.parallel import map_largest_first
from wheelset.archive.reader import Zipped
from wheelset.binary import Describe, may_be_binary, read_binary
from wheelset.host import patterns
from wheelset.host.errors import Problems, WheelsetError
from wheelset.link.graph import Node
from wheelset.wheel.manifest import METADATA, Entry
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet


def read_set(
    wheel_set: WheelSet,
    threads: int,
    problems: Problems,
    *,
    verify: bool = True,
    describe: Describe = read_binary,
) -> list[Node]:
    """The binaries of a set. Damage in a read-only wheel is for that wheel's own check to report."""
    nodes = read_nodes(wheel_set.writable, threads, problems, verify=verify, describe=describe)
    nodes += read_nodes(wheel_set.read_only, threads, Problems(), verify=False)
    return sorted(nodes, key=lambda node: node.path)


def read_nodes(
    wheels: list[Wheel],
    threads: int,
    problems: Problems,
    *,
    verify: bool = True,
    describe: Describe = read_binary,
) -> list[Node]:
    """With `verify`, the same pass compares every member of an archive with its hash in RECORD."""

    def read(file: tuple[Wheel, Entry]) -> Node | None:
        wheel, entry = file
        is_candidate = _is_candidate(wheel, entry)
        try:
            if verify and isinstance(entry.content, Zipped):
                entry.content.verify(keep=is_candidate)
            if is_candidate and (binary := describe(entry.content, entry.path)):
                return Node(wheel, entry, binary)
        except WheelsetError as error:
            problems.add(*error.problems[0])
        return None

    files = []
    for wheel in wheels:
        for entry in wheel.manifest:
            if (verify and isinstance(entry.content, Zipped)) or _is_candidate(wheel, entry):
                files.append((wheel, entry))
    nodes = [node for _, node in map_largest_first(read, files, _inflated_size, threads) if node]
    return sorted(nodes, key=lambda node: node.path)


def _is_candidate(wheel: Wheel, entry: Entry) -> bool:
    if not may_be_binary(entry.path, entry.content) or entry.path.startswith(METADATA):
        return False
    return not (wheel.record and patterns.matches(entry.path, wheel.record.ignore))


def _inflated_size(file: tuple[Wheel, Entry]) -> int:
    """Only inflating takes long enough to be worth a thread."""
    content = file[1].content
    return content.size if isinstance(content, Zipped) else 0


def ignore_globs(wheel: Wheel, globs: list[str]) -> list[str]:
    """What a wheel's record must say so that the files that `globs` name are plain data.

    The globs name files by their paths before a part's `package` moved them, and the record by their paths after.
    """
    if not globs:
        return []
    corrections = []
    any_ignored = False
    for entry in wheel.manifest:
        is_ignored = patterns.matches(entry.moved_from or entry.path, globs)
        any_ignored |= is_ignored
        if entry.moved_from and is_ignored != patterns.matches(entry.path, globs):
            corrections.append(entry.path if is_ignored else f"!{entry.path}")
    return [*globs, *corrections] if any_ignored else []
