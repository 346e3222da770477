"""Checks of single values. Each returns the value normalized, or raises ValueError with the reason."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from wheelset.host.errors import WheelsetError

_SCHEME_FOLDERS = ("{scripts}", "{headers}", "{data}", "{metadata}")
# A template. The path is checked again once that is filled in.
_DOTTED_BRACES = re.compile(r"\{\w+\.[\w.-]+\}")
_UNITS = {
    "": 1,
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "kib": 1 << 10,
    "mib": 1 << 20,
    "gib": 1 << 30,
}


def not_empty(items: list[str]) -> list[str]:
    if not items:
        raise ValueError("must not be empty")
    return items


def as_list(value: str | list[str]) -> list[str]:
    if isinstance(value, str):
        return [value]
    return value


def distinct(value: str | list[str]) -> list[str]:
    items = not_empty(as_list(value))
    for item in items:
        if not item.strip():
            raise ValueError("must not hold an empty string")
        if items.count(item) > 1:
            raise ValueError(f'lists "{item}" twice')
    return items


def python_versions(value: str | list[str]) -> list[str]:
    for version in as_list(value):
        if not re.fullmatch(r"3\.[1-9][0-9]?t?", version):
            raise ValueError(f'takes versions such as "3.12" or "3.14t", and "{version}" is not one')
    return distinct(value)


def torch_versions(value: str | list[str]) -> list[str]:
    """torch always writes three numbers, and so must a name that is worked out before torch is installed."""
    versions = []
    for version in as_list(value):
        match = re.fullmatch(
            r"([0-9]+\.[0-9]+)(\.[0-9]+)?((?:a|b|rc|\.post|\.dev)[0-9]+)*(\+[a-z0-9]+(\.[a-z0-9]+)*)?",
            version,
        )
        if not match:
            raise ValueError(f'takes exact versions such as "2.9.1", and "{version}" is not one')
        if match[2]:
            versions.append(version)
        else:
            versions.append(f"{match[1]}.0{version.removeprefix(match[1])}")
    return distinct(versions)


def gpu_archs(value: str | list[str]) -> list[str]:
    # Few projects have this key, and every hook imports this module.
    from wheelset.config.gpu_archs import listed_archs

    try:
        return list(map(str, listed_archs(as_list(value), "")))
    except WheelsetError as error:
        message, hint = error.problems[0]
        raise ValueError("; ".join(filter(None, [message.strip(), hint]))) from None


def gpu_archs_by_glob(table: Mapping[str, str | list[str]]) -> dict[str, list[str]]:
    lists = {glob: gpu_archs(value) for glob, value in table.items()}
    if not all(lists.values()):
        raise ValueError("must give each glob at least one architecture")
    return lists


def batch_size(value: bool | int) -> bool | int:
    if value is not False and value < 1:
        raise ValueError("must be true, false, or a number of sources above 0")
    return value


def headers(names: list[str]) -> list[str]:
    """Without the brackets that CMake's users write around them."""
    bare = [name.removeprefix("<").removesuffix(">") for name in names]
    for name in bare:
        if not name.strip() or not name.isprintable() or re.search(r'["<>;]', name):
            raise ValueError(
                f'holds {name!r}, which is not the name of a header, such as "torch/extension.h"'
            )
    return bare


def headers_by_target(value: list[str] | dict[str, list[str]]) -> dict[str, list[str]]:
    if isinstance(value, list):
        value = {"*": value}
    return {target: headers(names) for target, names in value.items()}


def identifier(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f'must be a Python name, and "{name}" is not one')
    return name


def module_name(name: str) -> str:
    """A `*` in it stands for any text."""
    if not all(part.isidentifier() for part in name.replace("*", "_").split(".")):
        raise ValueError(f'must be an import name such as "package._module", and "{name}" is not one')
    return name


def file_suffix(suffix: str) -> str:
    if not suffix.startswith((".", "{")) or re.search(r"[/\\]", suffix):
        raise ValueError('must be the end of a file name, such as ".so"')
    return suffix


def split_builder(source: str) -> tuple[str, str]:
    """The file and the variable in cffi's `build.py:ffi`. Any other source has no variable."""
    file, _, variable = source.rpartition(":")
    if file.endswith(".py") and variable.isidentifier():
        return file, variable
    return source, ""


def wheel_folder(path: str) -> str:
    clean = posixpath.normpath(path.replace("\\", "/"))
    first = clean.split("/")[0]
    if clean.startswith("/") or first == ".." or re.match(r"[A-Za-z]:", clean):
        raise ValueError(f'must stay inside the wheel, and "{path}" does not')
    if first.startswith("{") and first not in _SCHEME_FOLDERS and not _DOTTED_BRACES.match(first):
        raise ValueError(f'may start with {{scripts}}, {{headers}} or {{data}}, but not as "{path}" does')
    if clean == ".":
        return ""
    return clean


def wheel_folders(table: Mapping[str, str]) -> dict[str, str]:
    return {wheel_folder(source) or ".": wheel_folder(folder) for source, folder in table.items()}


def wheel_file(path: str) -> str:
    clean = wheel_folder(path)
    if not clean or clean in _SCHEME_FOLDERS or path.endswith("/"):
        raise ValueError(f'must be the path of a file in the wheel, and "{path}" is a folder')
    return clean


def module_path(path: str) -> str:
    if not path.endswith(".py"):
        raise ValueError('must be the path of a .py file in the wheel, such as "package/_build_info.py"')
    return wheel_folder(path)


def packages(value: list[str] | dict[str, str]) -> dict[str, str]:
    """A table from each package's path in the wheel to its source."""
    if isinstance(value, dict):
        return {_package_path(name, source): source for name, source in value.items()}
    table: dict[str, str] = {}
    for source in value:
        name = posixpath.basename(posixpath.normpath(source.replace("\\", "/")))
        if name in (".", "..", ""):
            raise ValueError(f'cannot take a name from "{source}"; write packages = {{ NAME = "{source}" }}')
        if table.setdefault(name, source) != source:
            raise ValueError(
                f'names two folders called "{name}"; add the second with a [[tool.wheelset.files]] rule'
            )
    return table


def _package_path(import_name: str, source: str) -> str:
    if source.endswith(".py"):
        return _as_folder(import_name.removesuffix(".py")) + ".py"
    return _as_folder(import_name)


def _as_folder(import_name: str) -> str:
    """The dots inside a template stay."""
    return wheel_folder(re.sub(r"\.(?![^{}]*\})", "/", import_name))


def macros(value: list[str] | Mapping[str, bool | int | str]) -> dict[str, bool | int | str]:
    if not isinstance(value, list):
        return dict(value)
    table: dict[str, bool | int | str] = {}
    for item in value:
        name, equals, text = item.partition("=")
        table[name] = text if equals else True
    return table


def size(value: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z]*)", str(value).strip().lower())
    if not match or match[2] not in _UNITS:
        raise ValueError(f'must be a size such as "100 MiB", and "{value}" is not one')
    return int(float(match[1]) * _UNITS[match[2]])


def python_tag(tag: str) -> str:
    match = re.fullmatch(r"cp3(\d+)-(?:abi3|(abi3t|abi3\.abi3t))|py3\d*-none|py2\.py3-none", tag)
    if not match:
        raise ValueError(
            f'must read like "cp310-abi3", "cp315-abi3.abi3t" or "py3-none", and "{tag}" does not'
        )
    if match[2] and int(match[1]) < 15:
        raise ValueError(f'is "{tag}", and abi3t starts with Python 3.15: write "cp315-{match[2]}"')
    return tag


def major_minor(version: str) -> str:
    if not re.fullmatch(r"\d+\.\d+(\.\d+)*", version):
        raise ValueError(f'must be a version such as "12.8", and "{version}" is not one')
    return version


def version_regex(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groupindex
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if not {"value", "major"} & groups.keys():
        raise ValueError("must have a group (?P<value>...)")
    return pattern


def specifier(text: str) -> str:
    # Imported here, since only two keys need it and `wheelset --help` imports this module.
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(f'must be a version range such as ">=3.28", and "{text}" is not one') from None
    return text


def toolkit(text: str) -> str:
    if not text.startswith(("cuda", "rocm")):
        raise ValueError(f'must start with "cuda" or "rocm", and "{text}" does not')
    specifier(text[4:])
    return text


def properties(items: list[str]) -> list[str]:
    for item in items:
        if not re.fullmatch(r"[a-z0-9_]+ *:: *[a-z0-9_]+ *:: *[a-z0-9_.]+", item):
            raise ValueError(
                f'must hold lower-case "namespace :: feature :: value" strings, and "{item}" is not one'
            )
    return items
