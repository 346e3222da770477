"""The templates whose values are known as soon as the tables are merged, without git or any program."""

from __future__ import annotations

from collections.abc import Mapping

from wheelset.config.model import BuildConfig, Scalar
from wheelset.config.overrides import OptionValue
from wheelset.config.rules import AUTO
from wheelset.config.templates import OPTION_PREFIX, fill, map_text
from wheelset.target import Target

Value = Scalar | tuple[int | str, ...] | None
"""None is the value of a template that this build has nothing for, such as the variant where there is none."""


def as_text(value: Value) -> str:
    """A switch is 1 or 0, which the preprocessor, CMake and shells all understand."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(int(value))
    return str(value)


def early_values(
    config: BuildConfig, options: Mapping[str, OptionValue], variant: str | None, target: Target
) -> dict[str, Value]:
    python = target.python
    major, minor, _ = python.version
    values: dict[str, Value] = {
        "project.variant": variant,
        "python.version": f"{major}.{minor}",
        "python.major": major,
        "python.minor": minor,
        "python.ext-suffix": python.module_suffix(python.stable_abi(config.python_tag), target.platform),
    }
    for name, option in options.items():
        values[OPTION_PREFIX + name] = option.value
    return values


def with_early_values(config: BuildConfig, values: Mapping[str, Value]) -> BuildConfig:
    def value_of(name: str) -> str | None:
        if name not in values or (name.startswith(OPTION_PREFIX) and values[name] == AUTO):
            return None
        return as_text(values[name])

    return map_text(config, lambda site: fill(site.text, value_of))
