"""The text of a `generate` table's file. A value is quoted as the place where it stands requires."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from collections.abc import Mapping

from wheelset.config.model import Generate
from wheelset.config.templates import DOUBLE_QUOTED, TEMPLATE, escape_in_quotes, is_template, literal_around
from wheelset.host.errors import WheelsetError
from wheelset.host.redaction import hide_credentials
from wheelset.host.text import read_text
from wheelset.resolve.conditions import TOOLKITS
from wheelset.resolve.early_values import Value, as_text
from wheelset.resolve.near_misses import warn_of_near_misses
from wheelset.resolve.plan import Plan
from wheelset.resolve.templates import Unavailable

_PYTHON_SUFFIXES = (".py", ".pyi")
# In these languages, a string in double quotes takes JSON's escapes.
_QUOTING_SUFFIXES = (".json", ".toml", ".yaml", ".yml", ".js", ".c", ".cc", ".cpp", ".h", ".hpp", ".cuh")
# A template is not yet Python, so the tokenize module may refuse it.
_COMMENT_OR_STRING = re.compile(
    r"""\#[^\n]*
    | (?P<prefix>\b[bfruBFRU]{1,2})?
      (?: (?P<triple>\"\"\"|''') (?:\\.|[^\\])*? (?P=triple) | (?P<quote>["']) (?:\\.|[^\\\n])*? (?P=quote) )
    """,
    re.VERBOSE | re.DOTALL,
)
_BEFORE_A_NAME = re.compile(r"(?:[\w.]|\b(?:import|from|as|class|def) +)\Z")
_MAY_BE_NONE = (
    "project.commit", "project.commit.short", "project.local", "cuda.version", "rocm.version", "torch.version",
)  # fmt: skip


def generated_text(table: Generate, plan: Plan, toolkits: Mapping[str, str]) -> str:
    """`toolkits` holds those that the build is for, or has used."""
    if table.template_file:
        label = table.template_file
        source = read_text(plan.root / table.template_file, table.template_file)
    else:
        label = f"pyproject.toml: the template of {table.path}"
        source = table.template or ""
    is_python = table.path.endswith(_PYTHON_SUFFIXES)
    warn_of_near_misses(source, label, plan.options, is_python=is_python)

    renderer = _Renderer(plan, toolkits, source, table.path)
    text = TEMPLATE.sub(renderer.replacement, source)
    # An older Python than the target may not know its syntax.
    if is_python and sys.version_info[:2] >= plan.target.python.version[:2]:
        _check_syntax(text, table.path)
    return text


class _Renderer:
    def __init__(self, plan: Plan, toolkits: Mapping[str, str], source: str, path: str) -> None:
        self._plan = plan
        self._toolkits = toolkits
        self._path = path
        self._is_python = path.endswith(_PYTHON_SUFFIXES)
        self._literals: list[re.Match[str]] = []
        if self._is_python:
            self._literals = list(_COMMENT_OR_STRING.finditer(source))
        elif path.endswith(_QUOTING_SUFFIXES):
            self._literals = list(DOUBLE_QUOTED.finditer(source))

    def replacement(self, match: re.Match[str]) -> str:
        name = match[1]
        if not is_template(name, self._plan.options):
            return match[0]
        literal = literal_around(self._literals, match)
        if self._is_python and literal is None:
            return self._as_code(match)
        text = as_text(self._value(name))
        if literal is None:
            return text
        if self._is_python:
            return self._inside_python_literal(text, literal, match[0])
        return escape_in_quotes(text)

    def _value(self, name: str) -> Value:
        value = self._plan.templates.value(name, self._path)
        if isinstance(value, str):
            return hide_credentials(value)
        return value

    def _as_code(self, match: re.Match[str]) -> str:
        value = self._value_or_none(match[1])
        before = match.string[: match.start()]
        is_in_name = _BEFORE_A_NAME.search(before) or re.match(r"\w", match.string[match.end() :])
        if is_in_name and re.fullmatch(r"[\w.]*", as_text(value)):
            return as_text(value)
        return ascii(value)

    def _value_or_none(self, name: str) -> Value:
        if name not in _MAY_BE_NONE:
            return self._value(name)
        subject = name.partition(".")[0]
        # A toolkit that merely happens to be installed says nothing about the wheel.
        if subject in TOOLKITS:
            return self._toolkits.get(subject)
        try:
            return self._value(name)
        except Unavailable:
            return None

    def _inside_python_literal(self, text: str, literal: re.Match[str], template: str) -> str:
        prefix = (literal["prefix"] or "").lower()
        if "f" in prefix:
            text = text.replace("{", "{{").replace("}", "}}")
        if "r" not in prefix:
            escaped = text.encode("unicode_escape").decode()
            return escaped.replace('"', '\\"').replace("'", "\\'")
        quote = literal[0][-1]
        if quote in text or text.endswith("\\") or not text.isprintable():
            raise WheelsetError(
                f"{self._path}: a raw string cannot hold the value of {template}",
                "drop the string's r prefix",
            )
        return text


def _check_syntax(text: str, path: str) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(text)
    except (SyntaxError, ValueError) as error:
        line = (getattr(error, "text", None) or "").strip()
        raise WheelsetError(
            f"the generated {path} is not valid Python: {error}\n  {line}",
            "correct its template; outside quotes, a template becomes a Python literal",
        ) from None
