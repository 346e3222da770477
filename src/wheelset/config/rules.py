"""Checks that span several keys. They cover every variant and block, whichever of them a build uses."""

from __future__ import annotations

import re
from typing import Any

from wheelset.config.model import KNOWN_PROVIDERS, BuildConfig, Config, Option, Scalar, When
from wheelset.config.project import TOP, layers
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
from wheelset.host.errors import Problems, UsageError, WheelsetError, suggest

AUTO = "auto"
PLATFORMS = ("linux", "macos", "windows")
ARCHS = ("x86_64", "aarch64", "i686", "armv7l", "ppc64le", "ppc64", "s390x", "riscv64", "loongarch64")
FACTS = ("platform", "arch", "variant", "nightly", "build-type", "cuda", "rocm")
_FOR_CONFIGURING = ("cmake", "options", "build-requires", "settings", "env")

# key: the field of [project] that it adds to
FIELDS = {
    "readme": "readme",
    "license-files": "license-files",
    "classifiers": "classifiers",
    "dependencies": "dependencies",
    "requirements": "dependencies",
    "extras": "optional-dependencies",
    "extras-requirements": "optional-dependencies",
    "scripts": "scripts",
    "entry-points": "entry-points",
}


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
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_option(option: Option, text: str, source: str) -> Scalar:
    if option.default == AUTO and text.strip().lower() == AUTO:
        return AUTO
    if option.choices:
        return parse_choice(text, option.choices, source)
    if isinstance(option.default, bool) or option.default == AUTO:
        return parse_switch(text, source)
    return parse_number(text, source) if isinstance(option.default, int) else text


def need_dynamic(table: dict[str, Any], field: str, cause: str) -> None:
    """PEP 621 lets a backend add only to the fields that `dynamic` names."""
    dynamic = table.get("dynamic", [])
    if field not in dynamic:
        line = ", ".join(f'"{name}"' for name in [*dynamic, field])
        move = (
            f", and move project.{field} to [tool.wheelset]"
            if field in table and field in ("readme", "version")
            else ""
        )
        raise WheelsetError(
            f'{cause} changes "{field}", which project.dynamic does not name',
            f"under [project], write dynamic = [{line}]{move}",
        )


def check_rules(config: Config, table: dict[str, Any], problems: Problems) -> None:
    options = declared_options(config)
    for name, option in options.items():
        with problems.collect():
            _check_option(name, option)
    for path, layer in layers(config):
        for name in filter(FIELDS.__contains__, layer.given()):
            with problems.collect():
                need_dynamic(table, FIELDS[name], f"{FILE}: {path}.{name}")
        _check_assignments(f"{FILE}: {path}", layer, options, problems)
        if isinstance(layer, When):
            _check_block(f"{FILE}: {path}", layer, config, options, problems)
    _check_variants(config, problems)


def _check_option(name: str, option: Option) -> None:
    where = f"{FILE}: {child(f'{TOP}.options', name)}"
    if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
        raise WheelsetError(
            f"{where} is not an upper-case name", f"rename it to {re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        )
    if option.choices:
        parse_option(option, spell(option.default), f"{where}.default")


def _check_assignments(
    where: str, layer: BuildConfig, options: dict[str, Option], problems: Problems
) -> None:
    assignments: list[tuple[str, str, Scalar | None, list[str]]] = []
    assignments += [
        (f"{where}.options", n, v, list(options))
        for n, v in layer.options.items()
        if not isinstance(v, Option)
    ]
    assignments += [
        (f"{where}.settings", name, value, list(Settings.keys)) for name, value in layer.settings.items()
    ]
    for variable, effect in layer.env.items():
        pairs: dict[str, Any] = {effect: None} if isinstance(effect, str) else effect
        assignments += [
            (f"{where}.env.{variable}", n, v, [*Settings.keys, *options, *HONOURED]) for n, v in pairs.items()
        ]
    for path, name, value, known in assignments:
        with problems.collect():
            if name not in known:
                hint = (
                    suggest(name, known)
                    or f"declare it: {name} = {{ default = false }} under [{TOP}.options]"
                )
                raise WheelsetError(f'{path} names "{name}", which is unknown', hint)
            if value is None or value == "{value}":
                continue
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
    if name == "nightly":
        return parse_switch(text, source)
    if name in ("cuda", "rocm"):
        return value if isinstance(value, bool) else parse_number(text, source)
    if name == "arch":
        text = {"arm64": "aarch64", "amd64": "x86_64"}.get(text.lower(), text)
    choices = {
        "platform": PLATFORMS,
        "arch": ARCHS,
        "variant": tuple(config.variants),
        "build-type": BUILD_TYPES,
    }
    if name not in choices:
        raise UsageError(f"{source} is not a condition", suggest(name, [*FACTS, *options]))
    return parse_choice(text, choices[name], source)


def _check_block(
    where: str, block: When, config: Config, options: dict[str, Option], problems: Problems
) -> None:
    if not block.if_ and not block.unless:
        problems.add(f"{where} has no condition", 'add "if" or "unless", or move its keys to the top table')
    for word, conditions in (("if", block.if_), ("unless", block.unless)):
        for name, wanted in conditions.items():
            for value in wanted if isinstance(wanted, list) else [wanted]:
                with problems.collect():
                    if condition_value(name, value, config, options, f"{where}.{word}.{name}") == AUTO:
                        raise WheelsetError(
                            f'{where}.{word}.{name} cannot be "auto"', "conditions see what CMake decided"
                        )
    tested = [
        name for name in (*block.if_, *block.unless) if name in options and options[name].default == AUTO
    ]
    changed = [name for name in _FOR_CONFIGURING if name in block.given()]
    if any(command.stage == "before" for command in block.commands):
        changed.append('commands with stage = "before"')
    if tested and changed:
        problems.add(
            f'{where} tests the "auto" option {tested[0]}, so it cannot change {changed[0]}',
            "CMake must be configured before that option is known; move the decision into CMakeLists.txt",
        )


def _check_variants(config: Config, problems: Problems) -> None:
    defaults = [name for name, variant in config.variants.items() if variant.default]
    if len(defaults) > 1:
        problems.add(
            f"{FILE}: the variants {' and '.join(defaults)} are all the default", "keep default = true on one"
        )
    for name, variant in config.variants.items():
        where = f"{FILE}: {child(f'{TOP}.variants', name)}"
        if name in ("all", AUTO) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
            problems.add(
                f"{where} cannot have that name",
                'use letters, digits, ".", "_" and "-"; "all" and "auto" are reserved',
            )
        if variant.properties and (name == "null" or not re.fullmatch(r"[0-9a-z_.]+", name)):
            problems.add(
                f"{where} has properties, so its name is a file name label",
                'use a-z, digits, "_" and "."; "null" is reserved',
            )
        for namespace in sorted(
            {item.partition("::")[0].strip() for item in variant.properties or ()}
            - {*config.providers, *KNOWN_PROVIDERS}
        ):
            problems.add(
                f'{where}.properties uses the namespace "{namespace}", which has no provider',
                f'under [{TOP}.providers.{namespace}], name its plug-in: requires = ["..."]',
            )
