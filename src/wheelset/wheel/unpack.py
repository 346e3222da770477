"""Laying a wheel out as an installer would, for trying it before it is written."""

from __future__ import annotations

from pathlib import Path

from wheelset.wheel import build_record
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import METADATA, installed_path, scheme_of
from wheelset.wheel.wheel import Wheel


def unpack(wheel: Wheel, site: Path) -> None:
    """Only what goes to site-packages."""
    dist_info = f"{wheel.id.stem}.dist-info"
    for entry in wheel.manifest:
        path = installed_path(entry.path).replace(METADATA, dist_info, 1)
        if scheme_of(path):
            continue
        # It may be a link to a file of the build environment.
        (site / path).unlink(missing_ok=True)
        entry.content.save(site / path)
        (site / path).chmod(0o755 if entry.executable else 0o644)
    if wheel.record:
        # The loader reads it, and a wheel that is still being linked does not hold it yet.
        Generated(wheel.record.to_text()).save(site / dist_info / build_record.FILE)
