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
from wheelset.host.text import read_text

MAX_DEPTH = 50
# A line with a hash for every wheel of a release is some tens of kilobytes.
MAX_LINE_SIZE = 1 << 20
# With this many it is some other kind of file, and may have millions.
MAX_MISTAKES = 100

_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
}
_WITH_VALUE = (*_SHORT.values(), "--extra-index-url", "--pypi-url", "--trusted-host", "--no-binary", "--only-binary", "--use-feature",
               "--hash", "--global-option", "--install-option", "--all-releases", "--only-final")  # fmt: skip
_WITHOUT_VALUE = ("--no-index", "--pre", "--prefer-binary", "--require-hashes")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|file:", re.IGNORECASE)
# The lines of str.splitlines, which pip uses, but one at a time. The last is always empty.
_LINE = re.compile(r"([^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*).?", re.DOTALL)


@dataclass
class Requirements:
    required: list[Requirement] = field(default_factory=list)
    constraints: list[Requirement] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


class RequirementsReader:
    def __init__(self, root: Path, env: Mapping[str, str], keep_urls: bool) -> None:
        self._root, self._env, self._keep_urls = root, env, keep_urls
        self._found, self._problems = Requirements(), Problems()
        self._done: set[tuple[Path, bool]] = set()

    def read(self, names: list[str]) -> Requirements:
        for name in names:
            with self._problems.collect():
                self._read_file(self._root / name, False, ())
        self._problems.raise_any()
        return self._found

    def _label(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._root)).as_posix()

    def _read_file(self, path: Path, constraint: bool, parents: tuple[Path, ...]) -> None:
        path = Path(os.path.normpath(path))
        if path in parents or len(parents) >= MAX_DEPTH:
            chain = " -> ".join(map(self._label, (*parents, path)))
            raise WheelsetError(
                f"requirements files include each other without end: {chain}", "remove one -r or -c line"
            )
        if (path, constraint) in self._done:
            return
        self._done.add((path, constraint))
        self._found.files.append(path)
        label = self._label(path)
        for number, line in _logical_lines(read_text(path, label), label):
            if len(self._problems.found) >= MAX_MISTAKES:
                raise WheelsetError(f"{label} is not read further", "check that it is a requirements file")
            with self._problems.collect():
                self._read_line(line, f"{label}:{number}", constraint, (*parents, path))

    def _read_line(self, written: str, where: str, constraint: bool, parents: tuple[Path, ...]) -> None:
        line = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda match: self._env.get(match[1]) or match[0], written)
        text, *rest = re.split(r"(?:^|\s)(?=-)", line, maxsplit=1)
        for option, value in _options(process.split(rest[0], where) if rest else [], where):
            if option in ("--requirement", "--constraint") and not text:
                self._include(value, option == "--constraint", where, parents)
            elif option == "--editable":
                text = value
            elif not text:
                report.note(f"{where}: {option} is for installers, and stays out of the metadata")
        if text:
            requirement = self._requirement(text.strip(), where, written != line)
            (self._found.constraints if constraint else self._found.required).append(requirement)

    def _include(self, name: str, constraint: bool, where: str, parents: tuple[Path, ...]) -> None:
        if _URL.match(name):
            raise WheelsetError(
                f"{where} includes a URL",
                "keep a copy of that file in the project, so that an sdist is complete",
            )
        if not os.path.isfile(parents[-1].parent / name):
            raise WheelsetError(
                f"{where} includes {name}, which does not exist", "the path is relative to the including file"
            )
        self._read_file(parents[-1].parent / name, constraint, parents)

    def _requirement(self, text: str, where: str, expanded: bool) -> Requirement:
        try:
            requirement = Requirement(_name_url(text, where) if _URL.match(text) else text)
        except (InvalidRequirement, RecursionError, SyntaxError) as error:
            reason = "a variable in it is not set" if "${" in text else str(error).partition("\n")[0]
            local = text.startswith((".", "/")) or text.endswith((".whl", ".tar.gz", ".zip"))
            hint = (
                "metadata cannot point at a local path; name the distribution"
                if local
                else 'write it like "name>=1.0"'
            )
            # The line may now hold a secret from the environment.
            raise WheelsetError(
                f"{where}: {'this' if expanded else repr(text[:200])} is not a requirement: {reason}", hint
            ) from None
        if requirement.url and not self._keep_urls:
            requirement.url = None
        if requirement.url and "${" in requirement.url:
            raise WheelsetError(
                f"{where}: a variable in this URL is not set", 'set it, or write url-requirements = "name"'
            )
        if requirement.url and expanded and re.match(r"[^/]*//[^/]*@", requirement.url):
            raise WheelsetError(
                f"{where}: this URL's credentials would be published in the metadata",
                'write url-requirements = "name"',
            )
        return requirement


def _logical_lines(text: str, label: str) -> Iterator[tuple[int, str]]:
    pieces: list[str] = []
    start = 0
    for number, match in enumerate(_LINE.finditer(text), 1):
        line, start = match[1], start if pieces else match.start()
        if match.end() - start > MAX_LINE_SIZE:
            raise WheelsetError(
                f"{label}:{number - len(pieces)} is longer than 1 MiB",
                "put each requirement on a line of its own",
            )
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            pieces.append(line.strip("\\"))
            continue
        joined = "".join([*pieces, " " * is_comment + line])
        if joined := re.split(r"(?:^|\s)#", joined, maxsplit=1)[0].strip():
            yield number - len(pieces), joined
        pieces = []


def _options(words: list[str], where: str) -> Iterator[tuple[str, str]]:
    known, remaining = (*_WITH_VALUE, *_WITHOUT_VALUE), iter(words)
    for word in remaining:
        if not word.startswith("-"):
            raise WheelsetError(
                f"{where} has a stray word after an option",
                "put each requirement on a line of its own; quote a path with spaces",
            )
        name, _, value = (
            word.partition("=") if word.startswith("--") else (_SHORT.get(word[:2], word[:2]), "", word[2:])
        )
        # pip accepts any unambiguous beginning of a long option.
        matches = [name] if name in known else [option for option in known if option.startswith(name)]
        if len(matches) != 1:
            raise WheelsetError(
                f"{where}: {name} is not an option of requirements files", suggest(name, known)
            )
        if matches[0] in _WITH_VALUE and not (value := value or next(remaining, "")):
            raise WheelsetError(f"{where}: {name} needs a value", "add it on the same line")
        yield matches[0], value


def _name_url(text: str, where: str) -> str:
    """A bare URL as `name @ url`."""
    url, *marker = re.split(r";\s", text, maxsplit=1)
    address, _, fragment = url.strip().partition("#")
    pairs = [pair for pair in fragment.split("&") if pair]
    name = next((pair[4:] for pair in pairs if pair.startswith("egg=")), None)
    if name is None and address.endswith(".whl"):
        name = address.rpartition("/")[2].partition("-")[0]
    if not name:
        raise WheelsetError(f"{where}: this URL does not say which distribution it is", 'write "NAME @ URL"')
    rest = "&".join(pair for pair in pairs if not pair.startswith("egg="))
    return f"{re.split(r'[=<>~!]', name)[0]} @ {address}{'#' * bool(rest)}{rest}" + "".join(
        f" ; {item}" for item in marker
    )
