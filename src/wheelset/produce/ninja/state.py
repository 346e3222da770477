"""What is kept of the builds in a Ninja folder."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from wheelset.host import storage
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce import stored
from wheelset.produce.inputs.search import Search

FORMAT = 2
_FILE = "wheelset-inputs.json"


@dataclass(eq=False, repr=False)
class NinjaState:
    log_stamp: list[int] = field(default_factory=list)
    manifest_stamp: list[int] = field(default_factory=list)
    """While these stamps and the targets hold, so does the rest."""
    targets: list[str] = field(default_factory=list)
    files: Fingerprints = field(default_factory=Fingerprints)
    """What the steps read, and what they wrote outside the folder."""
    generated: list[str] = field(default_factory=list)
    """The second kind."""
    changes: dict[str, int] = field(default_factory=dict)
    """When files were last seen to have changed. A step that other targets need may not have run since."""
    unchecked: list[str] = field(default_factory=list)
    """The outputs of such steps."""
    probes: dict[str, list[str]] = field(default_factory=dict)
    """The sources that test for headers, with their names."""
    search: Search = field(default_factory=Search)
    toolchain: dict[str, str] = field(default_factory=dict)
    epoch: str = ""
    """SOURCE_DATE_EPOCH."""

    @classmethod
    def read(cls, folder: Path) -> NinjaState:
        """A missing or damaged file reads as the state before any build."""
        data = storage.load_state(folder / _FILE, FORMAT)
        try:
            if not data:
                return cls._read_format_1(folder)
            return cls(
                log_stamp=stored.list_of(data.get("log_stamp", []), int),
                manifest_stamp=stored.list_of(data.get("manifest_stamp", []), int),
                targets=stored.list_of(data.get("targets"), str),
                files=stored.fingerprints(data.get("files")),
                generated=stored.list_of(data.get("generated"), str),
                changes=stored.dict_of(data.get("changes"), int),
                unchecked=stored.list_of(data.get("unchecked", []), str),
                probes=stored.dict_of(data.get("probes"), list),
                search=Search.from_json(data.get("search")),
                toolchain=stored.dict_of(data.get("toolchain"), str),
                epoch=stored.value(data.get("epoch"), str),
            )
        except stored.DamagedState:
            return cls()

    @classmethod
    def _read_format_1(cls, folder: Path) -> NinjaState:
        """It has only the compilers' inputs. The rest is learnt from Ninja's log, and judged by its dates."""
        return cls(files=stored.fingerprints(storage.load_state(folder / _FILE, 1).get("inputs")))

    def as_json(self) -> dict[str, object]:
        return {
            "log_stamp": self.log_stamp,
            "manifest_stamp": self.manifest_stamp,
            "targets": self.targets,
            "files": dict(self.files.saved),
            "generated": self.generated,
            "changes": self.changes,
            "unchecked": self.unchecked,
            "probes": self.probes,
            "search": self.search.as_json(),
            "toolchain": self.toolchain,
            "epoch": self.epoch,
        }

    def write(self, folder: Path) -> None:
        storage.save_state(folder / _FILE, FORMAT, self.as_json())
