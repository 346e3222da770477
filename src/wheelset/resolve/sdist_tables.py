"""Templates in an sdist, which must hold the sources of every build that can be made from it."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice, product

from wheelset.config.model import BuildConfig, Option
from wheelset.config.project import layers
from wheelset.config.rules import declared_options, is_switch
from wheelset.config.table import Templating
from wheelset.config.templates import OPTION_PREFIX, as_written, fill, map_text, sites, templates_in
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.resolve.early_values import as_text
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates

# A line of code may hold any number of options, and no path holds enough to come near this.
_MOST_SPELLINGS = 256
_ANY_VERSION = "[0-9]*"
_ANY_WORD = "[a-z0-9]*"


def possible_tables(spec: BuildSpec, templates: Templates) -> list[BuildConfig]:
    """The merged configuration and every table, in as many copies as it takes to name each path that a template can."""
    speller = _Speller(spec, templates)
    tables = [spec.config, *(table for _, table in layers(spec.project.config))]
    return [copy for table in tables for copy in _copies(table, speller)]


def _copies(table: BuildConfig, speller: _Speller) -> list[BuildConfig]:
    texts = {as_written(site.text) for site in sites(table) if site.templating is Templating.TEXT}
    spellings = {text: speller.spellings(text) for text in texts}

    def copy(index: int) -> BuildConfig:
        chosen = {text: items[index % len(items)] for text, items in spellings.items()}
        return map_text(table, lambda site: chosen[as_written(site.text)])

    return [copy(index) for index in range(max(map(len, spellings.values()), default=1))]


class _Speller:
    def __init__(self, spec: BuildSpec, templates: Templates) -> None:
        self._project = spec.project
        self._templates = templates
        self._options = declared_options(spec.project.config)

    def spellings(self, text: str) -> list[str]:
        """Those that name something in the project. If none does, the one with the defaults."""
        names = list(dict.fromkeys(templates_in(text, self._options)))
        if not names:
            return [text]
        choices = list(islice(product(*map(self._values, names)), _MOST_SPELLINGS))
        spellings = [fill(text, dict(zip(names, values, strict=True)).get) for values in choices]
        found = []
        for spelling, values in zip(spellings, choices, strict=True):
            matches = self._matches(spelling)
            if _ANY_VERSION in values or _ANY_WORD in values:
                found += matches
            elif matches:
                found.append(spelling)
        # An empty value in front leaves a path that starts at the root of the file system.
        if not found and os.path.isabs(spellings[0]):
            return [text]
        return list(dict.fromkeys(found)) or spellings[:1]

    def _matches(self, spelling: str) -> list[str]:
        root = self._project.root
        if not spelling or os.path.isabs(spelling):
            return []
        # The string may be an argument or code, and no pattern at all.
        with suppress(WheelsetError, OSError, ValueError):
            return [
                os.path.relpath(path, root).replace(os.sep, "/") for path in patterns.expand(root, spelling)
            ]
        return []

    def _values(self, name: str) -> list[str]:
        if name.startswith(OPTION_PREFIX):
            return self._option_values(name.removeprefix(OPTION_PREFIX))
        if name == "project.variant":
            return [*self._project.config.variants, ""]
        if name.startswith("project.version.") or name == "python.ext-suffix":
            return [as_text(self._templates.value(name, name))]
        if name == "project.version":
            return [self._templates.decided_version[0].public]
        if name == "project.name":
            return [self._project.name, self._project.base_name]
        if name.startswith("project."):
            return [_ANY_WORD]
        return [_ANY_VERSION]

    def _option_values(self, name: str) -> list[str]:
        option = self._options[name]
        if is_switch(option):
            return ["1", "0"]
        values = [option.default, *option.choices]
        for _, table in layers(self._project.config):
            value = table.options.get(name)
            if value is not None and not isinstance(value, Option):
                values.append(value)
        return list(dict.fromkeys(map(as_text, values)))
