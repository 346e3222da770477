"""Published sdists and wheels, kept between runs."""

import hashlib
import re
import sys

from support import ROOT, need_module
from support.commands import run
from support.projects import unpack

DOWNLOADS = ROOT / "build" / "downloads"


def sdist_from_pypi(requirement, sha256, folder):
    """Download an sdist without running any of it, check its hash, and unpack it."""
    need_module("unearth")
    cache = DOWNLOADS / sha256
    if not any(cache.glob("*.tar.gz")):
        cache.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "unearth", "--no-binary", "--download", cache, requirement)
    (archive,) = cache.glob("*.tar.gz")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == sha256
    return unpack(archive, folder)


def wheel_from_pypi(requirement, *options):
    """A published wheel. `options` are pip's, such as --platform."""
    cache = DOWNLOADS / re.sub(r"\W+", "_", " ".join([requirement, *options]))
    if not any(cache.glob("*.whl")):
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        run(*download, "-d", cache, *options, requirement)
    (wheel,) = cache.glob("*.whl")
    return wheel
