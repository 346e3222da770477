"""What a distribution's Python code does about its binaries, from reading it."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cached_property

from wheelset.target.installed import Distribution
from wheelset.wheel.wheel import Wheel

_OPENS_LIBRARIES = re.compile(rb"CDLL|cdll|LoadLibrary|load_library|dlopen|add_dll_directory|LD_LIBRARY_PATH")


class Sources:
    """Nothing is read until a fault makes it matter."""

    def __init__(self, wheels: list[Wheel]) -> None:
        self._wheels = wheels
        self._optional: dict[str, bool] = {}

    @cached_property
    def _texts(self) -> list[bytes]:
        entries = [entry for wheel in self._wheels for entry in wheel.manifest]
        return [entry.content.read() for entry in entries if entry.path.endswith(".py")]

    @cached_property
    def open_libraries(self) -> bool:
        """Whether the code may load libraries itself, before the modules that need them."""
        return any(_OPENS_LIBRARIES.search(text) for text in self._texts)

    def import_any_of(self, distribution: Distribution) -> bool:
        """Whether the code imports from a distribution, which may load its own libraries then."""
        tops = {path.partition("/")[0].removesuffix(".py") for path in distribution.files}
        names = "|".join(top for top in tops if top.isidentifier())
        statement = re.compile(rf"\b(import|from) ({names})\b".encode())
        return bool(names) and any(statement.search(text) for text in self._texts)

    def expect_failure_of(self, module: str) -> bool:
        """Whether the code imports this module under `try`, and nowhere unconditionally."""
        if module not in self._optional:
            self._optional[module] = self._is_only_tried(module.rpartition(".")[2])
        return self._optional[module]

    def _is_only_tried(self, name: str) -> bool:
        is_tried = False
        for text in self._texts:
            if name.encode() not in text:
                continue
            tree = _parse(text)
            if any(name in _imported_names(statement) for statement in tree.body):
                return False
            is_tried |= name in _tried_names(tree)
        return is_tried


def _parse(text: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        # It may be written for a newer Python than ours.
        return ast.parse("")


def _tried_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Try) and not _always_raises(node):
            for statement in node.body:
                yield from _imported_names(statement)


def _always_raises(node: ast.Try) -> bool:
    """Many packages catch an import's failure only to word it better."""
    return all(isinstance(handler.body[-1], ast.Raise) for handler in node.handlers)


def _imported_names(statement: ast.stmt) -> list[str]:
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return []
    dotted = [alias.name for alias in statement.names]
    if isinstance(statement, ast.ImportFrom) and statement.module:
        dotted.append(statement.module)
    return [name.rpartition(".")[2] for name in dotted]
