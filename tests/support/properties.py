"""What the property tests use to write and install wheels."""

import random
import tempfile
from contextlib import contextmanager
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile as InstallerWheel

from wheelset.archive.wheelfile import write_wheel
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

SCHEMES = ("purelib", "platlib", "scripts", "headers", "data")


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def filled(size, seed):
    """Runs of noise and of repeats, so that deflate uses both stored and compressed blocks."""
    chance = random.Random(seed)
    lengths = chance.choices((1, 8, 4096), k=size // 4096 + 1)
    return b"".join(chance.randbytes(length) * (4096 // length) for length in lengths)[:size]


def wheel_of(table):
    entries = (Entry(path, Generated(data), "a test", mode) for path, (data, mode) in table.items())
    wheel = Wheel(WheelName("demo", "1.0"), Manifest(entries), purelib=True)
    wheel.set_text("METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n")
    return wheel


def write(folder, wheel, packing):
    folder.mkdir(exist_ok=True)
    write_wheel(folder / wheel.id.filename, wheel, packing)
    return folder / wheel.id.filename


def installed(wheels, folder):
    """Each file's bytes and executable bit after installer, which refuses to overwrite, has done its work."""
    folders = {scheme: str(folder / scheme) for scheme in SCHEMES}
    folders["purelib"] = folders["platlib"] = str(folder / "site")
    for wheel in wheels:
        with InstallerWheel.open(wheel) as source:
            source.validate_record()
            installer.install(source, SchemeDictionaryDestination(folders, "python", "posix"), {})
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in folder.rglob("*.x")
    }


def as_installed(table):
    """The table with each path as `installed` would report it."""

    def place(path):
        if path.startswith("{"):
            return path[1:].replace("}", "", 1)
        return f"site/{path}"

    return {place(path): item for path, item in table.items()}
