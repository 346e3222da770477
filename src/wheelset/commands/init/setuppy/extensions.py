"""`[[tool.wheelset.extensions]]` for the binaries that the old build linked, and the keys that depend on them."""

from __future__ import annotations

import posixpath
import re

from wheelset.commands.init.draft import Draft, TomlTable, short_list
from wheelset.commands.init.setuppy.extension_table import ExtensionTranslator, Surroundings
from wheelset.commands.init.setuppy.links import Link
from wheelset.commands.init.setuppy.observed import Observed, builder_files
from wheelset.commands.init.tree import text_of
from wheelset.host.languages import CUDA, language_of
from wheelset.target.abi import StableAbi

_OWN_KEYS = ("name", "sources", "file-flags")


def add_extensions(around: Surroundings, links: list[Link], draft: Draft) -> None:
    for link in links:
        translator = ExtensionTranslator(around, link, draft)
        draft.append("extensions", translator.translate())
        _check_order(translator.name, link, links, draft)
    for name in around.observed["cffi_python_modules"]:
        draft.append("extensions", {"name": name, "sources": [around.observed["cffi_builders"][name]]})
    builders = builder_files(around.observed)
    if any(re.search(r"\b(setuptools|distutils)\b", text_of(around.project / name)) for name in builders):
        draft.append("build-requires", "setuptools")


def _check_order(name: str, link: Link, links: list[Link], draft: Draft) -> None:
    """Extensions are built side by side, so one cannot be linked to another."""
    files = {posixpath.basename(other.member["path"]) for other in links}
    wanted = [f"lib{library}.so" for library in link.libraries] + [
        posixpath.basename(path) for path in link.inputs
    ]
    if shared := sorted(files.intersection(wanted)):
        draft.blockers.append(
            f"{name} links to {short_list(shared)}, which setup.py compiled too. "
            "Build that library with CMake or in [[tool.wheelset.commands]], and name its folder in library-dirs."
        )


def required_file(table: TomlTable) -> str:
    """The pattern of the `require` rule for an extension."""
    suffix: str = table.get("suffix", "{python.ext-suffix}")
    return str(table["name"]).replace(".", "/") + suffix


def with_shared_keys(tables: list[TomlTable]) -> list[TomlTable]:
    """What all of the extensions have in common moves to an entry that matches them all."""
    if not tables:
        return []
    shared = _in_common(tables)
    own = [_without(table, shared) for table in tables]
    if not shared:
        return own
    return [{"name": "*", **shared}, *own]


def _in_common(tables: list[TomlTable]) -> TomlTable:
    """A list counts only as a whole, since its order matters."""
    shared = {}
    for key, value in tables[0].items():
        if key in _OWN_KEYS or not all(key in table for table in tables):
            continue
        if isinstance(value, dict):
            shared[key] = _in_common([table[key] for table in tables])
        elif all(table[key] == value for table in tables):
            shared[key] = value
    return {key: value for key, value in shared.items() if value != {}}


def _without(table: TomlTable, shared: TomlTable) -> TomlTable:
    own = {}
    for key, value in table.items():
        if key not in shared:
            own[key] = value
        elif isinstance(value, dict) and (rest := _without(value, shared[key])):
            own[key] = rest
    return own


def uses_torch(table: TomlTable) -> bool:
    return "torch" in table.get("uses", ())


def has_kernels(table: TomlTable) -> bool:
    return any(language_of(source) is CUDA for source in table.get("sources", ()))


def add_python_tag(observed: Observed, draft: Draft) -> None:
    python, abi, platform = observed["wheel"].removesuffix(".whl").split("-")[-3:]
    has_binaries = any(member["is_binary"] for member in observed["members"]) or observed["skbuild"]
    if StableAbi.parse(f"{python}-{abi}"):
        draft.set("python-tag", f"{python}-{abi}")
    elif abi == "none" and platform != "any" and has_binaries:
        draft.set("python-tag", "py3-none")
    elif platform != "any" and not has_binaries and not observed["extension_names"]:
        draft.set("pure", False)
