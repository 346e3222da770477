"""The translation of `[tool.scikit-build]` with its overrides."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, lookup, unique
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.blocks import add_under, condition_of, leaves, merge
from wheelset.commands.init.scikit_build.conditions import ConditionReader
from wheelset.commands.init.scikit_build.keys import KeyTranslator
from wheelset.commands.init.scikit_build.logic import ALWAYS, NEVER, Condition
from wheelset.commands.init.scikit_build.options import OptionNames
from wheelset.commands.init.scikit_build.overrides import CORRECT_IT, TOP, Value, Values, apply_overrides
from wheelset.commands.init.scikit_build.packages import found_package
from wheelset.host.errors import WheelsetError

# These are declarations, which hold for the whole project wherever they stand.
_DECLARATIONS = ("options", "env")


class _Piece(NamedTuple):
    keys: TomlTable
    condition: Condition


def translate_settings(existing: Existing, draft: Draft, is_read: Callable[[str], bool]) -> Values:
    """Translate the keys for which `is_read` holds. Returns the values of all."""
    table = lookup(existing.data, TOP, {})
    names = OptionNames(existing)
    reader = ConditionReader(_if_tables(table), names)
    values = apply_overrides(_with_found_package(existing, table), reader, draft)
    for key, items in values.items():
        if is_read(key):
            for piece in _pieces(existing, names, key, items, draft):
                add_under(draft, piece.condition, piece.keys)
    if is_read("wheel.cmake"):
        _turn_cmake_off(draft, values.get("wheel.cmake", []))
    _declare_tested_options(reader, draft)
    for key in lookup(table, "config-setting", {}):
        option = names.for_setting(key)
        if option and option.name in draft.tool.get("options", ()):
            draft.advice.append(f"The config setting {key} is now the option {option.name}.")
    return values


def _if_tables(table: TomlTable) -> list[TomlTable]:
    overrides = table.get("overrides", [])
    if not isinstance(overrides, list) or not all(isinstance(item, dict) for item in overrides):
        raise WheelsetError(f"pyproject.toml: {TOP}.overrides has a value of the wrong type", CORRECT_IT)
    for index, override in enumerate(overrides):
        if not override.get("if") or not isinstance(override["if"], dict):
            raise WheelsetError(f"pyproject.toml: {TOP}.overrides[{index}] needs an `if` table", CORRECT_IT)
    return [override["if"] for override in overrides]


def _with_found_package(existing: Existing, table: TomlTable) -> TomlTable:
    """Where only an override lists packages, the one that was found by default has to give way to them."""
    is_overridden = any(lookup(item, "wheel.packages") is not None for item in table.get("overrides", ()))
    if not is_overridden or lookup(table, "wheel.packages") is not None:
        return table
    return {**table, "wheel": {**table.get("wheel", {}), "packages": found_package(existing)}}


def _pieces(
    existing: Existing, names: OptionNames, key: str, values: list[Value], draft: Draft
) -> list[_Piece]:
    pieces: list[_Piece] = []
    for value in values:
        part = Draft()
        KeyTranslator(existing, part, names, value.where, has_rivals=len(values) > 1).translate(
            key, value.value
        )
        _take_all_but_keys(part, value, key, draft)
        blocks = part.tool.pop("when", [])
        if not isinstance(value.value, list | dict):
            pieces = _giving_way(pieces, _Piece(part.tool, value.condition))
        pieces.append(_Piece(part.tool, value.condition))
        for block in blocks:
            keys = {name: item for name, item in block.items() if name not in ("if", "unless")}
            pieces.append(_Piece(keys, value.condition & condition_of(block, blocks)))
    if key == "wheel.packages":
        # Unless the top table lists packages, wheelset adds the one that it finds.
        draft.tool.setdefault("packages", [])
    return pieces


def _giving_way(earlier: list[_Piece], new: _Piece) -> list[_Piece]:
    """A block can replace a value, but cannot take one back. Such a value must not apply in the first place."""
    replaced = set(leaves(new.keys))
    return [
        piece
        if replaced.issuperset(leaves(piece.keys))
        else _Piece(piece.keys, piece.condition & ~new.condition)
        for piece in earlier
    ]


def _take_all_but_keys(part: Draft, value: Value, key: str, draft: Draft) -> None:
    merge(draft.tool, {name: part.tool.pop(name) for name in _DECLARATIONS if name in part.tool})
    draft.by_hand[:] = unique(draft.by_hand + part.by_hand)
    draft.advice[:] = unique(draft.advice + part.advice)
    if value.condition.is_always:
        draft.project |= part.project
        draft.blockers += part.blockers
        return
    if part.blockers:
        part.extend("unfinished", part.blockers)
    if part.project:
        draft.by_hand.append(
            f"{value.where}.{key} is not translated. Write its equivalent in a `when` block."
        )


def _turn_cmake_off(draft: Draft, values: list[Value]) -> None:
    """This comes last, since `cmake = false` replaces the whole table of CMake's keys."""
    off = NEVER
    for value in values:
        if value.value:
            off &= ~value.condition
        else:
            off |= value.condition
    if not off.is_always:
        add_under(draft, off, {"cmake": False})
        return
    blocks = draft.tool.pop("when", [])
    for block in blocks:
        block.pop("cmake", None)
        if block.keys() - {"if", "unless"}:
            draft.append("when", block)
    add_under(draft, ALWAYS, {"cmake": False})


def _declare_tested_options(reader: ConditionReader, draft: Draft) -> None:
    for block in draft.tool.get("when", ()):
        for name in (*block.get("if", ()), *block.get("unless", ())):
            if name in reader.options:
                reader.options[name].declare(draft)
