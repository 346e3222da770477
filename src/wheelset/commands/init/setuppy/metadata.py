"""`[project]` from what was passed to `setup()`."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from wheelset.commands.init import versions
from wheelset.commands.init.change import Existing
from wheelset.commands.init.draft import Data, Draft, lookup, without_empty
from wheelset.commands.init.licenses import add_license_files
from wheelset.host.errors import WheelsetError

_README_TYPES = {".md": "text/markdown", ".rst": "text/x-rst", ".txt": "text/plain"}
_VERSION_MODULES = ("_version.py", "version.py", "__version__.py", "__about__.py", "__init__.py")


def add_metadata(existing: Existing, observed: Data, draft: Draft) -> None:
    """Beside a `[project]` table, setuptools takes only the fields that `dynamic` names, and so do we."""
    metadata, project = observed["metadata"], existing.data.get("project")
    if not metadata["name"] or metadata["name"] == "UNKNOWN":
        raise WheelsetError("setup() was given no name", 'pass name="..." to it')
    fields = _fields(metadata, observed)
    wanted = {*fields, "version", "readme"} if project is None else set(project.get("dynamic", []))
    draft.project["name"] = metadata["name"]
    if "version" in wanted:
        _version(existing, observed, draft)
    if "readme" in wanted and (metadata["long_description"] or "").strip():
        _readme(existing.root, observed, draft)
    draft.project |= without_empty({name: value for name, value in fields.items() if name in wanted})
    if "dependencies" in draft.project:
        _requirements_file(existing.root, observed, draft)
    add_license_files(existing, draft, [Path(name).as_posix() for name in metadata["license_files"] or ()])


def _fields(metadata: Data, observed: Data) -> Data:
    entry_points = without_empty(observed["entry_points"])
    extras = _extras(observed["extras"])
    urls = without_empty({"Homepage": metadata["url"], "Download": metadata["download_url"]})
    keywords = metadata["keywords"] or []
    return {
        "description": " ".join((metadata["description"] or "").split()),
        "requires-python": observed["python_requires"],
        "license": _license(metadata),
        "authors": _people(metadata["author"], metadata["author_email"]),
        "maintainers": _people(metadata["maintainer"], metadata["maintainer_email"]),
        "keywords": [
            word.strip() for word in (keywords.split(",") if isinstance(keywords, str) else keywords) if word
        ],
        "classifiers": metadata["classifiers"],
        "dependencies": observed["install_requires"] + extras.pop("", []),
        "optional-dependencies": extras,
        "urls": urls | (metadata["project_urls"] or {}),
        "scripts": entry_points.pop("console_scripts", None),
        "gui-scripts": entry_points.pop("gui_scripts", None),
        "entry-points": entry_points,
    }


def _extras(declared: dict[str, list[str]]) -> dict[str, list[str]]:
    """A key may be `extra:marker`, or `:marker` for plain requirements."""
    extras: dict[str, list[str]] = {}
    for key, lines in declared.items():
        name, _, marker = key.partition(":")
        extras.setdefault(name.strip(), []).extend(_under(line, marker) if marker else line for line in lines)
    return extras


def _under(line: str, marker: str) -> str:
    try:
        requirement = Requirement(line)
        requirement.marker = Marker(
            f"({requirement.marker}) and ({marker})" if requirement.marker else marker
        )
    except (InvalidRequirement, InvalidMarker):
        raise WheelsetError(
            f'extras_require has "{line}" under "{marker}"', "write both as PEP 508 says"
        ) from None
    return str(requirement)


def _people(names: str | None, emails: str | None) -> list[Data]:
    people = [name.strip() for name in (names or "").split(",") if name.strip()]
    addresses = re.findall(r"[^\s<>,;\"]+@[^\s<>,;\"]+", emails or "")
    if len(people) == len(addresses):
        return [{"name": name, "email": email} for name, email in zip(people, addresses, strict=True)]
    return [*({"name": name} for name in people), *({"email": email} for email in addresses)]


def _license(metadata: Data) -> str | Data | None:
    if metadata["license_expression"] or not metadata["license"]:
        return str(metadata["license_expression"] or "")
    # An expression may not stand beside licence classifiers.
    if not any(line.startswith("License ::") for line in metadata["classifiers"] or ()):
        try:
            return str(canonicalize_license_expression(metadata["license"]))
        except InvalidLicenseExpression:
            pass
    return {"text": metadata["license"]}


def _version(existing: Existing, observed: Data, draft: Draft) -> None:
    scm = observed["scm"] or lookup(existing.data, "tool.setuptools_scm")
    if scm or scm == {}:
        options = scm if isinstance(scm, dict) else {}
        module = _wheel_path(observed, options.get("version_file") or options.get("write_to") or "")
        versions.from_git(existing, draft, module)
        return
    version = str(observed["metadata"]["version"] or "0.0.0")
    modules = [
        source
        for name in _VERSION_MODULES
        for source, path in observed["files"]
        if path.partition("/")[2] == name
    ]
    # A readme or a change log may mention the version without being its source.
    opened = [
        name
        for name in observed["opened"]
        if name not in ("setup.py", "setup.cfg", "pyproject.toml")
        and not re.search(r"(?i)readme|change|history|news|PKG-INFO|\.(md|rst)$", name)
    ]
    if source := versions.find_source(existing.root, version, [*opened, *modules]):
        draft.set("version", source)
        draft.dynamic.append("version")
        return
    draft.project["version"] = version
    if not any(version in versions.text_of(existing.root / name) for name in ("setup.py", "setup.cfg")):
        draft.by_hand.append(
            f"The version was computed, and project.version is now {version}. "
            "Keep it there, or use file or git under [tool.wheelset.version]."
        )


def _wheel_path(observed: Data, module: str) -> str | None:
    folder, name = posixpath.split(posixpath.normpath(module))
    beside = (path for source, path in observed["files"] if posixpath.dirname(source) == folder)
    path = next(beside, None) if name.endswith(".py") else None
    return path and posixpath.join(posixpath.dirname(path), name)


def _readme(root: Path, observed: Data, draft: Draft) -> None:
    text = observed["metadata"]["long_description"].replace("\r\n", "\n").strip()
    # PyPI reads a description of no stated type as reStructuredText.
    kind = observed["metadata"]["long_description_content_type"]
    names = dict.fromkeys([*sorted(path.name for path in root.glob("README*")), *observed["opened"]])
    contents = {name: versions.text_of(root / name).strip() for name in names}
    name = next((name for name, content in contents.items() if content == text), None)
    if name is None:
        name = next((name for name, it in contents.items() if "README" in name and it and it in text), None)
        source = f"readme is only {name}" if name else "its text is in readme"
        if name or "\n" in text:
            draft.by_hand.append(
                f"long_description is not the text of one file, so {source}. Put it in one file."
            )
    implied = _README_TYPES.get(posixpath.splitext(name or "")[1].lower())
    if name and implied and kind in (None, implied):
        draft.project["readme"] = name
    else:
        draft.project["readme"] = {
            **({"file": name} if name else {"text": text}),
            "content-type": kind or "text/x-rst",
        }


def _requirements_file(root: Path, observed: Data, draft: Draft) -> None:
    """Where the requirements were read from a file, that file stays their one home."""
    wanted = _requirements(draft.project["dependencies"])
    for name in observed["opened"]:
        if (
            wanted
            and name.endswith((".txt", ".in"))
            and _requirements(versions.text_of(root / name).splitlines()) == wanted
        ):
            del draft.project["dependencies"]
            draft.set("requirements", [name])
            draft.dynamic.append("dependencies")
            return


def _requirements(lines: list[str]) -> set[Requirement] | None:
    bare = (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)
    try:
        return {Requirement(line) for line in bare if line}
    except InvalidRequirement:
        return None
