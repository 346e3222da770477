"""What the configuration tells the native build, as hashes that two builds can compare."""

from __future__ import annotations

from wheelset.config.model import BuildConfig
from wheelset.config.table import Affects, plain
from wheelset.resolve.spec import BuildSpec
from wheelset.wheel.build_record import short_hash


def recipe_of(spec: BuildSpec) -> dict[str, str]:
    values: dict[str, object] = {}
    for name, key in BuildConfig.keys.items():
        if key.affects & Affects.BINARIES:
            values[name] = getattr(spec.config, key.attribute)
    # The key may be absent or `true`, and the project's files then decide.
    values["cmake"] = spec.cmake
    values["defines"] = dict(spec.overrides.defines)
    return {name: short_hash(plain(value)) for name, value in values.items()}
