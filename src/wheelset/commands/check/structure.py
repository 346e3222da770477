"""Checks that need no binary: the zip, the metadata and the paths."""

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

_LARGE_FILE = 1 << 20


def check_zip(file: WheelFile, verdict: Verdict, pypi: bool) -> None:
    """Check for features of the zip format that tools read differently or PyPI refuses."""
    archive = file.archive
    if stray := archive.stray_bytes():
        message = (
            f"{stray} bytes of the zip file belong to no member, "
            "so tools may disagree about what the wheel holds"
        )
        verdict.add(ERROR, "zip", message)
    if archive.comment:
        severity = ERROR if pypi else WARNING
        verdict.add(severity, "zip", "it has an archive comment, which PyPI refuses")
    if pypi and any(member.flags & zf.DESCRIPTOR_FLAG for member in archive.members):
        message = "its zip file uses data descriptors, which PyPI refuses"
        verdict.add(ERROR, "zip", message, "run `wheelset edit -o DIR` to write the wheel again without them")


def check_metadata(file: WheelFile, wheel: Wheel, verdict: Verdict) -> None:
    """Check that METADATA is valid, and that it, WHEEL and the dist-info folder agree with the file name."""
    metadata = wheel.metadata
    wheel_fields = Fields(file.required_text("WHEEL"))
    folder_name, _, folder_version = file.dist_info.removesuffix(".dist-info").rpartition("-")
    _check_identity(wheel, "METADATA", metadata.get("Name"), metadata.get("Version"), verdict)
    _check_identity(wheel, "the dist-info folder", folder_name, folder_version, verdict)
    _check_tags(wheel, wheel_fields, verdict)
    if not metadata.get("Metadata-Version"):
        verdict.add(ERROR, "metadata", "METADATA has no Metadata-Version")
    _check_requirements(wheel, verdict)
    _check_license_files(wheel, verdict)


def _check_identity(wheel: Wheel, where: str, name: str, version: str, verdict: Verdict) -> None:
    expected = wheel.id
    if normalize(name) == normalize(expected.name) and _version(version) == _version(expected.version):
        return
    message = f'the file name says {expected.name} {expected.version}, and {where} says "{name} {version}"'
    verdict.add(ERROR, "identity", message, "rename wheels with `wheelset edit`")


def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _check_tags(wheel: Wheel, wheel_fields: Fields, verdict: Verdict) -> None:
    lines = wheel_fields.all("Tag")
    stated: set[str] = set()
    for line in lines:
        if line.count("-") == 2:
            stated.update(Tag(*line.split("-")).expand())
    if stated != set(wheel.id.tag.expand()):
        listed = ", ".join(lines) or "none"
        message = f"the file name has the tag {wheel.id.tag}, and WHEEL has {listed}"
        verdict.add(ERROR, "identity", message, "retag wheels with `wheelset edit`")
    build_tag = wheel_fields.get("Build") or None
    if build_tag != wheel.id.build:
        verdict.add(
            ERROR,
            "identity",
            "the file name and WHEEL disagree about the build tag",
            "set build tags with `wheelset edit`, which changes both",
        )


def _check_requirements(wheel: Wheel, verdict: Verdict) -> None:
    try:
        SpecifierSet(wheel.metadata.get("Requires-Python"))
        for line in wheel.metadata.all("Requires-Dist"):
            Requirement(line)
    except (InvalidRequirement, InvalidSpecifier, RecursionError, SyntaxError) as error:
        # The third line of packaging's message only points at a column of the second.
        reason = " ".join(str(error).split("\n")[:2])
        verdict.add(ERROR, "metadata", f"METADATA has an invalid requirement: {reason}")


def has_standard_license_files(metadata_version: str) -> bool:
    """Earlier versions do not say where the files are."""
    version = _version(metadata_version)
    return version is not None and version >= Version("2.4")


def _check_license_files(wheel: Wheel, verdict: Verdict) -> None:
    if not has_standard_license_files(wheel.metadata.get("Metadata-Version")):
        return
    for path in wheel.metadata.all("License-File"):
        if f"{METADATA}/licenses/{path}" not in wheel.manifest:
            verdict.add(
                ERROR, "metadata", f"METADATA names the licence file {path}, which is not in the wheel"
            )


def check_files(wheel: Wheel, platform: str, verdict: Verdict) -> None:
    """Check that the paths can be installed on a platform, and that no large file is there twice."""
    try:
        wheel.manifest.check_portable(platform)
    except WheelsetError as error:
        for message, hint in error.problems:
            verdict.add(ERROR, "paths", message, hint)
    _check_duplicates(wheel, verdict)


def _check_duplicates(wheel: Wheel, verdict: Verdict) -> None:
    paths_by_digest: dict[str, list[str]] = {}
    for entry in wheel.manifest:
        if entry.content.size >= _LARGE_FILE:
            paths_by_digest.setdefault(entry.content.digest(), []).append(entry.path)
    for paths in paths_by_digest.values():
        if len(paths) > 1:
            size = report.size(wheel.manifest[paths[0]].content.size)
            message = f"{' and '.join(paths)} are the same {size}"
            verdict.add(
                WARNING,
                "duplicate",
                message,
                "a wheel stores each symbolic link as a full copy; keep only one of these paths",
            )
