"""A file that is to be written to an archive."""

from __future__ import annotations

from dataclasses import dataclass, field

from wheelset.archive import zipformat as zf
from wheelset.wheel.content import Content


@dataclass(slots=True)
class Item:
    name: str
    """In the archive."""
    content: Content
    executable: bool = False
    digest: str = field(default="", init=False)
    """Its hash for RECORD, known once it is written."""
    stamp: str = field(default="", init=False)
    """What tells the store that nothing has touched it."""

    def member(self, method: int, crc: int = 0, packed_size: int = 0) -> zf.Member:
        mode = 0o100755 if self.executable else 0o100644
        return zf.Member(self.name, method, crc, packed_size, self.content.size, 0, mode)
