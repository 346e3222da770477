"""Warns of braces that stay text, and were probably meant as a template."""

from __future__ import annotations

import re
from collections.abc import Collection

from wheelset.config.templates import OPTION_PREFIX, PLACEHOLDERS, SHORT_FORMS, TEMPLATES, is_template
from wheelset.host import report
from wheelset.host.errors import nearest

_WORD_IN_BRACES = re.compile(r"(\$?)\{ *([A-Za-z][\w.-]*) *\}")
# On such a line, a plain word in braces is Python's own.
_FORMATTING = re.compile(r"""\b(?:f|rf|fr)["']|\.format(?:_map)?\(""")
_SCHEMES = ("scripts", "headers", "data", "metadata")
_LIKELY_NAMES = SHORT_FORMS | {
    "name": "project.name",
    "version": "project.version",
    "version.major": "project.version.major",
    "version.minor": "project.version.minor",
    "version.patch": "project.version.patch",
    "project.major": "project.version.major",
    "project.minor": "project.version.minor",
    "project.patch": "project.version.patch",
    "ext-suffix": "python.ext-suffix",
    "cuda": "cuda.version",
    "rocm": "rocm.version",
    "torch": "torch.version",
}


def warn_of_near_misses(text: str, where: str, options: Collection[str], *, is_python: bool = False) -> None:
    """`is_python` says that the text is a module, where `${NAME}` cannot be a shell's."""
    for line in text.splitlines():
        for match in _WORD_IN_BRACES.finditer(line):
            dollar, name = match.groups()
            is_filled = match[0] == f"{{{name}}}" and (is_template(name, options) or name in PLACEHOLDERS)
            if is_filled or name in _SCHEMES or (dollar and not is_python):
                continue
            if _FORMATTING.search(line) and not name.startswith("project."):
                continue
            if hint := _hint(name, options):
                report.warn(f"{where} holds {match[0]}, which is not a template and stays as it is", hint)


def _hint(name: str, options: Collection[str]) -> str | None:
    known = [*TEMPLATES, *(OPTION_PREFIX + option for option in options)]
    meant = _LIKELY_NAMES.get(name.lower().replace("_", "-"))
    if name in options:
        meant = OPTION_PREFIX + name
    if not meant and "." in name:
        meant = nearest(name, known, cutoff=0.88)
    elif not meant:
        meant = nearest(name, known, cutoff=0.9)
    if meant:
        return f"did you mean {{{meant}}}?"
    if name.startswith(OPTION_PREFIX) and name.removeprefix(OPTION_PREFIX).isupper():
        return "declare that option under [tool.wheelset.options]"
    if name.startswith("project."):
        return f"did you mean {{{nearest(name, TEMPLATES, cutoff=0)}}}?"
    return None
