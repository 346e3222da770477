"""Parses CMake's language, and works out the values that its variables may have."""

from __future__ import annotations

import os
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

from wheelset.produce.references.found import Need

UNKNOWN = "\0"
"""Stands in a value for what only CMake can work out."""

Values = dict[str, Need]
"""A list's items in all branches together, each with how sure it is."""

_TOKEN = re.compile(
    r"""
    (?P<comment> \#\[(?P<a>=*)\[.*?\](?P=a)\] | \#[^\n]* )
    | \[(?P<b>=*)\[(?P<bracket>.*?)\](?P=b)\]
    | "(?P<quoted>(?:[^"\\]|\\.)*)"
    | (?P<plain> [()] | (?:[^\s()\#"\\]|\\.)+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_INNERMOST_VARIABLE = re.compile(r"\$(ENV|CACHE)?\{([^${}]*)\}")
_BETWEEN_FLAGS = re.compile(r"(?<=\})\s+|\s+(?=\$\{)")
_FALSE = re.compile(r"(?i)0|off|no|false|n|ignore|.*notfound")
_TRUE = re.compile(r"(?i)1|on|yes|true|y")
_FOR_DEVELOPERS = re.compile(r"(?i)(^|_)(tests?|testing|examples?|benchmarks?|docs?|samples?|fuzz\w*)$")
# Lists that are joined multiply, and few of the combinations are real.
_MOST_VALUES = 5000
_MOST_STEPS = 4 * _MOST_VALUES


class Command(NamedTuple):
    name: str
    arguments: list[str]


def parse(text: str) -> Iterator[Command]:
    for _, command in _parse(text, keeps_parentheses=False):
        yield command


def parse_with_lines(text: str) -> Iterator[tuple[int, Command]]:
    """Each command with the line on which it starts. The parentheses in a condition are among its arguments."""
    line = 1
    counted = 0
    for offset, command in _parse(text, keeps_parentheses=True):
        line += text.count("\n", counted, offset)
        counted = offset
        yield line, command


def _parse(text: str, *, keeps_parentheses: bool) -> Iterator[tuple[int, Command]]:
    command = Command("", [])
    offset = 0
    depth = 0
    for token in _TOKEN.finditer(text):
        word = token["plain"]
        if token["comment"]:
            continue
        is_inner = (word == "(" and depth > 0) or (word == ")" and depth > 1)
        if is_inner and keeps_parentheses:
            command.arguments.append(word)
        if word == "(":
            depth += 1
        elif word == ")":
            depth = max(depth - 1, 0)
            if depth == 0:
                yield offset, command
        elif depth == 0:
            offset = token.start()
            command = Command((word or "").lower(), [])
        else:
            argument = word or token["quoted"] or token["bracket"] or ""
            command.arguments.append(argument.replace("\\ ", " "))


class Variables:
    def __init__(self) -> None:
        self.scopes: ChainMap[str, Values] = ChainMap()

    def expand(self, arguments: Iterable[str]) -> Values:
        values: Values = {}
        # A string of flags that grows in many branches would otherwise have a value for each way through them.
        words = [word for argument in arguments for word in _BETWEEN_FLAGS.split(argument)]
        pending = [(word, Need.CERTAIN) for word in reversed(words)]
        for _ in range(len(pending) + _MOST_STEPS):
            if not pending:
                break
            text, need = pending.pop()
            if found := _INNERMOST_VARIABLE.search(text):
                for value, sureness in reversed(self._values_of(found).items()):
                    pending.append((text.replace(found[0], value), min(need, sureness)))
            else:
                merge(values, dict.fromkeys(filter(None, text.split(";")), need))
        return values

    def _values_of(self, variable: re.Match[str]) -> Values:
        if variable[1] == "ENV" or variable[2] not in self.scopes:
            return {UNKNOWN: Need.POSSIBLE}
        return self.scopes[variable[2]] or {"": Need.CERTAIN}

    def assign(self, name: str, values: Values, need: Need, scope: int = 0, append: bool = False) -> None:
        """In a branch that may not be taken, the earlier values stay as well. Scope -1 is the cache."""
        kept: Values = {}
        if append:
            kept = dict(self.scopes.get(name, {}))
        elif need < Need.CERTAIN:
            kept = limited(self.scopes.get(name, {}), Need.POSSIBLE)
        merge(kept, limited(values, need))
        maps = self.scopes.maps
        maps[min(scope, len(maps) - 1)][name] = dict(islice(kept.items(), _MOST_VALUES))

    def joined(self, arguments: list[str], separator: str) -> Values:
        choices = [self.expand([argument]) or {"": Need.CERTAIN} for argument in arguments]
        combinations = islice(product(*choices), _MOST_VALUES)
        if separator:
            return {os.path.join("", *words): Need.POSSIBLE for words in combinations}
        return {"".join(words): Need.POSSIBLE for words in combinations}

    def likelihood(self, condition: list[str]) -> Need:
        """Of a branch. None is certain, since a user may set any variable."""
        if "OR" in condition:
            return Need.POSSIBLE
        for term in " ".join(condition).split(" AND "):
            words = term.split()
            if words[:1] in (["EXISTS"], ["IS_DIRECTORY"]):
                return Need.UNLIKELY
            if len(words) == 1 and self._is_off(words[0]):
                return Need.UNLIKELY
            if len(words) == 2 and words[0] == "NOT" and self._always(words[1], _TRUE):
                return Need.UNLIKELY
        return Need.POSSIBLE

    def _is_off(self, word: str) -> bool:
        name = word.removeprefix("${").removesuffix("}")
        if _FOR_DEVELOPERS.search(name):
            return not self._always(name, _TRUE)
        return self._always(name, _FALSE) or bool(_FALSE.fullmatch(name))

    def _always(self, name: str, truth: re.Pattern[str]) -> bool:
        return name in self.scopes and all(map(truth.fullmatch, self.scopes[name]))


def merge(values: Values, more: Values) -> None:
    for value, need in more.items():
        values[value] = max(need, values.get(value, need))


def limited(values: Values, most: Need) -> Values:
    return {value: min(need, most) for value, need in values.items()}
