"""The symbols that a Mach-O file defines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cached_property

from wheelset.binary.macho_imports import c_name, padded_number, read_number
from wheelset.binary.model import MAX_TABLE_SIZE, Exports, Malformed, reading

_DAMAGED = "its table of exported symbols is damaged"
_REEXPORT_FLAG = 0x8


class MachOExports(Exports):
    """The names are listed on first use, since nothing links to most of a wheel's binaries."""

    def __init__(
        self, list_names: Callable[[], Iterable[str]], reexported: Iterable[str], label: str
    ) -> None:
        super().__init__(reexported=reexported)
        self._list_names = list_names
        self._label = label

    @cached_property
    def names(self) -> Set[str]:
        with reading(self._label):
            return frozenset(self._list_names())


def names_in_trie(trie: bytes) -> Iterator[str]:
    return (name for name, _ in _entries(trie))


def renumbered(trie: bytes, ordinals: Mapping[int, int]) -> bytes:
    """The trie with new library ordinals in the symbols that it re-exports one by one."""
    edited = bytearray(trie)
    for name, data_start in _entries(trie):
        flags, start = read_number(trie, data_start)
        if not flags & _REEXPORT_FLAG:
            continue
        old, end = read_number(trie, start)
        new = ordinals.get(old, old)
        if new < 0:
            raise Malformed(f"it re-exports {name} from a library that it may not link to")
        edited[start:end] = padded_number(new, end - start)
    return bytes(edited)


def _entries(trie: bytes) -> Iterator[tuple[str, int]]:
    """Each name, and where its data starts. An edge holds a piece of a name, and a node with data ends one."""
    if not trie:
        return
    # Names share their beginnings, so without a limit a small file could yield gigabytes of them.
    allowance = min(64 * len(trie) + (1 << 20), MAX_TABLE_SIZE)
    visited = bytearray(len(trie))
    pending = [(0, b"")]
    while pending:
        node, name = pending.pop()
        data_size, data_start = read_number(trie, node)
        if data_size:
            yield c_name(name.decode(errors="surrogateescape")), data_start
        for piece, child in _edges(trie, data_start + data_size):
            allowance -= len(name) + len(piece)
            if child >= len(trie) or visited[child] or allowance < 0:
                raise Malformed(_DAMAGED)
            visited[child] = True
            pending.append((child, name + piece))


def _edges(trie: bytes, position: int) -> Iterator[tuple[bytes, int]]:
    if position >= len(trie):
        raise Malformed(_DAMAGED)
    count = trie[position]
    position += 1
    for _ in range(count):
        end = trie.find(b"\0", position)
        if end < 0:
            raise Malformed(_DAMAGED)
        piece = trie[position:end]
        child, position = read_number(trie, end + 1)
        yield piece, child
