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
_PYPI_LINUX_TAGS = ("linux_armv6l", "linux_armv7l")
_METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "2.3", "2.4", "2.5")


def check_zip(file: WheelFile, verdict: Verdict, pypi: bool) -> None:
    """Check for features of the zip format that tools read differently or PyPI refuses."""
    archive = file.archive
    if stray := archive.stray_bytes():
        message = f"{stray} bytes belong to no member, so tools may disagree about its content"
        verdict.add(ERROR, "zip", message)
    if archive.comment:
        severity = ERROR if pypi else WARNING
        verdict.add(severity, "zip", "it has an archive comment, which PyPI refuses")
    if pypi and any(member.flags & zf.DESCRIPTOR_FLAG for member in archive.members):
        message = "it uses data descriptors, which PyPI refuses"
        verdict.add(ERROR, "zip", message, "`wheelset edit -o DIR` writes it again without them")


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
        verdict.add(ERROR, "identity", "the file name and WHEEL disagree about the build tag")


def _check_requirements(wheel: Wheel, verdict: Verdict) -> None:
    try:
        SpecifierSet(wheel.metadata.get("Requires-Python"))
        for line in wheel.metadata.all("Requires-Dist"):
            Requirement(line)
    except (InvalidRequirement, InvalidSpecifier, RecursionError, SyntaxError) as error:
        # The third line of packaging's message only points at a column of the second.
        reason = " ".join(str(error).split("\n")[:2])
        verdict.add(ERROR, "metadata", f"METADATA has an invalid requirement: {reason}")


def _check_license_files(wheel: Wheel, verdict: Verdict) -> None:
    # Earlier versions do not say where the files are.
    if wheel.metadata.get("Metadata-Version") < "2.4":
        return
    for path in wheel.metadata.all("License-File"):
        if f"{METADATA}/licenses/{path}" not in wheel.manifest:
            verdict.add(ERROR, "metadata", f"METADATA names the licence file {path}, which is absent")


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
            verdict.add(WARNING, "duplicate", message, "links become copies in a wheel; keep one")


def check_for_pypi(file: WheelFile, wheel: Wheel, verdict: Verdict) -> None:
    """Check for what PyPI would refuse in an upload."""
    if "+" in wheel.id.version:
        message = f"PyPI refuses the local version {wheel.id.version}"
        verdict.add(ERROR, "pypi", message, "build with local=none, or run `wheelset edit --local none`")
    for line in wheel.metadata.all("Requires-Dist"):
        without_marker = line.partition(";")[0]
        if "@" in without_marker:
            name = without_marker.partition("@")[0].strip()
            message = f"PyPI refuses the URL requirement on {name}"
            verdict.add(ERROR, "pypi", message, 'write url-requirements = "name"')
    for tag in wheel.id.tag.platform.split("."):
        if tag.startswith("linux_") and tag not in _PYPI_LINUX_TAGS:
            verdict.add(ERROR, "pypi", f"PyPI refuses the tag {tag}", "run `wheelset repair`")
    if wheel.id.label:
        verdict.add(ERROR, "pypi", "PyPI does not take variant wheels while PEP 825 is a draft")
    metadata_version = wheel.metadata.get("Metadata-Version")
    if metadata_version not in _METADATA_VERSIONS:
        verdict.add(ERROR, "pypi", f"PyPI is not known to take Metadata-Version {metadata_version}")
    size = file.archive.source.size
    if size > PYPI_SIZE_LIMIT:
        message = f"it is {report.size(size)}, and PyPI's default limit is 100 MiB"
        verdict.add(ERROR, "pypi", message, "ask PyPI for a higher limit, or run `wheelset split`")
