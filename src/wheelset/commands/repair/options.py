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
    ignore_missing: bool
    include: list[str]
    """Libraries to bundle under their own names, whether or not anything links to them."""
    keep_names: list[str]
    beside_suffixes: list[str]
    """Of the files beside a bundled DLL that are bundled with it."""
    namespace_packages: list[str]
    custom_patch: bool
    """Whether marked lines run the loader, and not __init__.py."""
    required_archs: list[str]
    macos_version: tuple[int, int] | None
    """The oldest macOS on which the wheel must run."""
    deployment_target: tuple[int, int] | None
    """The oldest on which it is expected to."""
    program_dir: Path | None
    keep_run_paths: bool
