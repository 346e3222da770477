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
    """`statement` runs before all but the docstring and the __future__ imports."""
    if statement.encode() in source:
        return source
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
    lines = io.StringIO(source.decode(encoding), newline="").readlines()
    row, column, is_compound = _first_place(source, lines)
    if column:
        lines[row] = f"{lines[row][:column]}; {statement}{lines[row][column:]}"
    elif row == len(lines):
        lines.append("\n" * bool(lines and not lines[-1].endswith("\n")) + statement + "\n")
    elif not is_compound:
        lines[row] = f"{statement}; {lines[row]}"
    elif (spare := _spare_line(lines[:row])) is not None:
        lines[spare] = statement + "  " * bool(lines[spare].strip()) + lines[spare].lstrip(" \t\f")
    else:
        # Nothing can share a line with a compound statement, so here the lines do move, by one.
        lines.insert(row, statement + "\n")
    return "".join(lines).encode(encoding)


def _first_place(source: bytes, lines: list[str]) -> tuple[int, int, bool]:
    """The end of the preamble, or else the line of the first statement and whether that is a compound one."""
    body = _parse(source, lines)
    count = int(
        bool(body)
        and isinstance(body[0], ast.Expr)
        and isinstance(body[0].value, ast.Constant)
        and isinstance(body[0].value.value, str)
    )
    while count < len(body) and getattr(body[count], "module", None) == "__future__":
        count += 1
    if count:
        row = (body[count - 1].end_lineno or 1) - 1
        return row, len(lines[row].encode()[: body[count - 1].end_col_offset].decode()), False
    row = next(
        (at for at, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")),
        len(lines),
    )
    return row, 0, not body or isinstance(body[0], _COMPOUND) or lines[row].startswith("try")


def _parse(source: bytes, lines: list[str]) -> list[ast.stmt]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source).body
        except SyntaxError as error:
            end = error.lineno or 0
        # It may be written for a newer Python than this one. The preamble is all that matters.
        for count in range(min(end, len(lines)), 0, -1):
            try:
                return ast.parse("".join(lines[:count])).body
            except SyntaxError:
                continue
    return []


def _spare_line(lines: list[str]) -> int | None:
    """The last blank or comment line, unless Python or the system reads it."""
    meaningful = len(lines) <= 2 and lines and re.match(r"#!|\s*#.*coding[:=]", lines[-1])
    return len(lines) - 1 if lines and not meaningful else None
