"""What the name of a wheel or an sdist says."""

from __future__ import annotations

import re
from functools import cache

from packaging.version import Version

from wheelset.wheel.wheel import WheelName

SDIST_SUFFIX = ".tar.gz"
METADATA_SUFFIX = ".metadata"
VARIANTS_SUFFIX = "-variants.json"
# What `dist/*` matches besides wheels and sdists.
BY_PRODUCTS = (VARIANTS_SUFFIX, METADATA_SUFFIX, ".debug.zip")

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+!-]*")
_SYSTEM_VERSION = re.compile(r"^(manylinux|musllinux|macosx)(?:_\d+_\d+|\d+)_")

# A page may list thousands of files of a few versions.
_parse_version = cache(Version)


def is_plain(filename: str) -> bool:
    """Whether the name has only the characters of names, versions and tags, and so stays in its folder."""
    return bool(_PLAIN_NAME.fullmatch(filename))


def version_of(filename: str) -> Version:
    """Raises ValueError if the name has none."""
    if filename.endswith(".whl"):
        _, version, _ = filename.split("-", 2)
    else:
        # The name in an old sdist's file name may have dashes.
        stem = filename.removesuffix(SDIST_SUFFIX).removesuffix(VARIANTS_SUFFIX)
        _, version = stem.rsplit("-", 1)
    return _parse_version(version)


def identity(filename: str) -> tuple[object, ...]:
    """What installers tell a project's files apart by. Two spellings of one name have the same."""
    if not filename.endswith(".whl"):
        return (version_of(filename), filename.endswith(SDIST_SUFFIX))
    name = WheelName.parse(filename)
    tags = frozenset(tag.lower() for tag in name.tag.expand())
    return (version_of(filename), name.build, tags, name.label)


def can_stand_for(filename: str, wanted: WheelName) -> bool:
    """Whether this wheel of the same project is the wanted one, perhaps repaired or retagged since."""
    if not filename.endswith(".whl") or version_of(filename) != Version(wanted.version):
        return False
    name = WheelName.parse(filename)
    if name.label != wanted.label:
        return False
    python = (name.tag.python, name.tag.abi)
    if python not in ((wanted.tag.python, wanted.tag.abi), ("py3", "none")):
        return False
    if name.tag.platform == "any":
        return True
    return bool(_machines(name) & _machines(wanted))


def _machines(name: WheelName) -> set[str]:
    """The wheel's platform tags, without the version of the system that they need."""
    machines = set()
    for tag in name.tag.platform.split("."):
        machine = _SYSTEM_VERSION.sub(r"\1_", tag)
        machines.add(machine.replace("manylinux_", "linux_"))
    return machines
