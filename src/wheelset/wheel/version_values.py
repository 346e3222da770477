"""The version in the `build-info` module, which a build writes and `edit` changes."""

from __future__ import annotations

from packaging.version import Version


def version_values(text: str) -> dict[str, object]:
    """The names that hold the version, as in the file that setuptools-scm writes."""
    version = Version(text)
    fields: list[int | str] = list(version.release)
    if version.epoch:
        fields.insert(0, f"{version.epoch}!")
    if version.pre:
        fields.append(f"{version.pre[0]}{version.pre[1]}")
    if version.post is not None:
        fields.append(f"post{version.post}")
    if version.dev is not None:
        fields.append(f"dev{version.dev}")
    if version.local:
        fields.append(version.local)
    return {
        "version": text,
        "__version__": text,
        "version_tuple": tuple(fields),
        "__version_tuple__": tuple(fields),
    }
