"""Writing values in CMake's language."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping


def cmake_list(items: Iterable[str]) -> str:
    return ";".join(item.replace(";", "\\;") for item in items)


def cache_script(defaults: Mapping[str, str | bool], forced: Mapping[str, str | bool]) -> str:
    """A script for `cmake -C`. Unlike -D, it passes any text unchanged and has no length limit."""
    lines = [f"set({_entry(name, value)})" for name, value in defaults.items() if name not in forced]
    lines += [f"set({_entry(name, value)} FORCE)" for name, value in forced.items()]
    return "\n".join(lines) + "\n"


def _entry(name: str, value: str | bool) -> str:
    if isinstance(value, bool):
        kind = "BOOL"
        text = "ON" if value else "OFF"
    else:
        kind = "STRING"
        text = value
    return f'{_quote(name)} {_quote(text)} CACHE {kind} ""'


def _quote(text: str) -> str:
    escaped = re.sub(r'[\\"$@]', r"\\\g<0>", text)
    escaped = escaped.replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'
