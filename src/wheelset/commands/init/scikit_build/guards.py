"""Under which conditions a line of a CMake file runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.init.scikit_build.logic import ALWAYS, NEVER, PLATFORM, Condition, all_of, any_of
from wheelset.commands.init.tree import text_of
from wheelset.produce.references.cmake_language import Command, parse_with_lines

_ASSIGNS = ("set", "unset", "cmake_dependent_option")
_CHANGES = ("list", "string")
_SCOPES = ("function", "macro", "foreach", "while")
_PLATFORMS = {"WIN32": ("windows",), "APPLE": ("macos",), "UNIX": ("linux", "macos")}
_SYSTEM_NAMES = {"Linux": "linux", "Darwin": "macos", "Windows": "windows"}
# A build that lacks Python, or that does not know that it makes a wheel, is the one that a rule is to stop.
_ALWAYS_TRUE = re.compile(r"SKBUILD|(?i:python3?|pythonlibs|pythoninterp|pybind11|nanobind)_FOUND")
_SAME_EVERYWHERE = re.compile(
    r"NOT|AND|OR|STREQUAL|DEFINED|SKBUILD(_PROJECT_NAME)?|(CMAKE_)?PROJECT_NAME|PROJECT_IS_TOP_LEVEL"
    r"|(CMAKE|CMAKE_CURRENT|PROJECT)_SOURCE_DIR|[()]"
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class _Test(NamedTuple):
    """An `if` or a loop, and the outcome that leads to a line."""

    command: Command
    outcome: bool


class _Line(NamedTuple):
    command: Command
    tests: tuple[_Test, ...]
    exits: tuple[tuple[_Test, ...], ...]
    """For each `return`, `break` or `continue` that would skip it, the tests that lead there."""


@dataclass
class _Block:
    """A block that is open."""

    kind: str
    tests: list[_Test] = field(default_factory=list)
    exits: list[tuple[_Test, ...]] = field(default_factory=list)


class Verdict(NamedTuple):
    """Where something is surely true, and where surely false. Elsewhere it is not known."""

    true: Condition = NEVER
    false: Condition = NEVER

    @classmethod
    def of(cls, condition: Condition) -> Verdict:
        return cls(condition, ~condition)

    def negated(self) -> Verdict:
        return Verdict(self.false, self.true)

    def both(self, other: Verdict) -> Verdict:
        return Verdict(self.true & other.true, self.false | other.false)

    def either(self, other: Verdict) -> Verdict:
        return Verdict(self.true | other.true, self.false & other.false)


class Guards:
    def __init__(self, files: Iterable[str], judge: Callable[[str], Verdict]) -> None:
        """`files` are the project's that CMake read, and `judge` knows its options."""
        self._files = {path: _read(path) for path in files}
        self._judge = judge
        self.assigned_in: dict[str, set[str]] = {}
        """The files that set each variable."""
        self._unsteady = self._find_unsteady()

    def condition(self, path: str, line: int) -> Condition:
        """Where a line surely runs once its file or function does, given that it has been seen to run."""
        found = self._line(path, line)
        if found is None:
            return NEVER
        reached = [self._verdict(test).true for test in found.tests if not _is_fixed(test)]
        for tests in found.exits:
            if not all(map(_is_fixed, tests)):
                reached.append(any_of(self._verdict(test).false for test in tests))
        return all_of(reached)

    def arguments(self, path: str, line: int) -> list[str]:
        """As they are written."""
        found = self._line(path, line)
        return found.command.arguments if found else []

    def may_vary(self, words: Iterable[str]) -> bool:
        """Whether they use a variable that has another value in another branch."""
        return not self._unsteady.isdisjoint(_VARIABLE.findall(" ".join(words)))

    def _line(self, path: str, line: int) -> _Line | None:
        if path not in self._files:
            self._files[path] = _read(path)
        return self._files[path].get(line)

    def _find_unsteady(self) -> set[str]:
        sources: dict[str, set[str]] = {}
        unsteady = set()
        for path, lines in self._files.items():
            for line in lines.values():
                name = _assigned_name(line.command)
                if name is None:
                    continue
                self.assigned_in.setdefault(name, set()).add(path)
                sources.setdefault(name, set()).update(_VARIABLE.findall(" ".join(line.command.arguments)))
                is_setting = "CACHE" in line.command.arguments
                if is_setting or any(_is_branch(test) and not _is_fixed(test) for test in line.tests):
                    unsteady.add(name)
        while more := {name for name, used in sources.items() if used & unsteady} - unsteady:
            unsteady |= more
        return unsteady

    def _verdict(self, test: _Test) -> Verdict:
        words = test.command.arguments
        if test.command.name == "foreach":
            if self.may_vary(words) or not self._unsteady.isdisjoint(words[1:]):
                return Verdict()
            return Verdict(true=ALWAYS)
        verdict = self._expression(words)
        return verdict if test.outcome else verdict.negated()

    def _expression(self, words: list[str]) -> Verdict:
        """AND and OR have the same rank in CMake, so the last of them splits the expression."""
        depth = 0
        for index in reversed(range(len(words))):
            depth += {")": 1, "(": -1}.get(words[index], 0)
            if depth == 0 and words[index] in ("AND", "OR"):
                left = self._expression(words[:index])
                right = self._expression(words[index + 1 :])
                return left.both(right) if words[index] == "AND" else left.either(right)
        if words[:1] == ["NOT"]:
            return self._expression(words[1:]).negated()
        if words[:1] == ["("] and words[-1] == ")":
            return self._expression(words[1:-1])
        return self._atom([_VARIABLE.sub(r"\1", word) for word in words])

    def _atom(self, words: list[str]) -> Verdict:
        if words == ["DEFINED", "SKBUILD"]:
            return Verdict.of(ALWAYS)
        if len(words) == 3 and words[0] == "CMAKE_SYSTEM_NAME" and words[1] in ("STREQUAL", "MATCHES"):
            if words[2].isalpha():
                return Verdict.of(Condition.equals(PLATFORM, _SYSTEM_NAMES.get(words[2], "")))
            return Verdict()
        if len(words) != 1:
            return Verdict()
        (name,) = words
        if _ALWAYS_TRUE.fullmatch(name):
            return Verdict.of(ALWAYS)
        if name in _PLATFORMS:
            return Verdict.of(Condition.equals(PLATFORM, *_PLATFORMS[name]))
        if name in ("MSVC", "MINGW"):
            return Verdict(false=~Condition.equals(PLATFORM, "windows"))
        if name in ("EMSCRIPTEN", "ANDROID", "IOS", "CYGWIN"):
            return Verdict.of(NEVER)
        return self._judge(name)


def _is_branch(test: _Test) -> bool:
    return test.command.name != "foreach"


def _is_fixed(test: _Test) -> bool:
    """Whether it comes out the same in every build of the wheel."""
    words = [_VARIABLE.sub(r"\1", word) for word in test.command.arguments]
    return all(map(_SAME_EVERYWHERE.fullmatch, words))


def _assigned_name(command: Command) -> str | None:
    if command.name in _ASSIGNS and command.arguments:
        return command.arguments[0]
    if command.name in _CHANGES and len(command.arguments) > 1:
        return command.arguments[1]
    return None


def _read(path: str) -> dict[int, _Line]:
    lines = {}
    blocks = [_Block("file")]
    for number, command in parse_with_lines(text_of(Path(path))):
        tests = tuple(test for block in blocks for test in block.tests)
        exits = tuple(way_out for block in blocks for way_out in block.exits)
        lines[number] = _Line(command, tests, exits)
        _follow(blocks, command, tests)
    return lines


def _follow(blocks: list[_Block], command: Command, tests: tuple[_Test, ...]) -> None:
    name = command.name
    innermost = blocks[-1]
    if name in ("if", "foreach", "while"):
        blocks.append(_Block(name, [_Test(command, outcome=True)]))
    elif name in _SCOPES:
        blocks.append(_Block(name))
    elif name in ("else", "elseif") and innermost.kind == "if":
        innermost.tests[-1] = innermost.tests[-1]._replace(outcome=False)
        if name == "elseif":
            innermost.tests.append(_Test(command, outcome=True))
    elif name == f"end{innermost.kind}" and len(blocks) > 1:
        blocks.pop()
    elif name in ("return", "break", "continue"):
        kinds = ("file", "function", "macro") if name == "return" else ("file", *_SCOPES)
        left = next(block for block in reversed(blocks) if block.kind in kinds)
        left.exits.append(tests)
