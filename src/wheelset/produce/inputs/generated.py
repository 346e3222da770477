"""Removing what a build wrote in the source tree, and no longer writes."""

from __future__ import annotations

import os

from wheelset.host import report
from wheelset.host.fingerprints import ABSENT, digest_of
from wheelset.produce.build import Build


def remove_generated(build: Build, path: str, digest: str) -> None:
    """`digest` is what the build left there. A file that somebody has edited or committed since is theirs."""
    if digest == ABSENT or digest_of(path) != digest:
        return
    checkout = build.plan.checkout
    if checkout and checkout.ask("-C", os.path.dirname(path), "ls-files", "--", os.path.basename(path)):
        return
    report.detail(f"removing {path}, which the build no longer makes")
    os.unlink(path)
