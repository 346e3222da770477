"""The old configuration of a project that has been moved already."""

from __future__ import annotations

import os

from wheelset.commands.init.document import BACKEND
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.prove.builds import Files
from wheelset.config.reader import FILE
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout

_OLD_FILES = (FILE, "setup.py", "setup.cfg", "MANIFEST.in", "versioneer.py")


def files_at_head(existing: Existing) -> Files:
    """The files that configure the old build, as the last commit has them."""
    checkout = Checkout(existing.root, os.environ)
    files: dict[str, bytes | None] = {FILE: None}
    for name in _OLD_FILES:
        text = process.try_capture(["git", "show", f"HEAD:./{name}"], env=checkout.env, cwd=existing.root)
        if text is not None:
            files[name] = text.encode(errors="surrogateescape")
    if not any(files.values()) or BACKEND.encode() in (files[FILE] or b""):
        raise WheelsetError(
            f"{existing.root} is already configured for wheelset, and git's HEAD holds no older build to compare with",
            "build a wheel from a version before the move, and compare it with `wheelset diff`",
        )
    return files
