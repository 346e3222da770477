"""Sets of wheels whose binaries are only descriptions, and a machine that is only a table."""

import posixpath
from pathlib import Path
from types import SimpleNamespace

from wheelset.binary import Binary
from wheelset.config.model import Libraries
from wheelset.link.analysis import analyze
from wheelset.link.graph import Node, Provided
from wheelset.link.machine import FoundLibrary
from wheelset.link.search import Reach, Search
from wheelset.link.systems import system_for
from wheelset.target import Platform
from wheelset.target.installed import Installed
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName
from wheelset.wheel.wheel_set import WheelSet

LINUX = Platform("linux", "x86_64", "glibc", (2, 28))
MACOS = Platform("macos", "x86_64", "", (11, 0))
WINDOWS = Platform("windows", "x86_64")
MODULE = "demo/_m.so"


def library(*needed, format="elf", archs=("x86_64",), **fields):
    return Binary(format, archs, needed=needed, **fields)


def module(*needed, **fields):
    """The extension module `_m`."""
    return library(*needed, modules=("_m",), **fields)


class FakeMachine:
    default_dirs = ("/usr/lib",)

    def __init__(self, platform):
        self.files = {}
        self.target = SimpleNamespace(cross=None, host=platform, installed=Installed([], {}), env={})

    def read(self, file):
        return self.files.get(str(file))

    def locate(self, user, dependency):
        for path, binary in self.files.items():
            if posixpath.basename(path) == posixpath.basename(dependency):
                return FoundLibrary(Path(path), Generated(path), binary)
        return None


class Scene:
    """The main wheel `demo`, its parts, and the machine on which they are analysed."""

    def __init__(self, binaries, platform=LINUX, requires=()):
        self.platform = platform
        self.machine = FakeMachine(platform)
        self.binaries = []
        self.wheel_set = WheelSet(self._wheel("demo", binaries, requires))

    def _wheel(self, name, binaries, requires=()):
        wheel = Wheel(WheelName(name, "1.0"), Manifest())
        wheel.set_text("METADATA", "".join(f"Requires-Dist: {line}\n" for line in requires))
        for path, binary in binaries.items():
            entry = Entry(path, Generated(path), "a test")
            wheel.manifest.add(entry)
            self.binaries.append(Node(wheel, entry, binary))
        return wheel

    def with_part(self, name, binaries, required=True):
        self.wheel_set.parts.append(self._wheel(name, binaries))
        if required:
            self.wheel_set.main.siblings[name] = None
        return self

    def with_files(self, files):
        """Put libraries on the machine, by their absolute paths."""
        self.machine.files.update(files)
        return self

    def with_distribution(self, site, name, path):
        """Install a distribution that holds one library."""
        dist_info = site / f"{name}-1.0.dist-info"
        dist_info.mkdir()
        (dist_info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (dist_info / "RECORD").write_text(f"{path},,\n")
        self.machine.target.installed = Installed([str(site)], {})
        return self.with_files({(site / path).as_posix(): library()})

    def analyze(self, reach=Reach.BUNDLE, libraries=None, **fields):
        configured = Libraries(**(libraries or {}))
        search = Search(system_for(self.platform), self.machine, reach, configured, **fields)
        return analyze(self.wheel_set, self.binaries, search)


def describe(location):
    """A location in a few words."""
    if isinstance(location, Provided):
        return " ".join(["from", location.distribution, *location.paths])
    if not isinstance(location, Node):
        return location.supplier.name
    if location.bundled_from:
        return f"bundle {location.bundled_from.as_posix()}"
    return f"in {location.wheel.id.name} {location.path}"


def snapshot(wheel_set, nodes):
    """All that the link stage could change in these wheels and binaries."""
    wheels = []
    for wheel in wheel_set.wheels:
        entries = [_fields_of(entry) for entry in wheel.manifest]
        wheels.append((wheel.id, dict(wheel.siblings), entries))
    binaries = [(node.binary, _fields_of(node.entry), dict(node.dependencies)) for node in nodes]
    return wheels, binaries


def _fields_of(entry):
    return {name: getattr(entry, name) for name in entry.__dataclass_fields__}
