"""The project's files that CMake installs. It does so in every build, but a precompiled wheel has only the old ones."""

from __future__ import annotations

import os

from wheelset.binary import looks_binary
from wheelset.host import patterns
from wheelset.host.fingerprints import digest_of
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry


def installed_inputs(build: Build, globs: list[str], entries: list[Entry]) -> Produced:
    """`globs` are absolute, and name what the install rules copy."""
    tree = build.sources
    produced = Produced()
    # A plain copy is always read from the checkout, and so is no input.
    copied = {tree.absolute(entry.copy_of) for entry in entries if entry.copy_of}
    sizes = {entry.content.size for entry in entries if not entry.copy_of}
    for glob in filter(tree.holds, globs):
        produced.installed.append(tree.relative(glob))
        for path in map(str, patterns.expand_files(tree.root, [glob])):
            if path in copied or os.path.getsize(path) not in sizes:
                continue
            if looks_binary(path, OnDisk(path)):
                produced.prebuilt[path] = digest_of(path)
            else:
                produced.inputs[path] = digest_of(path)
    return produced
