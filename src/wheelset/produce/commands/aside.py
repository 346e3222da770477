"""Moving files out of a command's way, so that the next build can put them back even if this one is killed."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from wheelset.host import report, storage
from wheelset.host.paths import relative_path
from wheelset.produce import stored
from wheelset.produce.build import Build
from wheelset.produce.generated.record import Record, link_digest
from wheelset.wheel.build_record import short_hash

FORMAT = 1


class Aside:
    """It lies beside the record, since people delete build dirs."""

    def __init__(self, build: Build, record: Record) -> None:
        self._build = build
        self._record = record
        self._folder = record.folder / "aside"
        self._index = self._folder / "index.json"

    def take(self, paths: Iterable[str], precious: Iterable[str]) -> None:
        """A `precious` file may hold somebody's work, so it is kept even if the command replaces it."""
        paths = sorted(paths)
        if not paths:
            return
        storage.save_state(self._index, FORMAT, {"paths": paths, "precious": sorted(precious)})
        for number, path in enumerate(paths):
            # Across file systems a move is a copy, and half of one must never be put back.
            partial = self._folder / "partial"
            if _rename(path, self._folder / str(number)):
                continue
            shutil.copy2(path, partial, follow_symlinks=False)
            partial.rename(self._folder / str(number))
            os.unlink(path)

    def put_back(self) -> set[str]:
        """Put back the files that were not made again, and return them."""
        if not self._folder.exists():
            return set()
        data = storage.load_state(self._index, FORMAT)
        try:
            paths = stored.list_of(data.get("paths"), str)
            precious = set(stored.list_of(data.get("precious"), str))
        except stored.DamagedState:
            for file in self._folder.glob("[0-9]*"):
                report.warn(
                    "a file that was moved away while a command ran cannot be put back, "
                    f"since the record of its path is damaged; it is now {keep(self._build, file)}"
                )
            paths = []
            precious = set()
        restored = set()
        for number, path in enumerate(paths):
            place = self._folder / str(number)
            if not os.path.lexists(place):
                continue
            if not os.path.lexists(path):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                shutil.move(place, path)
                restored.add(path)
            elif path in precious and link_digest(str(place)) != link_digest(path):
                report_replaced(self._build, path, keep(self._build, place, os.path.basename(path)))
        storage.remove_tree(self._folder)
        return restored


def _rename(source: str, target: Path) -> bool:
    try:
        os.rename(source, target)
    except OSError:
        return not os.path.lexists(source)
    return True


def keep(build: Build, file: Path, name: str | None = None) -> Path:
    """Copy a file to a folder beside the build dirs, which `clean` leaves alone."""
    folder = build.build_dir.root.parent / "kept"
    storage.write_if_changed(folder / ".gitignore", "*\n")
    copy = folder / f"{name or file.name}.{short_hash(link_digest(str(file)))[:8]}.kept"
    copy.unlink(missing_ok=True)
    shutil.copy2(file, copy, follow_symlinks=False)
    return copy


def report_replaced(build: Build, path: str, copy: Path) -> None:
    report.warn(
        f"a command has replaced {relative_path(path, build.plan.root)}, which may have been edited by hand",
        f"the earlier contents are saved in {copy}",
    )
