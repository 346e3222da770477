"""The `if` table of an override, as a condition."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelset.commands.init.draft import TomlTable, unique
from wheelset.commands.init.scikit_build.logic import (
    ANY_OTHER,
    ARCH,
    PLATFORM,
    PYTHON,
    Condition,
    Variable,
    all_of,
    any_of,
    constant,
    switch,
)
from wheelset.commands.init.scikit_build.options import Option, OptionNames, counts_as_true
from wheelset.config.model import Scalar
from wheelset.produce.cmake.defines import SKBUILD_CORE_VERSION

_SYSTEMS: dict[Scalar, str] = {"linux": "linux", "macos": "darwin", "windows": "win32"}
# What platform.machine() says where it differs from wheelset's name.
_MACHINES: dict[tuple[Scalar, Scalar], str] = {
    ("macos", "aarch64"): "arm64",
    ("windows", "aarch64"): "ARM64",
    ("windows", "x86_64"): "AMD64",
    ("windows", "i686"): "x86",
}
_USUAL_FALSE_WORDS = ("0", "false", "False", "FALSE", "off", "OFF", "no", "NO")
_UNLIKELY_TEXTS = ("qzj", "7", "Q/z")
_NEWEST_CMAKE = "99"


class Unanswerable(Exception):
    """A test that wheelset has no condition for."""


class Malformed(Exception):
    """A test that scikit-build-core would refuse."""


class ConditionReader:
    def __init__(self, tables: list[TomlTable], names: OptionNames) -> None:
        """`tables` are the `if` tables of all overrides, which together name the values that a variable can have."""
        self._tables = tables
        self._names = names
        self.options: dict[str, Option] = {}
        """Those that the conditions test."""

    def read(self, table: TomlTable, *, for_sdist: bool = False) -> Condition:
        """On CPython, and on the first attempt at a build."""
        plain = {name: value for name, value in table.items() if name not in ("any", "not")}
        condition = all_of(self._each(plain, for_sdist))
        if "any" in table:
            condition &= any_of(self._each(table["any"], for_sdist))
        if "not" in table:
            condition &= ~any_of(self._each(table["not"], for_sdist))
        return condition

    def _each(self, tests: object, for_sdist: bool) -> Iterator[Condition]:
        if not isinstance(tests, dict):
            raise Malformed("`any` and `not` must be tables")
        for name, value in tests.items():
            if name in ("env", "config-setting"):
                if not isinstance(value, dict):
                    raise Malformed(f"{name} must be a table")
                yield from (self._option_test(name, key, wanted) for key, wanted in value.items())
            elif name == "state":
                yield _state(value, for_sdist)
            elif name in _TESTS:
                yield _TESTS[name](value)
            else:
                raise Unanswerable(name)

    def _option_test(self, kind: str, key: str, wanted: object) -> Condition:
        tests = [table[kind][key] for table in _all_tests(self._tables) if _has(table, kind, key)]
        regexes = [test for test in tests if not isinstance(test, bool)]
        option: Option | None
        if kind == "env":
            option = self._names.for_variable(key, is_switch=not regexes)
        else:
            option = self._names.for_setting(key)
        if option is None:
            raise Malformed(f'the config setting "{key}" is not declared')
        self.options[option.name] = option

        if isinstance(option.default, bool):
            if isinstance(wanted, bool):
                return Condition.equals(switch(option.name), wanted)
            return Condition.where(switch(option.name), lambda value: _matches(wanted, str(value).lower()))

        words = ["", *(word for regex in regexes for word in _words_of(regex))]
        if len(regexes) < len(tests):
            words += _USUAL_FALSE_WORDS
        variable = Variable(option.name, (*unique(words), ANY_OTHER))
        if isinstance(wanted, bool):
            return Condition.where(variable, lambda value: counts_as_true(str(value)) == wanted)
        return _text_matches(variable, wanted, f"{kind}.{key}")


def _all_tests(tables: list[TomlTable]) -> Iterator[TomlTable]:
    for table in tables:
        yield from (item for item in (table, table.get("any"), table.get("not")) if isinstance(item, dict))


def _has(table: TomlTable, kind: str, key: str) -> bool:
    return isinstance(table.get(kind), dict) and key in table[kind]


def uses_test(table: TomlTable, name: str) -> bool:
    return any(name in tests for tests in _all_tests([table]))


def _words_of(regex: object) -> list[str]:
    """The texts that an expression such as `^(on|1)$` lists. Empty for any other kind of expression."""
    text = str(regex)
    body = re.sub(r"^\^?\((?:\?:)?([^()]*)\)\$?$", r"\1", text.removeprefix("(?i)"))
    words = [word.removeprefix("^").removesuffix("$") for word in body.split("|")]
    if not all(re.fullmatch(r"(?:[\w/ -]|\\[.+])+", word) for word in words):
        return []
    words = [word.replace("\\", "") for word in words]
    if text.startswith("(?i)"):
        return [form for word in words for form in (word.lower(), word.upper(), word.capitalize())]
    return words


def _text_matches(variable: Variable, regex: object, label: str) -> Condition:
    matches_any = all(_matches(regex, text) for text in _UNLIKELY_TEXTS)
    if not matches_any and not _words_of(regex):
        raise Unanswerable(f"{label} against {regex}")
    # An empty option stands for a variable that is not set, which matches nothing.
    return Condition.where(
        variable, lambda value: matches_any if value == ANY_OTHER else value and _matches(regex, str(value))
    )


def _matches(regex: Any, text: str) -> bool:
    try:
        return re.search(regex, text) is not None
    except (re.error, TypeError):
        raise Malformed(f"{regex!r} is not a regular expression") from None


def _versions(text: object) -> SpecifierSet:
    try:
        return SpecifierSet(str(text))
    except InvalidSpecifier:
        raise Malformed(f"{text!r} is not a range of versions") from None


def _state(regex: object, for_sdist: bool) -> Condition:
    if for_sdist:
        return constant(_matches(regex, "sdist"))
    return Condition.where(
        switch("editable"), lambda value: _matches(regex, "editable" if value else "wheel")
    )


def _system(regex: object) -> Condition:
    return Condition.where(PLATFORM, lambda platform: _matches(regex, _SYSTEMS[platform]))


def _machine(regex: object) -> Condition:
    clauses = []
    for platform in PLATFORM.values:
        archs = [arch for arch in ARCH.values if _matches(regex, _MACHINES.get((platform, arch), str(arch)))]
        clauses.append({PLATFORM: frozenset([platform]), ARCH: frozenset(archs)})
    return Condition(clauses)


def _python(text: object) -> Condition:
    versions = _versions(text)
    return Condition.where(PYTHON, lambda version: versions.contains(str(version)))


def _implementation_version(text: object) -> Condition:
    versions = _versions(text)
    if any(versions.contains(f"{series}.0") != versions.contains(f"{series}.99") for series in PYTHON.values):
        raise Unanswerable(f"implementation-version against {text}")
    return Condition.where(PYTHON, lambda series: versions.contains(f"{series}.0"))


def _abi_flags(regex: object) -> Condition:
    return Condition.where(switch("free-threaded"), lambda value: _matches(regex, "t" if value else ""))


_TESTS: dict[str, Callable[[object], Condition]] = {
    "platform-system": _system,
    "platform-machine": _machine,
    "python-version": _python,
    "implementation-name": lambda regex: constant(_matches(regex, "cpython")),
    "implementation-version": _implementation_version,
    "abi-flags": _abi_flags,
    "from-sdist": lambda wanted: Condition.equals(switch("from-sdist"), bool(wanted)),
    "failed": lambda wanted: constant(not wanted),
    # wheelset asks for CMake where the machine has none that will do.
    "system-cmake": lambda text: constant(_versions(text).contains(_NEWEST_CMAKE)),
    "cmake-wheel": lambda wanted: constant(bool(wanted)),
    "scikit-build-version": lambda text: constant(_versions(text).contains(SKBUILD_CORE_VERSION)),
}
