"""What the configuration tells the native build, as hashes that two builds can compare."""

from __future__ import annotations

from contextlib import suppress

from wheelset.config.model import BuildConfig, CMake
from wheelset.config.table import Affects, plain
from wheelset.config.templates import OPTION_PREFIX, as_written, map_text
from wheelset.resolve.early_values import Value
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.templates import Templates, Unavailable
from wheelset.wheel.build_record import short_hash

_VERSION_LABEL = "the label in {project.version}"
LABELS = (_VERSION_LABEL, "{project.local}")
"""The entries that hold a local label, which an install build drops."""
_KEYS = {name: key for name, key in BuildConfig.keys.items() if key.affects & Affects.BINARIES}


def recipe_of(spec: BuildSpec, templates: Templates) -> dict[str, str]:
    """The keys as they are written, and an entry for each of their templates whose value this machine knows."""
    config = map_text(spec.config, lambda site: as_written(site.text))
    values: dict[str, object] = {name: getattr(config, key.attribute) for name, key in _KEYS.items()}
    if not isinstance(config.cmake, CMake):
        # The key may be absent or `true`, and the project's files then decide.
        values["cmake"] = spec.cmake
    if not config.gpu_archs:
        # The wheels of an older wheelset have no such entry.
        del values["gpu-archs"]
    values["defines"] = dict(spec.overrides.defines)
    for name in spec.templates_used(*_KEYS):
        with suppress(Unavailable):
            values |= _entries_for(name, templates)
    return {name: short_hash(plain(value)) for name, value in values.items()}


def _entries_for(name: str, templates: Templates) -> dict[str, Value]:
    if name.startswith(OPTION_PREFIX):
        # The record has the options themselves, without their credentials.
        return {}
    if name != "project.version":
        return {f"{{{name}}}": templates.value(name, name)}
    entries = {"{project.version}": templates.value("project.version.public", name)}
    with suppress(Unavailable):
        entries[_VERSION_LABEL] = templates.version.local
    return entries
