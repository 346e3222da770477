"""Checks that span several keys. They cover every variant and block, whichever of them a build uses."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from wheelset.config.layers import TOP, layers
from wheelset.config.model import KNOWN_PROVIDERS, BuildConfig, Config, Option, Scalar, Variant, When
from wheelset.config.reader import FILE, child
from wheelset.config.settings import (
    BUILD_TYPES,
    HONOURED,
    Settings,
    parse_choice,
    parse_number,
    parse_setting,
    parse_switch,
)
from wheelset.config.table import Affects
from wheelset.host.errors import Problems, UsageError, WheelsetError, suggest

AUTO = "auto"
PLATFORMS = ("linux", "macos", "windows")
ARCHS = ("x86_64", "aarch64", "i686", "armv7l", "ppc64le", "ppc64", "s390x", "riscv64", "loongarch64")
VERSIONED = ("cuda", "rocm", "torch", "python")
_SWITCHES = ("nightly", "free-threaded", "editable", "from-sdist")
FACTS = ("platform", "arch", "variant", "build-type", "compiler", *_SWITCHES, *VERSIONED)
COMPILERS = ("gcc", "clang", "msvc")
_ARCH_ALIASES = {"arm64": "aarch64", "amd64": "x86_64"}
_NUMBERS = r"[0-9]{1,9}(?:\.[0-9]{1,9})*"
_CLAUSE = re.compile(rf"[<>]=?{_NUMBERS}|[=!]={_NUMBERS}(?:\.\*)?|~=[0-9]{{1,9}}\.{_NUMBERS}")

FIELDS = {name: key.field for name, key in BuildConfig.keys.items() if key.field}
"""The keys that add to a field of `[project]`, each with that field."""

PASSED_VALUE = "{value}"
"""In an `env` table, stands for the variable's own value."""


def declared_options(config: Config) -> dict[str, Option]:
    """Every option. One may be declared in any table; in the top table a bare value declares one too."""
    declared = {
        name: Option(default=value) for name, value in config.options.items() if not isinstance(value, Option)
    }
    for _, layer in layers(config):
        for name, value in layer.options.items():
            if isinstance(value, Option):
                declared.setdefault(name, value)
    return declared


def spell(value: Scalar) -> str:
    """A value as a user would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def env_effects(effect: str | dict[str, Scalar]) -> dict[str, Scalar]:
    """What an entry of `env` sets. A bare name is short for `{ NAME = "{value}" }`."""
    if isinstance(effect, str):
        return {effect: PASSED_VALUE}
    return effect


def is_switch(option: Option) -> bool:
    return not option.choices and (isinstance(option.default, bool) or option.default == AUTO)


def parse_option(option: Option, text: str, source: str) -> Scalar:
    if option.default == AUTO and text.strip().lower() == AUTO:
        return AUTO
    if option.choices:
        return parse_choice(text, option.choices, source)
    if is_switch(option):
        return parse_switch(text, source)
    if isinstance(option.default, int):
        return parse_number(text, source)
    return text


def need_dynamic(table: Mapping[str, Any], field: str, cause: str) -> None:
    """PEP 621 lets a backend add only to the fields that `dynamic` names."""
    dynamic = table.get("dynamic", [])
    if field in dynamic:
        return
    names = ", ".join(f'"{name}"' for name in [*dynamic, field])
    hint = f"under [project], write dynamic = [{names}]"
    if field in table and field in ("readme", "version"):
        hint += f", and move project.{field} to [tool.wheelset]"
    raise WheelsetError(f'{cause} changes "{field}", which is not listed in project.dynamic', hint)


def check_rules(config: Config, table: Mapping[str, Any], problems: Problems) -> None:
    """Add every broken rule to `problems`. `table` is `[project]`."""
    options = declared_options(config)
    for name, option in options.items():
        with problems.collect():
            _check_option(name, option)
    for path, layer in layers(config):
        where = f"{FILE}: {path}"
        for name in layer.given():
            if name in FIELDS:
                with problems.collect():
                    need_dynamic(table, FIELDS[name], f"{where}.{name}")
        _check_assignments(where, layer, options, problems)
        _check_generate(where, layer, problems)
        if isinstance(layer, When):
            _check_conditions(where, layer, config, options, problems)
            _check_auto_conditions(where, layer, options, problems)
    _check_variants(config, problems)


def _check_option(name: str, option: Option) -> None:
    where = f"{FILE}: " + child(f"{TOP}.options", name)
    if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
        valid_name = re.sub(r"[^A-Z0-9]", "_", name.upper())
        raise WheelsetError(f"{where} is not an upper-case name", f"rename it to {valid_name}")
    if option.choices:
        parse_option(option, spell(option.default), f"{where}.default")


def _check_assignments(
    where: str, layer: BuildConfig, options: dict[str, Option], problems: Problems
) -> None:
    """Check the names and values that a table's `options`, `settings` and `env` assign."""

    def check(path: str, assigned: dict[str, Scalar], known: list[str]) -> None:
        for name, value in assigned.items():
            with problems.collect():
                _check_name(path, name, known)
                _check_value(path, name, value, options)

    bare_values = {name: value for name, value in layer.options.items() if not isinstance(value, Option)}
    check(f"{where}.options", bare_values, list(options))
    check(f"{where}.settings", layer.settings, list(Settings.keys))
    for variable, effect in layer.env.items():
        check(f"{where}.env.{variable}", env_effects(effect), [*Settings.keys, *options, *HONOURED])


def _check_name(path: str, name: str, known: list[str]) -> None:
    if name not in known:
        declare_it = f"to make it an option, write {name} = {{ default = false }} under [{TOP}.options]"
        raise WheelsetError(
            f'{path} names "{name}", which is neither a setting nor an option',
            suggest(name, known) or declare_it,
        )


def _check_value(path: str, name: str, value: Scalar, options: dict[str, Option]) -> None:
    if value == PASSED_VALUE:
        return
    if name in options:
        parse_option(options[name], spell(value), f"{path}.{name}")
    elif name in Settings.keys:
        parse_setting(Settings.keys[name], spell(value), f"{path}.{name}")


def condition_value(
    name: str, value: Scalar, config: Config, options: dict[str, Option], source: str
) -> Scalar:
    """A value in a condition, in the form in which it is compared."""
    text = spell(value)
    if name in options:
        return parse_option(options[name], text, source)
    if name in _SWITCHES:
        return parse_switch(text, source)
    if name in VERSIONED:
        if isinstance(value, bool) and name != "python":
            return value
        return _version_range(text, source)
    if name == "compiler":
        return _compiler_range(text, source)
    if name == "platform":
        return parse_choice(text, PLATFORMS, source)
    if name == "arch":
        return parse_choice(_ARCH_ALIASES.get(text.lower(), text), ARCHS, source)
    if name == "variant":
        return parse_choice(text, list(config.variants), source)
    if name == "build-type":
        return parse_choice(text, BUILD_TYPES, source)
    raise UsageError(
        f"{source} is neither an option nor a built-in condition", suggest(name, [*FACTS, *options])
    )


def _version_range(text: str, source: str) -> str:
    """A bare version stands for its whole series."""
    if re.fullmatch(_NUMBERS, text.strip()):
        return f"=={text.strip()}.*"
    clauses = ["".join(clause.split()) for clause in text.split(",")]
    if not all(_CLAUSE.fullmatch(clause) for clause in clauses):
        raise UsageError(
            f'{source} is "{text}", which is neither a version nor a range of versions',
            'write it like "12.8" or ">=12.8,<13"; only numbers are compared',
        )
    return ",".join(clauses)


def _compiler_range(text: str, source: str) -> str:
    """A family of compilers, then a space and a range of versions if there is one."""
    family, versions = re.findall(r"(?s)^\s*([A-Za-z-]*)\s*(.*)", text)[0]
    family = parse_choice(family or text, COMPILERS, source)
    if not versions:
        return family
    return f"{family} {_version_range(versions, source)}"


def _check_generate(where: str, layer: BuildConfig, problems: Problems) -> None:
    for index, table in enumerate(layer.generate):
        if (table.template is None) == (not table.template_file):
            problems.add(
                f'{where}.generate[{index}] needs either "template" or "template-file"',
                "write exactly one of the two keys",
            )


def _check_conditions(
    where: str, block: When, config: Config, options: dict[str, Option], problems: Problems
) -> None:
    if not block.if_ and not block.unless:
        problems.add(f"{where} has no condition", f'add "if" or "unless", or move its keys to [{TOP}]')
    for keyword, conditions in (("if", block.if_), ("unless", block.unless)):
        for name, wanted in conditions.items():
            source = f"{where}.{keyword}.{name}"
            values = wanted if isinstance(wanted, list) else [wanted]
            for value in values:
                with problems.collect():
                    if condition_value(name, value, config, options, source) == AUTO:
                        problems.add(
                            f'{source} cannot be "auto"',
                            "a condition sees the value that CMake chose for the option, "
                            "so test for true or false",
                        )


def _check_auto_conditions(where: str, block: When, options: dict[str, Option], problems: Problems) -> None:
    """A block that depends on what CMake decides cannot change how CMake is configured."""
    tested = [*block.if_, *block.unless]
    auto_options = [name for name in tested if name in options and options[name].default == AUTO]
    changed = block.given_affecting(Affects.CONFIGURING)
    if any(command.stage == "before" for command in block.commands):
        changed.append('commands with stage = "before"')
    if auto_options and changed:
        problems.add(
            f'{where} tests the "auto" option {auto_options[0]}, so it cannot change {changed[0]}',
            "CMake must be configured before that option is known; move the decision into CMakeLists.txt",
        )


def _check_variants(config: Config, problems: Problems) -> None:
    defaults = [name for name, variant in config.variants.items() if variant.default]
    if len(defaults) > 1:
        problems.add(
            f"{FILE}: the variants {' and '.join(defaults)} are all marked as the default",
            "keep default = true on one",
        )
    for name, variant in config.variants.items():
        _check_variant(name, variant, config, problems)


def _check_variant(name: str, variant: Variant, config: Config, problems: Problems) -> None:
    where = f"{FILE}: " + child(f"{TOP}.variants", name)
    if name in ("all", AUTO) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        problems.add(
            f"{where} is not a valid name for a variant",
            'use letters, digits, ".", "_" and "-"; "all" and "auto" are reserved',
        )
    if not variant.properties:
        return
    if name == "null" or not re.fullmatch(r"[0-9a-z_.]+", name):
        problems.add(
            f"{where} has properties, so its name goes into the wheel's file name, and is not valid there",
            'use a-z, digits, "_" and "."; "null" is reserved',
        )
    namespaces = {item.partition("::")[0].strip() for item in variant.properties}
    for namespace in sorted(namespaces):
        if namespace not in config.providers and namespace not in KNOWN_PROVIDERS:
            problems.add(
                f'{where}.properties uses the namespace "{namespace}", which has no provider',
                f'under [{TOP}.providers.{namespace}], name its plug-in: requires = ["..."]',
            )
