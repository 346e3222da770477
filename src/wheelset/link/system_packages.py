"""Which package a file of this machine came from, and where that package keeps its licence."""

from __future__ import annotations

import json
import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from wheelset.host import process

_LICENSE_NAME = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
_COMMON_LICENSE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")


class SystemPackage(NamedTuple):
    name: str
    version: str
    purl: str
    licenses: dict[str, Path]
    """Its licence files that are present, by relative paths that tell them apart."""


def find_package(file: Path, env: Mapping[str, str]) -> SystemPackage | None:
    """The package that installed the file, if there is exactly one. `file` is a real path."""
    from_files = _conda_package(file) or _homebrew_package(file) or _apk_package(file)
    return from_files or _dpkg_package(file, env) or _rpm_package(file, env)


def _conda_package(file: Path) -> SystemPackage | None:
    prefix = _folder_above(file, "conda-meta")
    if prefix is None:
        return None
    path = file.relative_to(prefix).as_posix()
    for record_file in sorted(prefix.glob("conda-meta/*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            record = json.loads(record_file.read_bytes())
            if path not in record["files"]:
                continue
            licenses = _conda_licenses(record, prefix)
            name = record["name"]
            version = record["version"]
            return SystemPackage(name, version, _purl("conda", name, version), licenses)
    return None


def _conda_licenses(record: dict[str, Any], prefix: Path) -> dict[str, Path]:
    """Most packages leave theirs in the package cache, until `conda clean` empties it. GCC's install theirs."""
    if extracted := record.get("extracted_package_dir") or record.get("link", {}).get("source"):
        info = Path(extracted, "info")
        if licenses := _files_under(info / "licenses") or _licenses_among(info.glob("*")):
            return licenses
    return _by_name(prefix / path for path in record["files"] if path.startswith("share/licenses/"))


def _homebrew_package(file: Path) -> SystemPackage | None:
    """A formula is installed in Cellar/NAME/VERSION, with its licence at the top."""
    keg = _folder_above(file, "INSTALL_RECEIPT.json")
    if keg is None:
        return None
    name = keg.parent.name
    return SystemPackage(name, keg.name, _purl("generic", name, keg.name), _licenses_among(keg.glob("*")))


def _apk_package(file: Path) -> SystemPackage | None:
    database = "lib/apk/db/installed"
    # With a merged /usr, the database is seen from /usr too, but its paths start at the root.
    for root in [folder for folder in file.parents if os.path.isfile(folder / database)]:
        with suppress(OSError, KeyError):
            for record in (root / database).read_text(errors="replace").split("\n\n"):
                if file.relative_to(root).as_posix() in _apk_files(record):
                    return _parse_apk_record(record, root)
    return None


def _apk_files(record: str) -> list[str]:
    """An F line names a folder, and the R lines after it name its files."""
    files = []
    folder = ""
    for line in record.splitlines():
        if line.startswith("F:"):
            folder = line[2:]
        elif line.startswith("R:"):
            files.append(f"{folder}/{line[2:]}")
    return files


def _parse_apk_record(record: str, root: Path) -> SystemPackage:
    fields = {line[0]: line[2:] for line in record.splitlines() if line}
    name = fields["P"]
    origin = fields.get("o", name)
    # Alpine has the text only of unusual licences, in the -doc package of the library's origin.
    folder = root / "usr/share/licenses"
    licenses = _files_under(folder / name) or _files_under(folder / origin)
    return SystemPackage(name, fields["V"], _purl(f"apk/{_distribution_id()}", name, fields["V"]), licenses)


def _dpkg_package(file: Path, env: Mapping[str, str]) -> SystemPackage | None:
    owner = _dpkg_owner(file, env)
    if owner is None:
        return None
    output = process.try_capture(["dpkg-query", "-W", "-f", "${Package} ${Version}", owner], env=env)
    words = (output or "").split()
    if len(words) != 2:
        return None
    name, version = words
    files = [Path("/usr/share/doc", name, "copyright")]
    with suppress(OSError):
        # Debian keeps one copy of the GPL and its like, and the copyright file only points there.
        files += map(Path, _COMMON_LICENSE.findall(files[0].read_text(errors="replace")))
    return SystemPackage(name, version, _purl(f"deb/{_distribution_id()}", name, version), _by_name(files))


def _dpkg_owner(file: Path, env: Mapping[str, str]) -> str | None:
    # With a merged /usr, dpkg may know the file under either name.
    for path in dict.fromkeys([str(file), str(file).removeprefix("/usr")]):
        output = process.try_capture(["dpkg-query", "-S", path], env=env)
        if output:
            owner, _, _ = output.partition(": ")
            return owner
    return None


def _rpm_package(file: Path, env: Mapping[str, str]) -> SystemPackage | None:
    words = " ".join(
        _rpm(["-f", "--qf", "%{NAME} %{VERSION}-%{RELEASE} %{SOURCERPM}\\n", str(file)], env)
    ).split()
    if len(words) != 3:
        return None
    name, version, source = words
    licenses = _rpm_licenses([name], env)
    if not licenses:
        # Of the packages that are built from one source, often only one has the licence.
        rows = [line.partition(" ") for line in _rpm(["-a", "--qf", "%{SOURCERPM} %{NAME}\\n"], env)]
        licenses = _rpm_licenses([other for built_from, _, other in rows if built_from == source], env)
    return SystemPackage(name, version, _purl(f"rpm/{_distribution_id()}", name, version), licenses)


def _rpm_licenses(names: list[str], env: Mapping[str, str]) -> dict[str, Path]:
    """Older packages list their licence as documentation."""
    marked = _by_name(map(Path, _rpm(["--licensefiles", *names], env)))
    return marked or _licenses_among(map(Path, _rpm(["--docfiles", *names], env)))


def _rpm(arguments: list[str], env: Mapping[str, str]) -> list[str]:
    return (process.try_capture(["rpm", "-q", *arguments], env=env) or "").splitlines()


def _folder_above(file: Path, marker: str) -> Path | None:
    return next((folder for folder in file.parents if os.path.exists(folder / marker)), None)


def _files_under(folder: Path) -> dict[str, Path]:
    files = [file for file in sorted(folder.rglob("*")) if _is_readable(file)]
    return {file.relative_to(folder).as_posix(): file for file in files}


def _licenses_among(files: Iterable[Path]) -> dict[str, Path]:
    return _by_name(file for file in files if _LICENSE_NAME.match(file.name))


def _by_name(files: Iterable[Path]) -> dict[str, Path]:
    """A file whose name is taken keeps its folder."""
    found: dict[str, Path] = {}
    for file in sorted(set(filter(_is_readable, files))):
        if file.name in found:
            found[f"{file.parent.name}/{file.name}"] = file
        else:
            found[file.name] = file
    return found


def _is_readable(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)


def _purl(kind: str, name: str, version: str) -> str:
    return f"pkg:{kind}/{quote(name)}@{quote(version)}"


def _distribution_id() -> str:
    try:
        return platform.freedesktop_os_release()["ID"]
    except OSError:
        return "linux"
