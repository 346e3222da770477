"""A `Binary` as JSON, for a later build that finds its file untouched."""

from __future__ import annotations

from collections.abc import Callable, Set
from functools import cached_property
from typing import Any

from wheelset.binary.model import Binary, Binding, Exports

_PLAIN = (
    "format",
    "is_program",
    "soname",
    "passes_run_path_on",
    "executable_stack",
    "build_id",
    "isa_level",
    "libc",
    "search_flags",
)
_TUPLES = ("archs", "needed", "run_path", "modules", "defects", "forwards_to", "linker_version")
_SETS = ("weak", "weak_imports")
_TABLES = ("minimum_os", "sections")


class RecalledExports(Exports):
    """Remembers its answers about single names. Any other question needs the file.

    A library may export 100,000 names, of which its users ask for the same few thousand in every build.
    """

    def __init__(self, read: Callable[[], Exports], versions: Set[str], reexported: tuple[str, ...]) -> None:
        super().__init__(reexported=reexported)
        self.versions = frozenset(versions)
        self._read = read
        self.found: set[str] = set()
        self.absent: set[str] = set()
        self.verdicts: dict[tuple[str, str | None], bool] = {}
        self.has_learnt = False

    @cached_property
    def _whole(self) -> Exports:
        return self._read()

    @property
    def names(self) -> Set[str]:
        return self._whole.names

    def defines(self, name: str, version: str | None) -> bool:
        if (name, version) not in self.verdicts:
            self.verdicts[name, version] = self._whole.defines(name, version)
            self.has_learnt = True
        return self.verdicts[name, version]

    def among(self, names: set[str]) -> set[str]:
        if new := names - self.found - self.absent:
            found = self._whole.among(new)
            self.found |= found
            self.absent |= new - found
            self.has_learnt = True
        return names & self.found


def to_json(binary: Binary) -> dict[str, Any]:
    exports = binary.exports
    assert isinstance(exports, RecalledExports)
    stored = {name: getattr(binary, name) for name in (*_PLAIN, *_TUPLES)}
    stored |= {name: list(getattr(binary, name)) for name in _SETS}
    stored |= {name: dict(getattr(binary, name)) for name in _TABLES}
    bindings = list(dict.fromkeys(binary.bindings.values()))
    numbers = {binding: number for number, binding in enumerate(bindings)}
    stored["bindings"] = bindings
    stored["bound"] = list(binary.bindings)
    stored["bound-to"] = [numbers[binding] for binding in binary.bindings.values()]
    stored["unbound"] = list(binary.imports.difference(binary.bindings))
    stored["versions"] = [(*key, example) for key, example in binary.versions.items()]
    stored["exported-versions"] = list(exports.versions)
    stored["reexported"] = exports.reexported
    stored["found"] = list(exports.found)
    stored["absent"] = list(exports.absent)
    stored["verdicts"] = [(*question, verdict) for question, verdict in exports.verdicts.items()]
    return stored


def from_json(stored: dict[str, Any], read_exports: Callable[[], Exports]) -> Binary:
    fields = {name: stored[name] for name in _PLAIN}
    fields |= {name: tuple(stored[name]) for name in _TUPLES}
    fields |= {name: frozenset(stored[name]) for name in _SETS}
    for name in _TABLES:
        fields[name] = {key: tuple(pair) for key, pair in stored[name].items()}
    bindings = [Binding(*binding) for binding in stored["bindings"]]
    bound_to = [bindings[number] for number in stored["bound-to"]]
    exports = RecalledExports(read_exports, set(stored["exported-versions"]), tuple(stored["reexported"]))
    exports.found.update(stored["found"])
    exports.absent.update(stored["absent"])
    exports.verdicts = {(name, version): verdict for name, version, verdict in stored["verdicts"]}
    return Binary(
        imports=frozenset(stored["bound"] + stored["unbound"]),
        bindings=dict(zip(stored["bound"], bound_to, strict=True)),
        versions={(library, version): example for library, version, example in stored["versions"]},
        exports=exports,
        **fields,
    )
