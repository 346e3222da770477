"""The translation of each key of `[tool.scikit-build]`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from types import UnionType
from typing import Any, NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.licenses import add_license_files
from wheelset.commands.init.scikit_build.conditions import translate_conditions
from wheelset.commands.init.scikit_build.generate import translate_generate
from wheelset.commands.init.scikit_build.packages import wheel_path
from wheelset.commands.init.tree import text_of
from wheelset.config.settings import BUILD_TYPES
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.host.text import as_boolean
from wheelset.produce.cmake.stage import SCHEME_DIRS
from wheelset.produce.sources import Ignored

_SECTIONS = (
    "cmake", "ninja", "logging", "sdist", "wheel", "backport", "editable", "build", "install", "messages", "search",
)  # fmt: skip
# These steer scikit-build-core itself, and do not change the wheel.
_DROPPED = (
    "minimum-version", "build-dir", "strict-config", "experimental", "logging.level", "cmake.verbose", "build.verbose",
    "ninja.version", "ninja.minimum-version", "ninja.make-fallback", "editable.mode", "editable.verbose",
    "backport.find-python", "sdist.reproducible", "wheel.reproducible",
)  # fmt: skip
_CMAKE_MINIMUM = re.compile(r"(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+(\d+(\.\d+)*)")
_OPTION_NAME = re.compile(r"[A-Z][A-Z0-9_]*")


class _Rule(NamedTuple):
    """The type of a key's value, and the function that translates it."""

    kind: type | UnionType
    translate: Callable[[Any], None]
    item_kind: type = str
    """The type of the items, if the value is a list."""

    def accepts(self, value: object) -> bool:
        if not isinstance(value, self.kind):
            return False
        if isinstance(value, list):
            return all(isinstance(item, self.item_kind) for item in value)
        return True


class KeyTranslator:
    """Translates one table into a draft: `[tool.scikit-build]` itself, or one of its overrides."""

    def __init__(self, existing: Existing, draft: Draft, where: str) -> None:
        self._existing = existing
        self._draft = draft
        self._where = where
        self._rules = {
            "cmake.version": _Rule(str, self._cmake_version),
            "cmake.minimum-version": _Rule(str, self._cmake_minimum_version),
            "cmake.args": _Rule(list, self._args),
            "cmake.define": _Rule(dict, self._defines),
            "cmake.build-type": _Rule(str | list, self._build_types),
            "cmake.source-dir": self._renamed(str, "cmake.source-dir"),
            "cmake.targets": self._renamed(list, "cmake.targets"),
            "cmake.toolchain-file": self._renamed(str, "cmake.defines.CMAKE_TOOLCHAIN_FILE"),
            "cmake.fresh": self._renamed(bool, "settings.fresh"),
            "build.targets": self._renamed(list, "cmake.targets"),
            "build.requires": self._renamed(list, "build-requires"),
            "install.components": self._renamed(list, "cmake.components"),
            "install.strip": self._renamed(bool, "settings.strip"),
            "editable.rebuild": self._renamed(bool, "settings.rebuild"),
            "sdist.include": _Rule(list, self._sdist_include),
            "sdist.exclude": self._renamed(list, "sdist.exclude"),
            "wheel.exclude": self._renamed(list, "exclude"),
            "wheel.packages": self._renamed(list | dict, "packages"),
            "wheel.py-api": _Rule(str, self._py_api),
            "wheel.install-dir": _Rule(str, self._install_dir),
            "wheel.license-files": _Rule(list, self._license_files),
            "wheel.force-include": _Rule(dict, self._force_include),
            "wheel.platlib": _Rule(bool, self._platlib),
            # `translate` applies this key last, since `cmake = false` replaces the whole cmake table.
            "wheel.cmake": _Rule(bool, lambda _: None),
            "generate": _Rule(list, self._generate, item_kind=dict),
            "overrides": _Rule(list, self._overrides, item_kind=dict),
        }

    def translate(self, table: TomlTable) -> None:
        for key, value in _dotted_keys(table):
            if key != "overrides":
                self._translate_key(key, value)
        # `when` blocks come last, so that they follow the keys that they add to.
        if "overrides" in table:
            self._translate_key("overrides", table["overrides"])
        if lookup(table, "wheel.cmake") is False:
            self._draft.set("cmake", False)

    def _translate_key(self, key: str, value: object) -> None:
        if key in _DROPPED:
            return
        rule = self._rules.get(key)
        if rule is None:
            self._by_hand(key, "wheelset has no such setting.")
            return
        if not rule.accepts(value):
            raise WheelsetError(
                f"pyproject.toml: {self._where}.{key} has a value of the wrong type",
                "correct it, and run `wheelset init` again",
            )
        rule.translate(value)

    def _renamed(self, kind: type | UnionType, new_key: str) -> _Rule:
        """The rule for a key whose value is kept as it is."""
        return _Rule(kind, partial(self._draft.set, new_key))

    def _by_hand(self, key: str, remedy: str) -> None:
        self._draft.by_hand.append(f"{self._where}.{key} is not translated. {remedy}")

    def _cmake_version(self, version: str) -> None:
        if version == "CMakeLists.txt":
            source_dir = str(lookup(self._existing.data, "tool.scikit-build.cmake.source-dir", "."))
            text = text_of(self._existing.root / source_dir / "CMakeLists.txt")
            if match := _CMAKE_MINIMUM.search(text):
                self._cmake_minimum_version(match[1])
        elif version:
            self._draft.set("cmake.version", version)

    def _cmake_minimum_version(self, version: str) -> None:
        self._draft.set("cmake.version", f">={version}")

    def _args(self, args: list[str]) -> None:
        for argument in args:
            if generator := re.fullmatch(r"-G\s*(.+)", argument):
                self._draft.set("cmake.generator", generator[1])
            elif preset := re.fullmatch(r"--preset=\s*(.+)", argument):
                self._draft.set("cmake.preset", preset[1])
            else:
                self._draft.append("cmake.args", argument)

    def _defines(self, defines: TomlTable) -> None:
        for name, value in defines.items():
            if isinstance(value, dict):
                self._define_from_environment(name, value)
            else:
                self._draft.table("cmake", "defines")[name] = value

    def _define_from_environment(self, name: str, table: TomlTable) -> None:
        default = table.get("default")
        if default is None and table.get("env") == name:
            self._draft.append("cmake.forward-env", name)
        elif isinstance(default, bool | str) and _OPTION_NAME.fullmatch(name):
            self._draft.set(f"options.{name}", {"default": _switch_or_text(default)})
            variable = table.get("env", name)
            if variable != name:
                self._draft.table("env")[str(variable)] = name
        else:
            self._by_hand(f"cmake.define.{name}", "Declare an option, or read $ENV{...} in CMakeLists.txt.")

    def _build_types(self, names: str | list[str]) -> None:
        if isinstance(names, str):
            names = [names]
        if not names or not names[0]:
            return
        spellings = {known.lower(): known for known in BUILD_TYPES}
        build_type = spellings.get(names[0].lower())
        if build_type is None:
            self._draft.set("cmake.defines.CMAKE_BUILD_TYPE", names[0])
        # Release is the default, so only an override has to state it.
        elif build_type != "Release" or "overrides" in self._where:
            self._draft.set("settings.build-type", build_type)
        if names[1:]:
            self._draft.set("cmake.extra-build-types", names[1:])

    def _sdist_include(self, lines: list[str]) -> None:
        for line in lines:
            glob = _gitignore_to_glob(line)
            if patterns.expand(self._existing.root, glob):
                self._draft.append("sdist.include", glob)
                self._keep_in_wheel(glob)
            else:
                remedy = f'"{line}" matches nothing now. Add it to sdist.include once it does.'
                self._by_hand("sdist.include", remedy)

    def _keep_in_wheel(self, glob: str) -> None:
        """scikit-build-core also packs the git-ignored files of a package that sdist.include names."""
        root = self._existing.root
        ignored = Ignored(root, None)
        for source in self._project_files([glob]):
            path = wheel_path(self._existing, source)
            if path and ignored(str(root / source)) and path != self._draft.tool.get("build-info"):
                self._draft.append("files", {"from": source, "to": posixpath.dirname(path)})

    def _project_files(self, globs: list[str]) -> list[str]:
        root = self._existing.root
        files = patterns.expand_files(root, globs)
        return [file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)]

    def _py_api(self, api: str) -> None:
        if re.fullmatch(r"cp3\d+", api):
            self._draft.set("python-tag", f"{api}-abi3")
        elif re.fullmatch(r"py3\d*|py2\.py3", api):
            self._draft.set("python-tag", f"{api}-none")
        elif api:
            self._by_hand("wheel.py-api", 'python-tag takes values such as "cp310-abi3" and "py3-none".')

    def _install_dir(self, folder: str) -> None:
        place = _place_in_wheel(folder)
        if place is None:
            remedy = "Install to ${SKBUILD_DATA_DIR} or its siblings in CMakeLists.txt."
            self._by_hand("wheel.install-dir", remedy)
        else:
            self._draft.set("cmake.install-dir", place)

    def _license_files(self, globs: list[str]) -> None:
        add_license_files(self._existing, self._draft, self._project_files(globs))

    def _force_include(self, table: TomlTable) -> None:
        for source, spelling in table.items():
            target = _place_in_wheel(spelling)
            if target is None:
                self._by_hand(f'wheel.force-include."{source}"', "Write a [[tool.wheelset.files]] rule.")
            elif (self._existing.root / source).is_dir():
                self._draft.append("files", {"from": source, "to": target})
            else:
                folder, name = posixpath.split(target)
                rule = {"from": source, "to": folder}
                if name != posixpath.basename(source):
                    rule["rename"] = name
                self._draft.append("files", rule)

    def _platlib(self, platlib: bool) -> None:
        self._draft.set("pure", not platlib)

    def _generate(self, entries: list[TomlTable]) -> None:
        for index, entry in enumerate(entries):
            if not translate_generate(self._existing, self._draft, entry):
                remedy = "Write a [[tool.wheelset.generate]] table, or use configure_file() in CMake."
                self._by_hand(f"generate[{index}]", remedy)

    def _overrides(self, overrides: list[TomlTable]) -> None:
        for index, override in enumerate(overrides):
            keys = {name: value for name, value in override.items() if name not in ("if", "inherit")}
            conditions = translate_conditions(override.get("if"))
            if not conditions or "overrides" in keys:
                self._by_hand(f"overrides[{index}]", "Write a [[tool.wheelset.when]] block or a variant.")
                continue
            where = f"{self._where}.overrides[{index}]"
            block = Draft()
            KeyTranslator(self._existing, block, where).translate(keys)
            self._draft.by_hand += block.by_hand
            if block.tool:
                self._draft.append("when", {"if": conditions, **block.tool})
            self._note_replacements(where, keys, override)

    def _note_replacements(self, where: str, keys: TomlTable, override: TomlTable) -> None:
        """An override replaces a list or a table by default, whereas a `when` block adds to it."""
        for key, value in _dotted_keys(keys):
            is_set_above = lookup(self._existing.data, f"tool.scikit-build.{key}")
            inherits = lookup(override, f"inherit.{key}", "none") != "none"
            if isinstance(value, list | dict) and is_set_above and not inherits:
                self._draft.by_hand.append(
                    f"{where} replaced {key}, but a when block adds to it. "
                    "Move what must not apply there into a block with unless."
                )


def _dotted_keys(table: TomlTable) -> Iterator[tuple[str, object]]:
    """Each key and its value, with the keys of a section spelled like `cmake.args`."""
    for name, value in table.items():
        if name in _SECTIONS and isinstance(value, dict):
            for key, item in value.items():
                yield f"{name}.{key}", item
        else:
            yield name, value


def _place_in_wheel(path: object) -> str | None:
    """scikit-build-core spells the wheel's other folders as /data or ${SKBUILD_DATA_DIR}."""
    if not isinstance(path, str):
        return None
    if not path.startswith(("/", "$")):
        return path
    match = re.fullmatch(r"(?:/(\w+)|\$\{SKBUILD_(\w+)_DIR\})(/.*)?", path)
    if not match:
        return None
    scheme = SCHEME_DIRS.get((match[1] or match[2]).lower())
    if scheme is None:
        return None
    return (scheme + (match[3] or "")).strip("/")


def _switch_or_text(value: bool | str) -> bool | str:
    if isinstance(value, str) and value.upper() in ("ON", "OFF", "TRUE", "FALSE", "YES", "NO"):
        return bool(as_boolean(value))
    return value


def _gitignore_to_glob(line: str) -> str:
    pattern = line.rstrip("/")
    if "/" in pattern:
        return pattern.lstrip("/")
    # A pattern without a slash matches at any depth.
    return f"**/{pattern}"
