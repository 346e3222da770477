"""One spelling for metadata that tools write in several, so that equal meanings compare equal."""

from __future__ import annotations

import re
from collections.abc import Iterator
from email.utils import getaddresses
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet

from wheelset.wheel.names import normalize, requirement_name
from wheelset.wheel.wheel import Fields

# How the file was written, or what is compared elsewhere: requirements, and licences as files.
_UNCOMPARED = ("metadata-version", "dynamic", "license-file", "requires-dist", "description")
_PEOPLE = ("author", "maintainer")
_URL_FIELDS = {"home-page": "homepage", "download-url": "download"}
_MARKER_TOKEN = re.compile(r""""[^"]*"|'[^']*'|[()]|[^\s()]+""")


class SpelledRequirement(NamedTuple):
    key: tuple[str, ...]
    """The distribution's name, followed by the extras under which it is required."""
    meaning: str
    """The same for all requirements that mean the same."""
    text: str
    """What to show people."""


def fields(metadata: Fields) -> dict[str, set[str]]:
    """The values of each field that says something about the distribution."""
    found: dict[str, set[str]] = {}
    for name, value in metadata.items():
        # Old setuptools wrote UNKNOWN for whatever was not given.
        if name.lower() in _UNCOMPARED or value in ("", "UNKNOWN"):
            continue
        one_line = " ".join(value.split())
        for key, item in _respell_field(name.lower(), one_line):
            found.setdefault(key.title(), set()).add(item)
    return found


def _respell_field(key: str, value: str) -> list[tuple[str, str]]:
    """The keys and values that one field stands for."""
    if key in ("name", "provides-extra"):
        return [(key, normalize(value))]
    if key == "keywords":
        return [(key, word) for word in re.split(r"[,\s]+", value) if word]
    if key == "requires-python":
        return [(key, _specifiers(value))]
    if key == "license-expression":
        return [("license", value)]
    if key in _URL_FIELDS:
        return [("project-url", f"{_URL_FIELDS[key]}, {value}")]
    if key == "project-url":
        label, _, url = value.partition(",")
        label = re.sub(r"[-_. ]", "", label).lower()
        return [(key, f"{label}, {url.strip()}")]
    if key in _PEOPLE:
        return [(key, name.strip()) for name in value.split(",")]
    if key.removesuffix("-email") in _PEOPLE:
        return _respell_addresses(key, value)
    return [(key, value)]


def _respell_addresses(key: str, value: str) -> list[tuple[str, str]]:
    """Split "Name <address>", which a [project] table yields, into the two fields that setup.py yields."""
    names = []
    addresses = []
    for name, address in getaddresses([value]):
        if not address:
            continue
        addresses.append((key, address))
        if name:
            names += _respell_field(key.removesuffix("-email"), name)
    if not addresses:
        return [(key, value)]
    return names + addresses


def description(metadata: Fields) -> list[str]:
    """The words of the description, which may be the body or a folded header, with any line ends."""
    text = metadata.body.strip() or metadata.get("Description")
    words = text.split()
    if words == ["UNKNOWN"]:
        return []
    return words


def _specifiers(text: str) -> str:
    try:
        specifiers = {_specifier(Specifier(str(item))) for item in SpecifierSet(text)}
    except InvalidSpecifier:
        return text
    return ",".join(sorted(specifiers))


def _specifier(item: Specifier) -> str:
    # Trailing zeros mean nothing, except to the operators that count or compare digits.
    if item.operator in ("~=", "===") or not re.fullmatch(r"[\d.]+", item.version):
        return str(item)
    return item.operator + re.sub(r"(\.0)+$", "", item.version)


def requirement(line: str, extra: str | None = None) -> SpelledRequirement:
    """A Requires-Dist line in one spelling. With `extra`, it applies only under that extra."""
    try:
        parsed = Requirement(line)
        marker = _marker(parsed, extra)
    except (InvalidRequirement, RecursionError, SyntaxError):
        return SpelledRequirement((requirement_name(line),), line, line)

    name = normalize(parsed.name)
    head = name
    if parsed.extras:
        head += "[" + ",".join(sorted(map(normalize, parsed.extras))) + "]"
    if parsed.url:
        head += f" @ {parsed.url} "
    tail = f"; {marker}" if marker else ""
    under_extras = sorted(set(re.findall(r'extra == "([^"]*)"', marker)))
    return SpelledRequirement(
        key=(name, *under_extras),
        meaning=head + _specifiers(str(parsed.specifier)) + tail,
        text=head + str(parsed.specifier) + tail,
    )


def _marker(parsed: Requirement, extra: str | None) -> str:
    """The requirement's marker with its terms sorted, and without the brackets that change nothing."""
    conditions = []
    if parsed.marker:
        conditions.append(str(parsed.marker))
    if extra:
        conditions = [f"({condition})" for condition in conditions]
        conditions.append(f'extra == "{extra}"')
    tokens = _MARKER_TOKEN.findall(" and ".join(conditions))
    return _join_alternatives(_parse_alternatives(iter(tokens)))


def _parse_alternatives(tokens: Iterator[str]) -> list[list[str]]:
    """Read a marker up to its closing bracket, as alternatives ("or") that are lists of terms ("and")."""
    alternatives: list[list[str]] = [[]]
    words: list[str] = []
    for token in tokens:
        if token == ")":
            break
        if token == "(":
            inner = _parse_alternatives(tokens)
            if len(inner) == 1:
                alternatives[-1] += inner[0]
            else:
                alternatives[-1].append(f"({_join_alternatives(inner)})")
        elif token in ("and", "or"):
            _add_term(alternatives[-1], words)
            words = []
            if token == "or":
                alternatives.append([])
        else:
            words.append(token)
    _add_term(alternatives[-1], words)
    return alternatives


def _add_term(terms: list[str], words: list[str]) -> None:
    if not words:
        return
    if words[0] == "extra":
        words = [*words[:-1], normalize(words[-1])]
    terms.append(" ".join(words))


def _join_alternatives(alternatives: list[list[str]]) -> str:
    if len(alternatives) == 1 and len(alternatives[0]) == 1:
        only_term = alternatives[0][0]
        if only_term.startswith("("):
            return only_term[1:-1]
    conjunctions = {" and ".join(sorted(set(terms))) for terms in alternatives}
    return " or ".join(sorted(conjunctions))


def entry_points(text: str) -> dict[str, str]:
    """Each target, by its group and name."""
    found = {}
    group = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            group = line.strip("[] ")
        elif "=" in line and not line.startswith(("#", ";")):
            name, _, target = line.partition("=")
            found[f"[{group}] {name.strip()}"] = "".join(target.split())
    return found
