"""Asks dpkg or rpm which package a file of this machine came from."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from wheelset.host import process
from wheelset.link.systems.base import SystemPackage


def find_package(file: Path, env: Mapping[str, str]) -> SystemPackage | None:
    """The package that installed the file, if there is exactly one."""
    owner = _dpkg_owner(file, env)
    if owner is not None:
        output = process.try_capture(["dpkg-query", "-W", "-f", "${Package} ${Version}", owner], env=env)
        return _parse_package("deb", output)
    output = process.try_capture(["rpm", "-qf", "--qf", "%{NAME} %{VERSION}-%{RELEASE}", file], env=env)
    return _parse_package("rpm", output)


def _dpkg_owner(file: Path, env: Mapping[str, str]) -> str | None:
    # With a merged /usr, dpkg may know the file under either name.
    for path in (str(file), str(file).removeprefix("/usr")):
        output = process.try_capture(["dpkg-query", "-S", path], env=env)
        if output:
            owner, _, _ = output.partition(": ")
            return owner
    return None


def _parse_package(purl_type: str, output: str | None) -> SystemPackage | None:
    words = (output or "").split()
    if len(words) != 2:
        return None
    name, version = words
    purl = f"pkg:{purl_type}/{_distribution_id()}/{quote(name)}@{quote(version)}"
    return SystemPackage(name, version, purl)


def _distribution_id() -> str:
    try:
        return platform.freedesktop_os_release()["ID"]
    except OSError:
        return "linux"
