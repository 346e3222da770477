"""The base of the configuration model: tables that know their keys, and which of them were given.

These are not dataclasses because merging must tell a default from a given value, and because the
`get_requires` hooks would spend a third of their time importing and generating them.
"""

import copy
from collections.abc import Callable
from enum import Enum, Flag, auto
from typing import Any, ClassVar, TypeVar

T = TypeVar("T", bound="Table")

REQUIRED: Any = object()


class Affects(Flag):
    """What a key's value can change."""

    NOTHING = 0
    METADATA = auto()
    """A wheel's name, version, requirements or entry points."""
    VERSION = auto()
    FILES = auto()
    """Which files a wheel holds."""
    CONFIGURING = auto()
    """How CMake is configured."""
    BINARIES = auto()
    """What the native build makes, so that a precompiled wheel must have been built with the same value."""


class Templating(Flag):
    """How a key's strings take templates. The keys of a nested table follow the key that holds it."""

    NONE = 0
    TEXT = auto()
    """Other braces are text, since the string may be code."""
    STRICT = auto()
    """Other braces are an error. The code that reads the key expands it."""
    FILE = auto()
    """It is the text of a file, and its values are quoted to suit."""


class Purpose(Enum):
    """What a setting is for. A command's help has these headings, in this order."""

    CHOOSING = "what to build"
    NAMING = "name, version and requirements"
    COMPILING = "compiling"
    CACHING = "caching objects, and sharing a long build"
    REUSING = "taking binaries from an earlier build"
    TARGETING = "GPU toolkits and other platforms"
    PACKING = "packing"
    REPORTING = "messages"


class Key:
    """One key of a table, with every fact about it."""

    def __init__(
        self,
        default: Any,
        help: str,
        *,
        choices: tuple[str, ...] = (),
        convert: Callable[[Any], Any] | None = None,
        affects: Affects = Affects.METADATA,
        templates: Templating = Templating.NONE,
        field: str | None = None,
        short: str | None = None,
        separator: str | None = None,
        is_path: Callable[[str], bool] | None = None,
        release_only: bool = False,
        one_time: bool = False,
        purpose: Purpose | None = None,
        metavar: str | None = None,
        commands: tuple[str, ...] = ("build", "plan", "develop", "install"),
    ) -> None:
        self.default = default
        self.help = help
        self.choices = choices
        self.convert = convert
        """Normalizes a value, and raises ValueError for a bad value."""
        self.affects = affects
        """The default is the cautious one: the metadata waits until the value is known."""
        self.templates = templates
        self.field = field
        """The field of `[project]` that it adds to."""
        self.short = short
        """A setting's short flag."""
        self.separator = separator
        """What joins the items of a setting that may be repeated."""
        self.is_path = is_path
        """Whether a setting's value names a file or folder."""
        self.release_only = release_only
        """A setting that an install build ignores."""
        self.one_time = one_time
        """A setting that an editable install does not keep for its rebuilds."""
        self.purpose = purpose
        self.metavar = metavar
        """What the help calls a setting's value."""
        self.commands = commands
        """The commands to which a setting applies, and whose help lists it."""
        self.attribute = ""
        self.name = ""
        self.type: Any = None

    def normalize(self, value: Any) -> Any:
        if self.convert is None:
            return value
        return self.convert(value)

    def __get__(self, table: object, owner: object) -> Any:
        # Reached only for a key that was not given, since given ones are in the instance's dict.
        if table is None:
            return self
        return copy.copy(self.default)


# To a type checker, a key has the type of its value.
key: Callable[..., Any] = Key


class Table:
    """A TOML table. Subclasses declare its keys, and an instance holds only those that were given."""

    keys: ClassVar[dict[str, Key]] = {}

    def __init_subclass__(cls) -> None:
        cls.keys = dict(cls.keys)
        for attribute, annotation in cls.__annotations__.items():
            declared = cls.__dict__.get(attribute)
            if isinstance(declared, Key):
                declared.attribute = attribute
                declared.type = annotation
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
        values = vars(self)
        return {name: values[key.attribute] for name, key in self.keys.items() if key.attribute in values}

    def given_affecting(self, affects: Affects) -> list[str]:
        """The names of the keys that were given and can change `affects`."""
        return [name for name in self.given() if self.keys[name].affects & affects]

    def changed(self: T, **values: Any) -> T:
        """A copy with these attributes replaced."""
        return type(self)(**(vars(self) | values))


def plain(value: Any) -> Any:
    """A value as JSON can hold it."""
    if isinstance(value, Table):
        value = value.given()
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value
