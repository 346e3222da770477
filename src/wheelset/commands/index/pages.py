"""The JSON pages of the simple repository API. They are also all that an index remembers.

The API reserves keys that start with an underscore for the index's own use.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

from wheelset.commands.index import filenames
from wheelset.commands.index.variants import VariantDocument
from wheelset.host.errors import WheelsetError
from wheelset.host.text import decode
from wheelset.wheel.names import is_valid_name, normalize
from wheelset.wheel.wheel import WheelName

FORMAT_KEY = "_wheelset-format"
FORMAT = 1
# Later versions add only what a static index has no use for, and older installers warn about them.
API_VERSION = "1.1"

_META = {"api-version": API_VERSION, FORMAT_KEY: FORMAT}


class ListedFile(NamedTuple):
    filename: str
    url: str
    sha256: str | None
    """None for a variants.json, which changes as variants are added."""
    size: int
    upload_time: str
    requires_python: str = ""
    metadata_sha256: str | None = None
    yanked: bool | str = False
    build: tuple[str, str] | None = None
    """For a part, the id and the state in its build record."""
    parts: tuple[str, ...] = ()
    """For a main wheel, the file names of its parts."""
    variants: VariantDocument | None = None
    """For a variants.json, its content."""

    @property
    def version(self) -> Version:
        return filenames.version_of(self.filename)

    def to_json(self) -> dict[str, object]:
        data: dict[str, object] = {
            "filename": self.filename,
            "url": self.url,
            "hashes": {"sha256": self.sha256} if self.sha256 else {},
            "size": self.size,
            "upload-time": self.upload_time,
        }
        if self.requires_python:
            data["requires-python"] = self.requires_python
        if self.metadata_sha256:
            data["core-metadata"] = {"sha256": self.metadata_sha256}
        if self.yanked:
            data["yanked"] = self.yanked
        if self.build:
            data["_build"] = self.build
        if self.parts:
            data["_parts"] = self.parts
        if self.variants:
            data["_variants"] = self.variants
        return data

    @classmethod
    def from_json(cls, data: Any) -> ListedFile:
        filename = _checked(data["filename"], str)
        if not filenames.is_plain(filename):
            raise ValueError(f'"{filename}" is not a file name')
        filenames.version_of(filename)
        sha256 = None
        variants = None
        if filename.endswith(filenames.VARIANTS_SUFFIX):
            variants = data["_variants"]
            _checked(variants["variants"], dict)
        else:
            sha256 = _checked(data["hashes"]["sha256"], str).lower()
        metadata_sha256 = None
        if data.get("core-metadata"):
            metadata_sha256 = _checked(data["core-metadata"]["sha256"], str)
        build = None
        if "_build" in data:
            build_id, state = data["_build"]
            build = (_checked(build_id, str), _checked(state, str))
        parts = tuple(_checked(part, str) for part in _checked(data.get("_parts", []), list))
        return cls(
            filename=filename,
            url=_checked(data["url"], str),
            sha256=sha256,
            size=_checked(data["size"], int),
            upload_time=_checked(data["upload-time"], str),
            requires_python=_checked(data.get("requires-python") or "", str),
            metadata_sha256=metadata_sha256,
            yanked=_checked(data.get("yanked") or False, bool, str),
            build=build,
            parts=parts,
            variants=variants,
        )


class Summary(NamedTuple):
    """What a channel's page says about a project, so that the front page need not read the project's."""

    latest: str
    """The newest version, or the newest pre-release if there are only those."""
    is_part: bool


@dataclass
class ProjectPage:
    name: str
    files: dict[str, ListedFile] = field(default_factory=dict)
    """By file name, in the order of their upload."""

    @property
    def versions(self) -> list[Version]:
        return sorted({file.version for file in self.files.values()})

    def parts(self) -> set[tuple[str, Version]]:
        """The name and the version of each part that its wheels need."""
        wanted = {part for file in self.files.values() for part in file.parts}
        names = [WheelName.parse(filename) for filename in wanted]
        return {(normalize(name.name), Version(name.version)) for name in names}

    def summary(self) -> Summary:
        versions = {file.version for file in self.files.values() if not file.yanked}
        releases = [version for version in versions if not version.is_prerelease]
        latest = max(releases or versions, default="")
        is_part = all(file.build or file.variants for file in self.files.values())
        return Summary(str(latest), is_part)

    def to_text(self) -> str:
        head = {"meta": _META, "name": self.name, "versions": [str(version) for version in self.versions]}
        return _json_lines(head, "files", [file.to_json() for file in self.files.values()])

    @classmethod
    def read(cls, path: Path) -> ProjectPage:
        page = cls(path.parent.name)
        with _reading(path, "restore it from the published index") as data:
            for item in _checked(data["files"], list):
                file = ListedFile.from_json(item)
                if page.files.setdefault(file.filename, file) != file:
                    raise ValueError(f"it lists {file.filename} twice")
        return page


@dataclass
class ChannelPage:
    projects: dict[str, Summary] = field(default_factory=dict)

    def to_text(self) -> str:
        items: list[dict[str, object]] = []
        for name, summary in sorted(self.projects.items()):
            items.append({"name": name, "_latest": summary.latest, "_part": summary.is_part})
        return _json_lines({"meta": _META}, "projects", items)

    @classmethod
    def read(cls, path: Path) -> ChannelPage:
        page = cls()
        with _reading(
            path, "delete it and run the command again, which rebuilds it from the projects' pages"
        ) as data:
            for item in _checked(data["projects"], list):
                name = _checked(item["name"], str)
                if not is_valid_name(name):
                    raise ValueError(f'"{name}" is not a project name')
                latest = _checked(item["_latest"], str)
                if latest:
                    Version(latest)
                page.projects[normalize(name)] = Summary(latest, _checked(item["_part"], bool))
        return page


def site_text(url: str) -> str:
    return json.dumps({"meta": {FORMAT_KEY: FORMAT}, "url": url}, indent=2) + "\n"


def read_site_url(path: Path) -> str:
    with _reading(path, "delete it, and pass --site-url again") as data:
        return str(_checked(data["url"], str))


def _json_lines(head: dict[str, Any], key: str, items: list[dict[str, object]]) -> str:
    """One item to a line, so that a page in git has short diffs."""
    lines = ",\n".join(map(json.dumps, items))
    opening = json.dumps(head).removesuffix("}")
    return f'{opening}, "{key}": [\n{lines}\n]}}\n'


@contextmanager
def _reading(path: Path, hint: str) -> Iterator[Any]:
    """A page's data. A page that cannot be read is never taken for an empty one, which would unlist its files."""
    try:
        data = json.loads(decode(path.read_bytes(), str(path)))
        stated_format = data["meta"].get(FORMAT_KEY)
        if stated_format is None:
            raise WheelsetError(f"{path} was not written by wheelset", "choose another folder or channel")
        if stated_format > FORMAT:
            raise WheelsetError(f"{path} was written by a newer wheelset", "upgrade wheelset")
        yield data
    except KeyError as error:
        raise WheelsetError(f"{path} is damaged: the key {error} is missing", hint) from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise WheelsetError(f"{path} is damaged: {error}", hint) from None


def _checked(value: Any, *types: type) -> Any:
    if not isinstance(value, types):
        raise TypeError(f"{json.dumps(value)[:60]} has the wrong type")
    return value
