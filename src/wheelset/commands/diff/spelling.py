"""One spelling for metadata that tools write in several, so that equal meanings compare equal."""

from __future__ import annotations

import re
from collections.abc import Iterator
from email.utils import getaddresses

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet

from wheelset.wheel.names import normalize, requirement_name
from wheelset.wheel.wheel import Fields

# How the file was written, or what is compared elsewhere: requirements, and licences as files.
_UNCOMPARED = ("metadata-version", "dynamic", "license-file", "requires-dist", "description")
_PEOPLE = ("author", "maintainer")
_URL_FIELDS = {"home-page": "homepage", "download-url": "download"}
_MARKER_TOKEN = re.compile(r""""[^"]*"|'[^']*'|[()]|[^\s()]+""")


def fields(metadata: Fields) -> dict[str, set[str]]:
    """The values of each field that says something about the distribution."""
    found: dict[str, set[str]] = {}
    for name, value in metadata.items():
        # Old setuptools wrote UNKNOWN for whatever was not given.
        if name.lower() not in _UNCOMPARED and value not in ("", "UNKNOWN"):
            for key, item in _field(name.lower(), " ".join(value.split())):
                found.setdefault(key.title(), set()).add(item)
    return found


def _field(key: str, value: str) -> list[tuple[str, str]]:
    if key in ("name", "provides-extra"):
        return [(key, normalize(value))]
    if key == "keywords":
        return [(key, word) for word in re.split(r"[,\s]+", value) if word]
    if key == "requires-python":
        return [(key, _specifiers(value))]
    if key in _URL_FIELDS:
        return [("project-url", f"{_URL_FIELDS[key]}, {value}")]
    if key == "project-url":
        label, _, url = value.partition(",")
        return [(key, f"{re.sub(r'[-_. ]', '', label).lower()}, {url.strip()}")]
    if key in _PEOPLE:
        return [(key, name.strip()) for name in value.split(",")]
    if key.removesuffix("-email") in _PEOPLE:
        # A [project] table yields "Name <address>" where setup.py yielded two fields.
        pairs = [pair for pair in getaddresses([value]) if pair[1]] or [("", value)]
        names = [(key[:-6], part.strip()) for name, _ in pairs if name for part in name.split(",")]
        return names + [(key, address) for _, address in pairs]
    return [("license" if key == "license-expression" else key, value)]


def description(metadata: Fields) -> list[str]:
    """Its words, since it may be the body or a folded header, with any line ends."""
    words = (metadata.body.strip() or metadata.get("Description")).split()
    return [] if words == ["UNKNOWN"] else words


def _specifiers(text: str) -> str:
    try:
        return ",".join(sorted({_specifier(Specifier(str(item))) for item in SpecifierSet(text)}))
    except InvalidSpecifier:
        return text


def _specifier(item: Specifier) -> str:
    # Trailing zeros mean nothing, except to the operators that count or compare digits.
    if item.operator in ("~=", "===") or not re.fullmatch(r"[\d.]+", item.version):
        return str(item)
    return item.operator + re.sub(r"(\.0)+$", "", item.version)


def requirement(line: str, extra: str | None = None) -> tuple[tuple[str, ...], str, str]:
    """What it requires under which extras, its meaning, and its text. `extra` is a further condition."""
    try:
        parsed = Requirement(line)
        marker = str(parsed.marker or "")
        if extra:
            marker = f"({marker}) and " * bool(marker) + f'extra == "{extra}"'
        condition = _join(_any_of(iter(_MARKER_TOKEN.findall(marker))))
    except (InvalidRequirement, RecursionError, SyntaxError):
        return (requirement_name(line),), line, line
    name, wanted = normalize(parsed.name), ",".join(sorted(map(normalize, parsed.extras)))
    head = name + f"[{wanted}]" * bool(wanted) + f" @ {parsed.url} " * bool(parsed.url)
    tail = f"; {condition}" * bool(condition)
    extras = sorted(set(re.findall(r'extra == "([^"]*)"', condition)))
    return (
        (name, *extras),
        head + _specifiers(str(parsed.specifier)) + tail,
        f"{head}{parsed.specifier}{tail}",
    )


def _any_of(tokens: Iterator[str]) -> list[list[str]]:
    """A marker as alternatives, each a list of terms, without the brackets that change nothing."""
    alternatives: list[list[str]] = [[]]
    words: list[str] = []
    for token in tokens:
        if token == "(":
            inner = _any_of(tokens)
            alternatives[-1] += inner[0] if len(inner) == 1 else [f"({_join(inner)})"]
        elif token not in ("and", "or", ")"):
            words.append(token)
        else:
            alternatives[-1] += _term(words)
            words = []
            if token == ")":
                break
            alternatives += [[]] * (token == "or")
    alternatives[-1] += _term(words)
    return alternatives


def _term(words: list[str]) -> list[str]:
    if words[:1] == ["extra"]:
        words = [*words[:-1], normalize(words[-1])]
    return [" ".join(words)] if words else []


def _join(alternatives: list[list[str]]) -> str:
    if len(alternatives) == 1 and len(alternatives[0]) == 1 and alternatives[0][0].startswith("("):
        return alternatives[0][0][1:-1]
    return " or ".join(sorted({" and ".join(sorted(set(terms))) for terms in alternatives}))


def entry_points(text: str) -> dict[str, str]:
    """Each target, by its group and name."""
    found, group = {}, ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            group = line.strip("[] ")
        elif "=" in line and not line.startswith(("#", ";")):
            name, _, target = line.partition("=")
            found[f"[{group}] {name.strip()}"] = "".join(target.split())
    return found
