"""Conditions that can be combined and negated, and then written as the `if` and `unless` of `when` blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations, groupby
from typing import NamedTuple

from wheelset.commands.init.draft import TomlTable
from wheelset.config.model import Scalar
from wheelset.config.rules import ARCHS, PLATFORMS

ANY_OTHER = "\0"
"""Stands for every text that no condition names."""


class Variable(NamedTuple):
    """A fact or an option, with all the values that it can have."""

    name: str
    values: tuple[Scalar, ...]


def switch(name: str) -> Variable:
    return Variable(name, (True, False))


PLATFORM = Variable("platform", PLATFORMS)
ARCH = Variable("arch", ARCHS)
PYTHON = Variable("python", tuple(f"3.{minor}" for minor in range(7, 50)))

_Clause = dict[Variable, frozenset[Scalar]]
"""Holds if each variable has one of these values."""


class Condition:
    """Holds if one of its clauses does. No two hold at once, so no list gets the same items from two blocks."""

    def __init__(self, clauses: Iterable[_Clause]) -> None:
        self._clauses = _simplified(list(clauses))

    @classmethod
    def where(cls, variable: Variable, test: Callable[[Scalar], object]) -> Condition:
        return cls([{variable: frozenset(filter(test, variable.values))}])

    @classmethod
    def equals(cls, variable: Variable, *values: Scalar) -> Condition:
        return cls.where(variable, lambda value: value in values)

    @property
    def is_never(self) -> bool:
        return not self._clauses

    @property
    def is_always(self) -> bool:
        return (~self).is_never

    def __and__(self, other: Condition) -> Condition:
        return Condition(_both(mine, theirs) for mine in self._clauses for theirs in other._clauses)

    def __or__(self, other: Condition) -> Condition:
        return Condition([*self._clauses, *(other & ~self)._clauses])

    def __invert__(self) -> Condition:
        result = ALWAYS
        for clause in self._clauses:
            result &= Condition(_opposite(clause))
        return result

    def as_tables(self) -> list[TomlTable]:
        """The `if` and `unless` of one block for each clause."""
        return [_spelled(clause) for clause in self._clauses]


def _both(first: _Clause, second: _Clause) -> _Clause:
    clause = dict(first)
    for variable, values in second.items():
        clause[variable] = clause.get(variable, values) & values
    return clause


def _opposite(clause: _Clause) -> list[_Clause]:
    """One clause for each variable that can be the first to fail."""
    clauses = []
    passed: _Clause = {}
    for variable, values in clause.items():
        clauses.append({**passed, variable: frozenset(variable.values) - values})
        passed[variable] = values
    return clauses


def _simplified(clauses: list[_Clause]) -> list[_Clause]:
    clauses = [_without_truisms(clause) for clause in clauses if all(clause.values())]
    while _join_a_pair(clauses):
        pass
    return clauses


def _without_truisms(clause: _Clause) -> _Clause:
    return {variable: values for variable, values in clause.items() if len(values) < len(variable.values)}


def _join_a_pair(clauses: list[_Clause]) -> bool:
    """Make one clause of two that differ in a single variable. Returns whether there were such."""
    for first, second in combinations(clauses, 2):
        if first.keys() != second.keys():
            continue
        differing = [variable for variable in first if first[variable] != second[variable]]
        if len(differing) == 1:
            (variable,) = differing
            joined = {**first, variable: first[variable] | second[variable]}
            clauses[clauses.index(first)] = _without_truisms(joined)
            clauses.remove(second)
            return True
    return False


def _spelled(clause: _Clause) -> TomlTable:
    table: TomlTable = {}
    for variable, allowed in clause.items():
        keyword = "if"
        values = [value for value in variable.values if value in allowed]
        others = [value for value in variable.values if value not in allowed]
        if variable == PYTHON:
            values = list(_python_ranges(allowed))
        elif ANY_OTHER in allowed or (len(others) < len(values) and ANY_OTHER not in others):
            keyword = "unless"
            values = others
        table.setdefault(keyword, {})[variable.name] = values[0] if len(values) == 1 else values
    return dict(sorted(table.items()))


def _python_ranges(allowed: frozenset[Scalar]) -> Iterable[str]:
    for is_allowed, group in groupby(PYTHON.values, key=lambda value: value in allowed):
        if not is_allowed:
            continue
        versions = list(group)
        bounds = []
        if versions[0] != PYTHON.values[0]:
            bounds.append(f">={versions[0]}")
        if versions[-1] != PYTHON.values[-1]:
            following = PYTHON.values[PYTHON.values.index(versions[-1]) + 1]
            bounds.append(f"<{following}")
        yield ",".join(bounds)


def all_of(conditions: Iterable[Condition]) -> Condition:
    result = ALWAYS
    for condition in conditions:
        result &= condition
    return result


def any_of(conditions: Iterable[Condition]) -> Condition:
    result = NEVER
    for condition in conditions:
        result |= condition
    return result


def constant(holds: bool) -> Condition:
    return ALWAYS if holds else NEVER


ALWAYS = Condition([{}])
NEVER = Condition([])
