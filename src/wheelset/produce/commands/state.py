"""What a build dir keeps of a command's last run."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce import stored
from wheelset.produce.generated.record import Product, read_products

# The first format listed whatever matched `outputs`, which proves nothing. It reads as no state.
FORMAT = 2


class CommandState(NamedTuple):
    conditions: dict[str, str]
    """Empty if nothing that the command made can be trusted."""
    upstream: str
    """A digest of what CMake and the extensions read and made."""
    inputs: dict[str, str]
    """The digests that its products are up to date with."""
    traced: list[str]
    """The inputs that only a walk of the tree finds."""
    surroundings: dict[str, list[int]]
    made: dict[str, Product]
    """In the source tree and in the build dir."""
    unfinished: list[str] | None
    """What it wrote since it last succeeded. None if the last run did."""
    files: Fingerprints

    @classmethod
    def empty(cls) -> CommandState:
        return cls({}, "", {}, [], {}, {}, None, Fingerprints())

    @classmethod
    def read(cls, path: Path) -> CommandState:
        """A missing or damaged file reads as empty."""
        data = storage.load_state(path, FORMAT)
        try:
            unfinished = data.get("unfinished")
            if unfinished is not None:
                stored.list_of(unfinished, str)
            return cls(
                conditions=stored.dict_of(data.get("conditions"), str),
                upstream=stored.value(data.get("upstream"), str),
                inputs=stored.dict_of(data.get("inputs"), str),
                traced=stored.list_of(data.get("traced"), str),
                surroundings=stored.dict_of(data.get("surroundings"), list),
                made=read_products(data.get("made")),
                unfinished=unfinished,
                files=stored.fingerprints(data.get("files")),
            )
        except stored.DamagedState:
            return cls.empty()

    def write(self, path: Path) -> None:
        storage.save_state(path, FORMAT, self._asdict() | {"files": self.files.saved})
