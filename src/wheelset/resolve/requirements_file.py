"""Requirements files, read as pip reads them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.host import process, report
from wheelset.host.errors import Problems, WheelsetError, suggest
from wheelset.host.redaction import hide_credentials
from wheelset.host.text import read_text

MAX_DEPTH = 50
# A line with a hash for every wheel of a release is some tens of kilobytes.
MAX_LINE_SIZE = 1 << 20
# With this many mistakes it is some other kind of file, and may have millions.
MAX_MISTAKES = 100

_LONG_NAMES = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
}
_WITH_VALUE = (
    *_LONG_NAMES.values(),
    "--extra-index-url",
    "--pypi-url",
    "--trusted-host",
    "--no-binary",
    "--only-binary",
    "--use-feature",
    "--hash",
    "--global-option",
    "--install-option",
    "--all-releases",
    "--only-final",
)
_WITHOUT_VALUE = ("--no-index", "--pre", "--prefer-binary", "--require-hashes")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|file:", re.IGNORECASE)
_URL_WITH_CREDENTIALS = re.compile(r"[^/]*//[^/]*@")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_BEFORE_OPTIONS = re.compile(r"(?:^|\s)(?=-)")
_COMMENT = re.compile(r"(?:^|\s)#")
# The lines of str.splitlines, which pip uses, but one at a time. The last is always empty.
_LINE = re.compile(r"([^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*).?", re.DOTALL)


@dataclass
class Requirements:
    """What some requirements files hold, and which files were read for it."""

    required: list[Requirement] = field(default_factory=list)
    constraints: list[Requirement] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


class RequirementsReader:
    """Reads requirements files and those that they include, and reports all their mistakes at once."""

    def __init__(self, root: Path, env: Mapping[str, str], keep_urls: bool) -> None:
        self._root = root
        self._env = env
        self._keep_urls = keep_urls
        self._found = Requirements()
        self._problems = Problems()
        self._done: set[tuple[Path, bool]] = set()
        """Each file that was read, and whether as constraints. One file may be read both ways."""

    def read(self, names: list[str]) -> Requirements:
        for name in names:
            with self._problems.collect():
                self._read_file(self._root / name, constraint=False, parents=())
        self._problems.raise_any()
        return self._found

    def _label(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._root)).as_posix()

    def _read_file(self, path: Path, constraint: bool, parents: tuple[Path, ...]) -> None:
        path = Path(os.path.normpath(path))
        if path in parents or len(parents) >= MAX_DEPTH:
            chain = " -> ".join(map(self._label, (*parents, path)))
            raise WheelsetError(
                f"requirements files include each other in a cycle: {chain}", "remove one -r or -c line"
            )
        if (path, constraint) in self._done:
            return
        self._done.add((path, constraint))
        self._found.files.append(path)
        label = self._label(path)
        for number, line in _logical_lines(read_text(path, label), label):
            if len(self._problems.found) >= MAX_MISTAKES:
                raise WheelsetError(
                    f"{label} has too many mistakes, so the rest of it was not read",
                    "check that it is a requirements file",
                )
            with self._problems.collect():
                self._read_line(line, f"{label}:{number}", constraint, (*parents, path))

    def _read_line(self, written: str, where: str, constraint: bool, parents: tuple[Path, ...]) -> None:
        line = _VARIABLE.sub(lambda match: self._env.get(match[1]) or match[0], written)
        text, *rest = _BEFORE_OPTIONS.split(line, maxsplit=1)
        words = process.split(rest[0], where) if rest else []
        for option, value in _options(words, where):
            if option in ("--requirement", "--constraint") and not text:
                # pip would install what a constraints file includes with -r. Like uv, we take that as constraints.
                self._include(value, constraint or option == "--constraint", where, parents)
            elif option == "--editable":
                text = value
            elif not text:
                report.note(f"{where}: {option} is for installers, and stays out of the metadata")
        if not text:
            return
        requirement = self._requirement(text.strip(), where, has_variables=written != line)
        if constraint:
            self._found.constraints.append(requirement)
        else:
            self._found.required.append(requirement)

    def _include(self, name: str, constraint: bool, where: str, parents: tuple[Path, ...]) -> None:
        if _URL.match(name):
            raise WheelsetError(
                f"{where} includes a URL",
                "keep a copy of that file in the project, so that an sdist is complete",
            )
        path = parents[-1].parent / name
        if not os.path.isfile(path):
            raise WheelsetError(
                f"{where} includes {name}, which does not exist",
                "correct the path; it is relative to the including file",
            )
        self._read_file(path, constraint, parents)

    def _requirement(self, text: str, where: str, has_variables: bool) -> Requirement:
        requirement = _parse(text, where, has_variables)
        if not self._keep_urls:
            requirement.url = None
        if not requirement.url:
            return requirement
        if "${" in requirement.url:
            raise WheelsetError(
                f"{where}: a variable in this URL is not set", 'set it, or write url-requirements = "name"'
            )
        if has_variables and _URL_WITH_CREDENTIALS.match(requirement.url):
            raise WheelsetError(
                f"{where}: this URL's credentials would be published in the metadata",
                'write url-requirements = "name"',
            )
        return requirement


def _parse(text: str, where: str, has_variables: bool) -> Requirement:
    try:
        if _URL.match(text):
            return Requirement(_name_url(text, where))
        return Requirement(text)
    except (InvalidRequirement, RecursionError, SyntaxError) as error:
        reason = str(error).partition("\n")[0]
    if "${" in text:
        reason = "a variable in it is not set"
    hint = 'write it like "name>=1.0"'
    if text.startswith((".", "/")) or text.endswith((".whl", ".tar.gz", ".zip")):
        hint = "metadata cannot point at a local path; name the distribution"
    # A variable may have put a secret into the line.
    shown = "this" if has_variables else repr(hide_credentials(text)[:200])
    raise WheelsetError(f"{where}: {shown} is not a requirement: {reason}", hint)


def _logical_lines(text: str, label: str) -> Iterator[tuple[int, str]]:
    """The lines with continuations joined and comments removed, each with the number of its first line."""
    pieces: list[str] = []
    first_number = 0
    first_offset = 0
    for number, match in enumerate(_LINE.finditer(text), 1):
        if not pieces:
            first_number = number
            first_offset = match.start()
        if match.end() - first_offset > MAX_LINE_SIZE:
            raise WheelsetError(
                f"{label}:{first_number} is longer than 1 MiB", "put each requirement on a line of its own"
            )
        line = match[1]
        if line.lstrip().startswith("#"):
            # The space keeps it a comment when it is joined to the line before.
            line = " " + line
        elif line.endswith("\\"):
            pieces.append(line.strip("\\"))
            continue
        joined = "".join(pieces) + line
        pieces = []
        content = _COMMENT.split(joined, maxsplit=1)[0].strip()
        if content:
            yield first_number, content


def _options(words: list[str], where: str) -> Iterator[tuple[str, str]]:
    """Each option's long name, with its value."""
    remaining = iter(words)
    for word in remaining:
        if word.startswith("--"):
            name, _, value = word.partition("=")
        elif word.startswith("-"):
            name = _LONG_NAMES.get(word[:2], word[:2])
            value = word[2:]
        else:
            raise WheelsetError(
                f"{where} has a stray word after an option",
                "put each requirement on a line of its own; quote a path with spaces",
            )
        option = _full_name(name, where)
        if option in _WITH_VALUE and not value:
            value = next(remaining, "")
            if not value:
                raise WheelsetError(f"{where}: {name} needs a value", "add it on the same line")
        yield option, value


def _full_name(name: str, where: str) -> str:
    """The option that a name stands for. pip accepts any unambiguous beginning of a long option."""
    known = (*_WITH_VALUE, *_WITHOUT_VALUE)
    if name in known:
        return name
    matches = [option for option in known if option.startswith(name)]
    if len(matches) != 1:
        raise WheelsetError(f"{where}: {name} is not an option of requirements files", suggest(name, known))
    return matches[0]


def _name_url(text: str, where: str) -> str:
    """A bare URL as `name @ url`. The name comes from its `egg=` fragment, or from a wheel's file name."""
    url, *marker = re.split(r";\s", text, maxsplit=1)
    address, _, fragment = url.strip().partition("#")
    eggs = []
    other_pairs = []
    for pair in fragment.split("&"):
        if pair.startswith("egg="):
            eggs.append(pair.removeprefix("egg="))
        elif pair:
            other_pairs.append(pair)

    name = ""
    if eggs:
        name = eggs[0]
    elif address.endswith(".whl"):
        file_name = address.rpartition("/")[2]
        name = file_name.partition("-")[0]
    if not name:
        raise WheelsetError(f"{where}: this URL does not say which distribution it is", 'write "NAME @ URL"')

    without_version = re.split(r"[=<>~!]", name)[0]
    line = f"{without_version} @ {address}"
    if other_pairs:
        line += "#" + "&".join(other_pairs)
    if marker:
        line += f" ; {marker[0]}"
    return line
