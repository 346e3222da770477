"""`[project]` from what was passed to `setup()`."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from wheelset.commands.init.draft import Draft, TomlTable, lookup, without_empty
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.licenses import add_license_files
from wheelset.commands.init.setuppy.observed import Observed, ObservedMetadata
from wheelset.commands.init.setuppy.version import add_version
from wheelset.commands.init.tree import text_of
from wheelset.host.errors import WheelsetError

_README_TYPES = {".md": "text/markdown", ".rst": "text/x-rst", ".txt": "text/plain"}
_EMAIL_ADDRESS = re.compile(r'[^\s<>,;"]+@[^\s<>,;"]+')


def add_metadata(existing: Existing, observed: Observed, draft: Draft) -> None:
    metadata = observed["metadata"]
    if not metadata["name"] or metadata["name"] == "UNKNOWN":
        raise WheelsetError("setup() was given no name", 'pass name="..." to it')
    fields = _fields(observed)
    # Beside a [project] table, setuptools takes only the fields that `dynamic` names.
    if "project" in existing.data:
        wanted = set(lookup(existing.data, "project.dynamic", []))
    else:
        wanted = {*fields, "version", "readme"}

    draft.project["name"] = metadata["name"]
    if "version" in wanted:
        add_version(existing, observed, draft)
    if "readme" in wanted:
        _add_readme(existing.root, observed, draft)
    draft.project |= {name: value for name, value in fields.items() if value and name in wanted}
    if "dependencies" in draft.project:
        _prefer_requirements_file(existing.root, observed, draft)
    license_files = [Path(name).as_posix() for name in metadata["license_files"] or ()]
    add_license_files(existing, draft, license_files)


def _fields(observed: Observed) -> TomlTable:
    """The fields of `[project]`, apart from the name, the version and the readme."""
    metadata = observed["metadata"]
    entry_points = without_empty(observed["entry_points"])
    scripts = entry_points.pop("console_scripts", None)
    gui_scripts = entry_points.pop("gui_scripts", None)
    extras = _extras(observed["extras"])
    dependencies = observed["install_requires"] + extras.pop("", [])
    urls = without_empty({"Homepage": metadata["url"], "Download": metadata["download_url"]})
    urls.update(metadata["project_urls"] or {})
    return {
        "description": " ".join((metadata["description"] or "").split()),
        "requires-python": observed["python_requires"],
        "license": _license(metadata),
        "authors": _people(metadata["author"], metadata["author_email"]),
        "maintainers": _people(metadata["maintainer"], metadata["maintainer_email"]),
        "keywords": _keywords(metadata["keywords"] or []),
        "classifiers": metadata["classifiers"],
        "dependencies": dependencies,
        "optional-dependencies": extras,
        "urls": urls,
        "scripts": scripts,
        "gui-scripts": gui_scripts,
        "entry-points": entry_points,
    }


def requirements_of(observed: Observed) -> TomlTable:
    """As the keys of `[tool.wheelset]` that can be conditional."""
    fields = _fields(observed)
    return without_empty({"dependencies": fields["dependencies"], "extras": fields["optional-dependencies"]})


def _keywords(keywords: str | list[str]) -> list[str]:
    if isinstance(keywords, str):
        keywords = keywords.split(",")
    return [word.strip() for word in keywords if word]


def _extras(declared: dict[str, list[str]]) -> dict[str, list[str]]:
    """The requirements of each extra. A declared key may be `extra:marker`, or `:marker` for no extra."""
    extras: dict[str, list[str]] = {}
    for key, lines in declared.items():
        name, _, marker = key.partition(":")
        if marker:
            lines = [with_marker(line, marker) for line in lines]
        extras.setdefault(name.strip(), []).extend(lines)
    return extras


def with_marker(line: str, marker: str) -> str:
    try:
        requirement = Requirement(line)
        if requirement.marker:
            requirement.marker = Marker(f"({requirement.marker}) and ({marker})")
        else:
            requirement.marker = Marker(marker)
    except (InvalidRequirement, InvalidMarker):
        raise WheelsetError(
            f'extras_require has "{line}" under "{marker}"', "write both as PEP 508 says"
        ) from None
    return str(requirement)


def _people(name_field: str | None, email_field: str | None) -> list[dict[str, str]]:
    names = [name.strip() for name in (name_field or "").split(",") if name.strip()]
    emails = _EMAIL_ADDRESS.findall(email_field or "")
    if len(names) == len(emails):
        return [{"name": name, "email": email} for name, email in zip(names, emails, strict=True)]
    return [{"name": name} for name in names] + [{"email": email} for email in emails]


def _license(metadata: ObservedMetadata) -> str | dict[str, str] | None:
    if metadata["license_expression"]:
        return metadata["license_expression"]
    text = metadata["license"]
    if not text:
        return None
    # PEP 639 forbids an expression beside licence classifiers.
    if any(line.startswith("License ::") for line in metadata["classifiers"] or ()):
        return {"text": text}
    try:
        return str(canonicalize_license_expression(text))
    except InvalidLicenseExpression:
        return {"text": text}


def _add_readme(root: Path, observed: Observed, draft: Draft) -> None:
    metadata = observed["metadata"]
    text = (metadata["long_description"] or "").replace("\r\n", "\n").strip()
    if not text:
        return
    stated_type = metadata["long_description_content_type"]
    # PyPI reads a description of no stated type as reStructuredText.
    content_type = stated_type or "text/x-rst"

    name = _find_readme(root, observed, text, draft)
    if name is None:
        draft.project["readme"] = {"text": text, "content-type": content_type}
        return
    implied_type = _README_TYPES.get(posixpath.splitext(name)[1].lower())
    if implied_type and stated_type in (None, implied_type):
        draft.project["readme"] = name
    else:
        draft.project["readme"] = {"file": name, "content-type": content_type}


def _find_readme(root: Path, observed: Observed, text: str, draft: Draft) -> str | None:
    """The file that holds the long description or, with a note, a README that holds a part of it."""
    names = sorted(path.name for path in root.glob("README*")) + observed["opened"]
    contents = {name: text_of(root / name).strip() for name in names}
    for name, content in contents.items():
        if content == text:
            return name

    note = "long_description is not the text of one file, so {}. Put it in one file."
    for name, content in contents.items():
        if "README" in name and content and content in text:
            draft.by_hand.append(note.format(f"readme is only {name}"))
            return name
    if "\n" in text:
        draft.by_hand.append(note.format("its text is in readme"))
    return None


def _prefer_requirements_file(root: Path, observed: Observed, draft: Draft) -> None:
    """If setup.py read its requirements from a file, name that file instead of copying them."""
    requirements = _parse_requirements(draft.project["dependencies"])
    if not requirements:
        return
    for name in observed["opened"]:
        if not name.endswith((".txt", ".in")):
            continue
        if _parse_requirements(text_of(root / name).splitlines()) == requirements:
            del draft.project["dependencies"]
            draft.set("requirements", [name])
            draft.dynamic.append("dependencies")
            return


def _parse_requirements(lines: list[str]) -> set[Requirement] | None:
    """The requirements on these lines, or None if one of the lines is something else."""
    without_comments = [re.sub(r"(^|\s)#.*", "", line).strip() for line in lines]
    try:
        return {Requirement(line) for line in without_comments if line}
    except InvalidRequirement:
        return None
