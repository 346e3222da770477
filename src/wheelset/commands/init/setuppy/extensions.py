"""`[[tool.wheelset.extensions]]` from `ext_modules`, and the keys that depend on them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.commands.init.draft import Draft, TomlTable, short_list
from wheelset.commands.init.setuppy.extension_table import ExtensionTranslator
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.tree import source_files, text_of
from wheelset.host.languages import CUDA, language_of


def add_extensions(
    root: Path, observed: Observed, env: Mapping[str, str], draft: Draft, *, uses_skbuild: bool
) -> None:
    tables = []
    # A setup.py that runs CMake or another tool declares extensions without sources.
    placeholders = []
    for extension in observed["extensions"]:
        if extension["sources"]:
            tables.append(ExtensionTranslator(root, observed, extension, draft).translate(env))
        else:
            placeholders.append(extension["name"])

    _decide_on_cmake(root, placeholders, uses_skbuild, draft)
    _add_tables(tables, observed, draft)
    _add_stable_abi(tables, observed, draft)
    if any(_uses_torch(table) for table in tables):
        _make_torch_pin_dynamic(root, draft)
    if tables:
        _note_unused_kernels(root, tables, draft)


def _uses_torch(table: TomlTable) -> bool:
    return "torch" in table.get("uses", ())


def _has_kernels(table: TomlTable) -> bool:
    return any(language_of(source) is CUDA for source in table["sources"])


def _decide_on_cmake(root: Path, placeholders: list[str], uses_skbuild: bool, draft: Draft) -> None:
    has_cmake_lists = (root / "CMakeLists.txt").is_file()
    if placeholders and has_cmake_lists:
        draft.by_hand.append(
            f"CMake now builds {short_list(placeholders)}. Give CMakeLists.txt install() rules, "
            "and move the -D arguments in setup.py to [tool.wheelset.cmake] defines."
        )
    elif placeholders:
        draft.by_hand.append(
            f"A custom command built {short_list(placeholders)}. Run it from [[tool.wheelset.commands]]."
        )
    elif has_cmake_lists and not uses_skbuild:
        draft.set("cmake", False)


def _add_tables(tables: list[TomlTable], observed: Observed, draft: Draft) -> None:
    optional = _optional_tables(tables, observed)
    draft.extend("extensions", [table for table in tables if table not in optional])
    if optional:
        draft.set("options.USE_CUDA", {"default": False, "help": "Build the CUDA kernels"})
        draft.append("when", {"if": {"USE_CUDA": True}, "extensions": optional})
    for table in tables:
        if _has_kernels(table):
            draft.by_hand.append(_kernel_note(table, is_optional=table in optional))


def _optional_tables(tables: list[TomlTable], observed: Observed) -> list[TomlTable]:
    """The extensions to put behind an option, so that the others build beside a CPU-only torch.

    That torch lacks headers that CUDA kernels include.
    """
    if observed["torch_has_gpu"]:
        return []
    unbuildable = [table for table in tables if _has_kernels(table) and _uses_torch(table)]
    if len(unbuildable) == len(tables):
        return []
    return unbuildable


def _kernel_note(table: TomlTable, *, is_optional: bool) -> str:
    if is_optional:
        note = (
            f"{table['name']} is built only with USE_CUDA=1, because the installed torch has no CUDA support. "
            "Change that option's default if every build should have it."
        )
    else:
        note = (
            f"{table['name']} needs a CUDA toolkit in every build; "
            "a variant or a [[tool.wheelset.when]] block makes it optional."
        )
    if "cuda-archs" in table:
        note += " Check cuda-archs against the GPUs that you support."
    return note


def _add_stable_abi(tables: list[TomlTable], observed: Observed, draft: Draft) -> None:
    tag = observed["options"].get("bdist_wheel", {}).get("py_limited_api")
    if tables and isinstance(tag, str) and re.fullmatch(r"cp3\d+", tag):
        draft.set("python-tag", f"{tag}-abi3")
    elif any(extension["py_limited_api"] for extension in observed["extensions"]):
        draft.by_hand.append(
            'An extension uses the stable ABI. Name the oldest Python, as in python-tag = "cp310-abi3".'
        )


def _make_torch_pin_dynamic(root: Path, draft: Draft) -> None:
    """Let wheelset pin the torch that it builds against. A pin that setup.py computed would go stale."""
    if "dependencies" not in draft.dynamic:
        draft.dynamic.append("dependencies")
    configuration = text_of(root / "setup.py") + text_of(root / "setup.cfg")
    for line in list(draft.project.get("dependencies", ())):
        pin = re.fullmatch(r"torch\s*==\s*(?P<version>[\w.+]+)", line)
        if pin and pin["version"] not in configuration:
            draft.project["dependencies"].remove(line)


def _note_unused_kernels(root: Path, tables: list[TomlTable], draft: Draft) -> None:
    compiled = set()
    for table in tables:
        compiled.update(table["sources"])
    unused = [path for path in source_files(root) if language_of(path) is CUDA and path not in compiled]
    if unused:
        draft.by_hand.append(
            f"No extension compiles {short_list(unused)}. If setup.py does so where CUDA is present, "
            "add that extension in a variant or a [[tool.wheelset.when]] block."
        )
