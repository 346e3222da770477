"""The table of templates, and how they are found in the configuration's strings."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from wheelset.config.layers import TOP
from wheelset.config.reader import FILE
from wheelset.config.table import Key, Table, Templating
from wheelset.host.errors import WheelsetError

T = TypeVar("T", bound=Table)

TEMPLATES = (
    "project.name", "project.variant", "project.local", "project.commit", "project.commit.short",
    "project.version", "project.version.public", "project.version.tuple",
    "project.version.major", "project.version.minor", "project.version.patch",
    "python.version", "python.major", "python.minor", "python.ext-suffix",
    "cuda.version", "cuda.major", "cuda.minor",
    "rocm.version", "rocm.major", "rocm.minor",
    "torch.version", "torch.major", "torch.minor",
)  # fmt: skip
OPTION_PREFIX = "options."
SHORT_FORMS = {"commit": "project.commit.short", "variant": "project.variant", "local": "project.local"}
"""These are templates only in keys that can hold no other braces."""
PLACEHOLDERS = (
    "build",
    "cmake",
    "cmake.platlib",
    "extensions",
    "project.dir",
    "python",
    "python.include-dir",
)
"""A build fills these in, since they are paths that only it knows."""
SITE_PLACEHOLDER = re.compile(r"(?<!\$)\{site\.([\w.-]+)\}")
"""The folder in which a build requirement is installed."""

BRACES = re.compile(r"\{([^{}]*)\}")
# "${NAME}" belongs to a shell, CMake or Maven.
TEMPLATE = re.compile(r"(?<!\$)\{(\w+(?:\.[\w-]+)+)\}")
DOUBLE_QUOTED = re.compile(r'"(?:\\.|[^"\\\n])*"')


class Filled(str):
    """A string with templates filled in. It knows where, so that braces in a value are never read as a template."""

    written: str
    value_spans: list[range]


class Site(NamedTuple):
    """A string in the configuration."""

    path: str
    """Its key's path, without indexes."""
    text: str
    templating: Templating


def as_written(text: str) -> str:
    if isinstance(text, Filled):
        return text.written
    return text


def is_template(name: str, options: Collection[str]) -> bool:
    if name.startswith(OPTION_PREFIX):
        return name.removeprefix(OPTION_PREFIX) in options
    return name in TEMPLATES


def templates_in(text: str, options: Collection[str]) -> list[str]:
    """The names of the templates that a string was written with."""
    return [name for name in TEMPLATE.findall(as_written(text)) if is_template(name, options)]


def fill(text: str, value_of: Callable[[str], str | None], *, is_c: bool = False) -> str:
    """Replace each template for which there is a value. A string that was filled before is filled anew.

    With `is_c`, a value between double quotes is escaped as in a string of C.
    """
    written = as_written(text)
    result = ""
    spans = []
    position = 0
    for match in TEMPLATE.finditer(written):
        value = value_of(match[1])
        if value is None:
            continue
        if is_c and literal_around(DOUBLE_QUOTED.finditer(written), match):
            value = escape_in_quotes(value)
        result += written[position : match.start()]
        spans.append(range(len(result), len(result) + len(value)))
        result += value
        position = match.end()
    if not spans:
        return written
    filled = Filled(result + written[position:])
    filled.written = written
    filled.value_spans = spans
    return filled


def literal_around(literals: Iterable[re.Match[str]], match: re.Match[str]) -> re.Match[str] | None:
    """The literal that holds a match."""
    return next((item for item in literals if item.start() < match.start() < item.end()), None)


def escape_in_quotes(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def is_in_value(text: str, match: re.Match[str]) -> bool:
    """Whether a template's value gave any of what matched."""
    if not isinstance(text, Filled):
        return False
    return any(span.start < match.end() and match.start() < span.stop for span in text.value_spans)


def sites(table: Table, path: str = TOP, outer: Templating = Templating.NONE) -> Iterator[Site]:
    """The strings of a table that may hold templates, and were written with a brace."""
    for name, value in table.given().items():
        if templating := table.keys[name].templates or outer:
            yield from _sites_in(value, f"{path}.{name}", templating)


def _sites_in(value: object, path: str, templating: Templating) -> Iterator[Site]:
    if isinstance(value, Table):
        yield from sites(value, path, templating)
    elif isinstance(value, list | dict):
        items = list(value)
        if isinstance(value, dict):
            items += value.values()
        for item in items:
            yield from _sites_in(item, path, templating)
    elif isinstance(value, str) and "{" in as_written(value):
        yield Site(path, value, templating)


def map_text(table: T, change: Callable[[Site], str], *, check: bool = False) -> T:
    """A copy with `change` applied to those of its sites in which other braces are text.

    With `check`, a value that has changed must pass its key's check again.
    """
    return _Mapper(change, check).table(table, TOP, Templating.NONE)


class _Mapper(NamedTuple):
    change: Callable[[Site], str]
    check: bool

    def table(self, table: T, path: str, outer: Templating) -> T:
        changed = {}
        for name, value in table.given().items():
            key = table.keys[name]
            if (key.templates or outer) is Templating.TEXT:
                changed[key.attribute] = self._key(key, value, f"{path}.{name}")
        return table.changed(**changed)

    def _key(self, key: Key, value: object, path: str) -> object:
        mapped = self._value(value, path)
        if not self.check or key.convert is None:
            return mapped
        if not any(isinstance(site.text, Filled) for site in _sites_in(mapped, path, Templating.TEXT)):
            return mapped
        try:
            return key.normalize(mapped)
        except ValueError as error:
            raise WheelsetError(
                f"{FILE}: {path} {error}",
                "that is the value after its {...} templates were filled in; check what they expand to",
            ) from None

    def _value(self, value: Any, path: str) -> Any:
        if isinstance(value, Table):
            return self.table(value, path, Templating.TEXT)
        if isinstance(value, list):
            return [self._value(item, path) for item in value]
        if isinstance(value, dict):
            return {self._value(name, path): self._value(item, path) for name, item in value.items()}
        if isinstance(value, str) and "{" in as_written(value):
            return self.change(Site(path, value, Templating.TEXT))
        return value
