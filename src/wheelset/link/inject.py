"""Adds an import to a module without moving any of its lines."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings

_COMPOUND = (
    ast.If,
    ast.For,
    ast.While,
    ast.Try,
    ast.With,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.Match,
)


def add_import(source: bytes, statement: str) -> bytes:
    """Make `statement` run before all but the module's docstring and __future__ imports."""
    if statement.encode() in source:
        return source
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    lines = io.StringIO(source.decode(encoding), newline="").readlines()
    body = _parse(source, lines)
    preamble = _preamble(body)
    if preamble:
        _insert_after(preamble[-1], statement, lines)
    else:
        _insert_first(body, statement, lines)
    return "".join(lines).encode(encoding)


def _parse(source: bytes, lines: list[str]) -> list[ast.stmt]:
    """The module's statements, or as many of the first ones as this Python can parse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source).body
        except SyntaxError as error:
            error_line = error.lineno or 0
        # It may be written for a newer Python than this one. The preamble is all that matters.
        for count in range(min(error_line, len(lines)), 0, -1):
            try:
                return ast.parse("".join(lines[:count])).body
            except SyntaxError:
                continue
    return []


def _preamble(body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that must stay first: the docstring and the __future__ imports."""
    count = 0
    if body and _is_docstring(body[0]):
        count = 1
    while count < len(body) and _is_future_import(body[count]):
        count += 1
    return body[:count]


def _is_docstring(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Expr):
        return False
    return isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _is_future_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _insert_after(node: ast.stmt, statement: str, lines: list[str]) -> None:
    """Put the statement on the line on which `node` ends."""
    row = (node.end_lineno or 1) - 1
    line = lines[row]
    # The parser counts columns in bytes of UTF-8.
    before = line.encode()[: node.end_col_offset].decode()
    after = line[len(before) :]
    lines[row] = f"{before}; {statement}{after}"


def _insert_first(body: list[ast.stmt], statement: str, lines: list[str]) -> None:
    """Put the statement before all code, on a line that exists if there is one that can take it."""
    row = _first_code_row(lines)
    if row is None:
        if lines and not lines[-1].endswith("\n"):
            lines.append("\n")
        lines.append(statement + "\n")
    elif _starts_with_simple_statement(body, lines[row]):
        lines[row] = f"{statement}; {lines[row]}"
    elif row > 0 and not _is_shebang_or_coding(lines, row - 1):
        lines[row - 1] = _before_comment(statement, lines[row - 1])
    else:
        # Nothing can share a line with a compound statement, so here the lines do move, by one.
        lines.insert(row, statement + "\n")


def _first_code_row(lines: list[str]) -> int | None:
    for row, line in enumerate(lines):
        text = line.strip()
        if text and not text.startswith("#"):
            return row
    return None


def _starts_with_simple_statement(body: list[ast.stmt], first_line: str) -> bool:
    if not body or isinstance(body[0], _COMPOUND):
        return False
    # A try with `except*` is a node of its own, which Python 3.10 has no name for.
    return not first_line.startswith("try")


def _is_shebang_or_coding(lines: list[str], row: int) -> bool:
    """Whether the line is a comment that the system or Python reads, which only the first two can be."""
    return row < 2 and re.match(r"#!|\s*#.*coding[:=]", lines[row]) is not None


def _before_comment(statement: str, line: str) -> str:
    """Put the statement at the start of a line that is blank or holds only a comment."""
    rest = line.lstrip(" \t\f")
    if rest.strip():
        return f"{statement}  {rest}"
    return statement + rest
