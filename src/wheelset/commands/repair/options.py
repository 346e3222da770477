"""What `repair` is told."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wheelset.link.systems import Patcher


@dataclass(frozen=True)
class RepairOptions:
    exclude: list[str]
    ignore: list[str]
    allow_undefined: list[str]
    platform_tag: str | None
    only_that_tag: bool
    update_tags: bool
    strip: bool
    clear_execstack: bool
    allow_pure: bool
    check_cpu_level: bool
    folder_suffix: str | None
    """What follows the distribution's name in the folder for bundled libraries."""
    first_dirs: list[Path]
    """Folders to search for libraries before those of the loader's own variable."""
    only_dirs: list[Path] | None
    """Folders to search instead of those of that variable and the loader's default ones."""
    zip_level: int | None
    """zlib's level, at which to compress every file again."""
    patcher: Patcher
