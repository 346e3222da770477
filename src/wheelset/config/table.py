"""The base of the configuration model: tables that know their keys, and which of them were given.

These are not dataclasses because merging must tell a default from a given value, and because the
`get_requires` hooks would spend a third of their time importing and generating them.
"""

import copy
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

T = TypeVar("T", bound="Table")

REQUIRED: Any = object()


class Key:
    def __init__(
        self, default: Any, help: str, choices: tuple[str, ...], convert: Callable[[Any], Any] | None
    ) -> None:
        self.default, self.help, self.choices, self.convert = default, help, choices, convert
        self.attribute = self.name = ""
        self.type: Any = None

    def __get__(self, table: object, owner: object) -> Any:
        # Reached only for a key that was not given, since given ones are in the instance's dict.
        return self if table is None else copy.copy(self.default)


def key(
    default: Any, help: str, *, choices: tuple[str, ...] = (), convert: Callable[[Any], Any] | None = None
) -> Any:
    """Declare a key. `convert` brings its spellings to one form, and raises ValueError for a bad value."""
    return Key(default, help, choices, convert)


class Table:
    keys: ClassVar[dict[str, Key]] = {}

    def __init_subclass__(cls) -> None:
        cls.keys = dict(cls.keys)
        for attribute, annotation in cls.__annotations__.items():
            declared = cls.__dict__.get(attribute)
            if isinstance(declared, Key):
                declared.attribute, declared.type = attribute, annotation
                declared.name = attribute.rstrip("_").replace("_", "-")
                cls.keys[declared.name] = declared

    def __init__(self, **given: Any) -> None:
        vars(self).update(given)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    def given(self) -> dict[str, Any]:
        """The keys that were given, by their names in the file."""
        return {
            name: vars(self)[key.attribute] for name, key in self.keys.items() if key.attribute in vars(self)
        }

    def changed(self: T, **values: Any) -> T:
        return type(self)(**{**vars(self), **values})


def plain(value: Any) -> Any:
    """A value as JSON can hold it."""
    if isinstance(value, Table):
        value = value.given()
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value
