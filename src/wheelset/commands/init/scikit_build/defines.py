"""The translation of `cmake.define`."""

from __future__ import annotations

from wheelset.commands.init.draft import Draft, TomlTable
from wheelset.commands.init.scikit_build.options import OPTION_NAME, Option, OptionNames, as_option_name
from wheelset.config.model import Scalar
from wheelset.host.text import as_boolean
from wheelset.produce.cmake.syntax import cmake_list


def translate_defines(defines: TomlTable, names: OptionNames, draft: Draft, *, join_lists: bool) -> list[str]:
    """Returns the names that have no equivalent. A block would add to a list, which `join_lists` prevents."""
    untranslated = []
    for name, value in defines.items():
        if isinstance(value, list) and join_lists:
            value = cmake_list(map(str, value))
        if not isinstance(value, dict):
            draft.table("cmake", "defines")[name] = value
        elif value.get("env") == name and "default" not in value:
            draft.append("cmake.forward-env", name)
        elif option := _option_for(name, value, names):
            _define_by_option(name, option, draft)
        else:
            untranslated.append(name)
    return untranslated


def _option_for(name: str, table: TomlTable, names: OptionNames) -> Option | None:
    if "config-setting" in table:
        return names.for_setting(str(table["config-setting"]))
    variable = table.get("env")
    default = table.get("default", "")
    if isinstance(default, list):
        default = cmake_list(map(str, default))
    if not isinstance(variable, str) or not isinstance(default, bool | str):
        return None
    if "default" not in table:
        return names.for_variable(variable, is_switch=False)
    if not OPTION_NAME.fullmatch(name):
        name = as_option_name(variable)
    return Option(name, _switch_or_text(default), variable)


def _define_by_option(name: str, option: Option, draft: Draft) -> None:
    option.declare(draft)
    if option.name == name:
        return
    define = {name: f"{{options.{option.name}}}"}
    if option.default == "":
        # Without a value it was not defined at all, so that CMake's own default counted.
        draft.append("when", {"unless": {option.name: ""}, "cmake": {"defines": define}})
    else:
        draft.table("cmake", "defines").update(define)


def _switch_or_text(value: bool | str) -> Scalar:
    if isinstance(value, str) and value.upper() in ("ON", "OFF", "TRUE", "FALSE", "YES", "NO"):
        return bool(as_boolean(value))
    return value
