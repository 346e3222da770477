"""Reads an sdist's metadata, and refuses an archive that an installer would."""

from __future__ import annotations

import gzip
import json
import tarfile
import zlib
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidSdistFilename, parse_sdist_filename
from packaging.version import InvalidVersion, Version

from wheelset.archive.wheelfile import MAX_METADATA_SIZE
from wheelset.config.project import STAMP_FILE
from wheelset.host.errors import WheelsetError
from wheelset.wheel.content import BLOCK
from wheelset.wheel.fields import Fields
from wheelset.wheel.names import is_valid_name, normalize


class Sdist(NamedTuple):
    path: Path
    project: str
    """The normalized name."""
    version: Version
    metadata: Fields
    variant: str | None


def read_sdist(path: Path) -> Sdist:
    try:
        project, version = parse_sdist_filename(path.name)
    except InvalidSdistFilename:
        raise _invalid(path, "its name does not read NAME-VERSION.tar.gz") from None
    texts = _top_level_texts(path)
    if "PKG-INFO" not in texts:
        raise _invalid(path, "it has no PKG-INFO")
    metadata = Fields(texts["PKG-INFO"])
    try:
        stated = (normalize(metadata.get("Name")), Version(metadata.get("Version")))
        SpecifierSet(metadata.get("Requires-Python"))
    except (InvalidVersion, InvalidSpecifier) as error:
        raise _invalid(path, f"its PKG-INFO is wrong: {error}") from None
    if stated != (project, version) or not is_valid_name(project):
        raise _invalid(path, f'its PKG-INFO says that it is "{stated[0]} {stated[1]}"')
    variant = None
    if STAMP_FILE in texts:
        variant = _stamped_variant(path, texts[STAMP_FILE])
    return Sdist(path, project, version, metadata, variant)


def _top_level_texts(path: Path) -> dict[str, str]:
    """PKG-INFO and the stamp. The whole archive is read, because its checksum stands at the end."""
    texts = {}
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                name = member.name.removeprefix("./").partition("/")[2]
                if name not in ("PKG-INFO", STAMP_FILE) or not member.isfile():
                    continue
                if member.size > MAX_METADATA_SIZE:
                    raise _invalid(path, f"its {name} is larger than the limit of 256 MiB")
                content = archive.extractfile(member)
                assert content
                texts[name] = content.read().decode(errors="replace")
            while stream.read(BLOCK):
                pass
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _invalid(path, str(error)) from None
    return texts


def _stamped_variant(path: Path, text: str) -> str | None:
    try:
        variant = json.loads(text)["variant"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _invalid(path, f"its {STAMP_FILE} is damaged") from None
    return str(variant) if variant else None


def _invalid(path: Path, reason: str) -> WheelsetError:
    return WheelsetError(f"{path.name} is not a valid sdist: {reason}", "download or build it again")
