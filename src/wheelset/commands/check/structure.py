"""Checks that need no binary: the zip, the metadata, and PyPI's rules."""

from __future__ import annotations

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelset.archive import zipformat as zf
from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check.verdict import ERROR, WARNING, Verdict
from wheelset.host import report
from wheelset.host.errors import WheelsetError
from wheelset.wheel.manifest import METADATA
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Fields, Tag, Wheel

PYPI_SIZE_LIMIT = 100 << 20
_LARGE_FILE = 1 << 20
_METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "2.3", "2.4", "2.5")


def check_zip(file: WheelFile, verdict: Verdict, pypi: bool) -> None:
    archive = file.archive
    if stray := archive.stray_bytes():
        verdict.add(
            ERROR, "zip", f"{stray} bytes belong to no member, so tools may disagree about its content"
        )
    if archive.comment:
        verdict.add(ERROR if pypi else WARNING, "zip", "it has an archive comment, which PyPI refuses")
    if pypi and any(member.flags & zf.DESCRIPTOR_FLAG for member in archive.members):
        verdict.add(
            ERROR,
            "zip",
            "it uses data descriptors, which PyPI refuses",
            "`wheelset edit -o DIR` writes it again without them",
        )


def check_metadata(file: WheelFile, wheel: Wheel, verdict: Verdict) -> None:
    name, metadata, described = wheel.id, wheel.metadata, Fields(file.required_text("WHEEL"))
    folder_name, _, folder_version = file.dist_info.removesuffix(".dist-info").rpartition("-")
    for where, other_name, other_version in (
        ("METADATA", metadata.get("Name"), metadata.get("Version")),
        ("the dist-info folder", folder_name, folder_version),
    ):
        if normalize(other_name) != normalize(name.name) or _version(other_version) != _version(name.version):
            verdict.add(
                ERROR,
                "identity",
                f'the file name says {name.name} {name.version}, and {where} says "{other_name} {other_version}"',
                "rename wheels with `wheelset edit`",
            )
    stated = {
        tag for line in described.all("Tag") if line.count("-") == 2 for tag in Tag(*line.split("-")).expand()
    }
    if stated != set(name.tag.expand()):
        verdict.add(
            ERROR,
            "identity",
            f"the file name has the tag {name.tag}, and WHEEL has {', '.join(described.all('Tag')) or 'none'}",
            "retag wheels with `wheelset edit`",
        )
    if (described.get("Build") or None) != name.build:
        verdict.add(ERROR, "identity", "the file name and WHEEL disagree about the build tag")
    if not metadata.get("Metadata-Version"):
        verdict.add(ERROR, "metadata", "METADATA has no Metadata-Version")
    try:
        SpecifierSet(metadata.get("Requires-Python"))
        for line in metadata.all("Requires-Dist"):
            Requirement(line)
    except (InvalidRequirement, InvalidSpecifier, RecursionError, SyntaxError) as error:
        verdict.add(
            ERROR, "metadata", "METADATA has an invalid requirement: " + " ".join(str(error).split("\n")[:2])
        )
    for path in metadata.all("License-File") if metadata.get("Metadata-Version") >= "2.4" else ():
        if f"{METADATA}/licenses/{path}" not in wheel.manifest:
            verdict.add(ERROR, "metadata", f"METADATA names the licence file {path}, which is absent")


def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def check_files(wheel: Wheel, platform: str, verdict: Verdict) -> None:
    try:
        wheel.manifest.check_portable(platform)
    except WheelsetError as error:
        for message, hint in error.problems:
            verdict.add(ERROR, "paths", message, hint)
    copies: dict[str, list[str]] = {}
    for entry in wheel.manifest:
        if entry.content.size >= _LARGE_FILE:
            copies.setdefault(entry.content.digest(), []).append(entry.path)
    for paths in copies.values():
        if len(paths) > 1:
            size = report.size(wheel.manifest[paths[0]].content.size)
            verdict.add(
                WARNING,
                "duplicate",
                f"{' and '.join(paths)} are the same {size}",
                "links become copies in a wheel; keep one",
            )


def check_for_pypi(file: WheelFile, wheel: Wheel, verdict: Verdict) -> None:
    metadata = wheel.metadata
    if "+" in wheel.id.version:
        verdict.add(
            ERROR,
            "pypi",
            f"PyPI refuses the local version {wheel.id.version}",
            "build with local=none, or run `wheelset edit --local none`",
        )
    for line in metadata.all("Requires-Dist"):
        if "@" in line.partition(";")[0]:
            verdict.add(
                ERROR,
                "pypi",
                f"PyPI refuses the URL requirement on {line.partition('@')[0].strip()}",
                'write url-requirements = "name"',
            )
    for tag in wheel.id.tag.platform.split("."):
        if tag.startswith("linux_") and tag not in ("linux_armv6l", "linux_armv7l"):
            verdict.add(ERROR, "pypi", f"PyPI refuses the tag {tag}", "run `wheelset repair`")
    if wheel.id.label:
        verdict.add(ERROR, "pypi", "PyPI does not take variant wheels while PEP 825 is a draft")
    if metadata.get("Metadata-Version") not in _METADATA_VERSIONS:
        verdict.add(
            ERROR, "pypi", f"PyPI is not known to take Metadata-Version {metadata.get('Metadata-Version')}"
        )
    if (size := file.archive.source.size) > PYPI_SIZE_LIMIT:
        verdict.add(
            ERROR,
            "pypi",
            f"it is {report.size(size)}, and PyPI's default limit is 100 MiB",
            "ask PyPI for a higher limit, or run `wheelset split`",
        )
