"""What each key of `[tool.scikit-build]` is under which condition, once the overrides are applied."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.scikit_build.conditions import ConditionReader, Malformed, Unanswerable, uses_test
from wheelset.commands.init.scikit_build.logic import ALWAYS, NEVER, Condition
from wheelset.host.errors import WheelsetError

TOP = "tool.scikit-build"
CORRECT_IT = "correct it, and run `wheelset init` again"

_SECTIONS = (
    "cmake", "ninja", "logging", "sdist", "wheel", "backport", "editable", "build", "install", "messages", "search",
)  # fmt: skip
# Other translators read these, from the top table.
_NOT_KEYS = ("if", "inherit", "overrides", "config-setting")
# wheelset itself leaves the stable ABI on an interpreter that lacks it.
_SAME_FOR_ANY_INTERPRETER = ("wheel.py-api", "messages.after-success", "messages.after-failure")


class Value(NamedTuple):
    """A key's value, or its share of a list or table."""

    value: Any
    condition: Condition
    where: str
    """The path of the table that states it."""


Values = dict[str, list[Value]]
"""By dotted key. Of those that hold, lists and tables are joined in order, and otherwise the last one counts."""


def apply_overrides(table: TomlTable, reader: ConditionReader, draft: Draft) -> Values:
    values = {key: [Value(value, ALWAYS, TOP)] for key, value in dotted_keys(table)}
    for index, override in enumerate(table.get("overrides", ())):
        where = f"{TOP}.overrides[{index}]"
        for_wheel = _condition(override, where, reader, draft, for_sdist=False)
        for key, value in dotted_keys(override):
            condition = for_wheel
            if key.startswith("sdist."):
                condition = _condition(override, where, reader, draft, for_sdist=True)
            if not condition.is_never:
                mode = lookup(override, f"inherit.{key}", "none")
                values[key] = _joined(values.get(key, []), Value(value, condition, where), mode)
        _note_what_cannot_follow(override, where, draft)
    return values


def dotted_keys(table: TomlTable) -> Iterator[tuple[str, object]]:
    """Each key and its value, with the keys of a section spelled like `cmake.args`."""
    for name, value in table.items():
        if name in _SECTIONS and isinstance(value, dict):
            for key, item in value.items():
                yield f"{name}.{key}", item
        elif name not in _NOT_KEYS:
            yield name, value


def _condition(
    override: TomlTable, where: str, reader: ConditionReader, draft: Draft, *, for_sdist: bool
) -> Condition:
    try:
        return reader.read(override["if"], for_sdist=for_sdist)
    except Malformed as error:
        raise WheelsetError(f"pyproject.toml: {where}.if: {error}", CORRECT_IT) from None
    except Unanswerable as error:
        text = f"{where} is not translated, since it tests {error}. Write an option and a `when` block."
        if lookup(override, "wheel.cmake") is True:
            draft.blockers.append(text)
        else:
            draft.by_hand.append(text)
        return NEVER


def _joined(earlier: list[Value], new: Value, mode: object) -> list[Value]:
    if mode == "append":
        return [*earlier, new]
    if mode == "prepend":
        return [new, *earlier]
    if mode != "none":
        raise WheelsetError(
            f'pyproject.toml: {new.where}.inherit has "{mode}", which is not "none", "append" or "prepend"',
            CORRECT_IT,
        )
    if isinstance(new.value, list | dict) or new.condition.is_always:
        earlier = outside(earlier, new.condition)
    return [*earlier, new]


def outside(values: list[Value], condition: Condition) -> list[Value]:
    """The same values, each only where `condition` does not hold."""
    narrowed = [item._replace(condition=item.condition & ~condition) for item in values]
    return [item for item in narrowed if not item.condition.is_never]


def _note_what_cannot_follow(override: TomlTable, where: str, draft: Draft) -> None:
    tests = override["if"]
    if uses_test(tests, "failed"):
        draft.advice.append(f"{where} gave a failed build a second attempt. With wheelset, it stays failed.")
    matters = any(key not in _SAME_FOR_ANY_INTERPRETER for key, _ in dotted_keys(override))
    if matters and (uses_test(tests, "implementation-name") or uses_test(tests, "implementation-version")):
        draft.by_hand.append(
            f"{where} is translated as it applies to CPython. For another interpreter, write a variant."
        )
