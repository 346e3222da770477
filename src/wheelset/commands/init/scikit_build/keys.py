"""The translation of each key of `[tool.scikit-build]`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Any, NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.licenses import add_license_files
from wheelset.commands.init.scikit_build.defines import translate_defines
from wheelset.commands.init.scikit_build.generate import translate_generate
from wheelset.commands.init.scikit_build.options import OptionNames
from wheelset.commands.init.scikit_build.overrides import CORRECT_IT
from wheelset.commands.init.scikit_build.packages import package_folders
from wheelset.commands.init.tree import text_of
from wheelset.config.cmake_args import parse_cmake_args
from wheelset.config.settings import BUILD_TYPES
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.produce.cmake.stage import SCHEME_DIRS
from wheelset.target.abi import FIRST_ABI3T

# These steer scikit-build-core itself, and do not change the wheel.
_DROPPED = (
    "minimum-version", "build-dir", "strict-config", "experimental", "logging.level", "cmake.verbose", "build.verbose",
    "ninja.version", "ninja.minimum-version", "ninja.make-fallback", "editable.mode", "editable.verbose",
    "editable.rebuild-dir", "backport.find-python", "sdist.reproducible", "sdist.resolve-symlinks",
    "wheel.reproducible", "messages.after-success", "messages.after-failure", "format-keys",
)  # fmt: skip
# Other modules translate these, each of which depends on others.
_READ_ELSEWHERE = {
    "wheel.cmake": bool, "sdist.include": list, "sdist.exclude": list, "sdist.inclusion-mode": str, "metadata": dict,
}  # fmt: skip
# These have no equivalent, which matters only if they are changed.
_DEFAULTS = {
    "sdist.cmake": False, "cmake.python-hints": True, "search.site-packages": True, "wheel.build-tag": "",
    "wheel.expand-macos-universal-tags": False, "build.tool-args": [],
}  # fmt: skip
_REMEDIES = {
    "sdist.cmake": "If CMake writes sources that the sdist needs, name them in sdist.include.",
    "wheel.tags": "Set python-tag, and the setting platform-tag.",
    "build.tool-args": "The settings jobs and verbose steer the build tool.",
}
_CMAKE_MINIMUM = re.compile(r"(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+(\d+(\.\d+)*)")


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
    """Translates keys of one table into a draft: of `[tool.scikit-build]` itself, or of one of its overrides."""

    def __init__(
        self, existing: Existing, draft: Draft, names: OptionNames, where: str, *, has_rivals: bool
    ) -> None:
        """`has_rivals` says whether another table gives the same key."""
        self._existing = existing
        self._draft = draft
        self._names = names
        self._where = where
        self._has_rivals = has_rivals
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
            "install.targets": self._renamed(list, "cmake.install-targets"),
            "sdist.force-include": _Rule(dict, self._sdist_force_include),
            "wheel.exclude": _Rule(list, self._exclude),
            "wheel.packages": _Rule(list | dict, self._packages),
            "wheel.py-api": _Rule(str, self._py_api),
            "wheel.install-dir": _Rule(str, self._install_dir),
            "wheel.license-files": _Rule(list, self._license_files),
            "wheel.force-include": _Rule(dict, self._force_include),
            "wheel.platlib": _Rule(bool, self._platlib),
            "generate": _Rule(list, self._generate, item_kind=dict),
            "env": _Rule(dict, self._environment),
            "fail": _Rule(bool, self._fail),
        }
        for key, kind in _READ_ELSEWHERE.items():
            self._rules[key] = _Rule(kind, lambda _: None)

    def translate(self, key: str, value: object) -> None:
        if key in _DROPPED or _DEFAULTS.get(key) == value:
            return
        rule = self._rules.get(key)
        if rule is None:
            self._by_hand(key, _REMEDIES.get(key, "wheelset has no such setting."))
            return
        if not rule.accepts(value):
            raise WheelsetError(
                f"pyproject.toml: {self._where}.{key} has a value of the wrong type", CORRECT_IT
            )
        rule.translate(value)

    def _renamed(self, kind: type | UnionType, new_key: str) -> _Rule:
        """The rule for a key whose value is kept as it is."""
        return _Rule(kind, partial(self._draft.set, new_key))

    def _by_hand(self, key: str, remedy: str) -> None:
        self._draft.by_hand.append(f"{self._where}.{key} is not translated. {remedy}")

    def _block(self, key: str, remedy: str) -> None:
        self._draft.blockers.append(f"{self._where}.{key} is not translated. {remedy}")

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
        for argument in parse_cmake_args(args):
            if argument.define == "CMAKE_GENERATOR":
                self._draft.set("cmake.generator", argument.value)
            elif preset := re.fullmatch(r"--preset=\s*(.+)", argument.words[0]):
                self._draft.set("cmake.preset", preset[1])
            else:
                self._draft.extend("cmake.args", argument.words)

    def _defines(self, defines: TomlTable) -> None:
        for name in translate_defines(defines, self._names, self._draft, join_lists=self._has_rivals):
            self._block(f"cmake.define.{name}", "Declare an option, or read $ENV{...} in CMakeLists.txt.")

    def _environment(self, table: TomlTable) -> None:
        for name, value in table.items():
            if name == "CMAKE_BUILD_PARALLEL_LEVEL":
                continue
            remedy = "Say the same with cmake.defines, or set the variable where you build."
            if isinstance(value, dict) and "default" not in value:
                self._by_hand(f"env.{name}", remedy)
            else:
                self._block(f"env.{name}", remedy)

    def _fail(self, fails: bool) -> None:
        if fails:
            self._draft.blockers.append(
                f"{self._where} made scikit-build-core refuse this build. Delete this entry to allow it."
            )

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
        elif build_type != "Release" or self._has_rivals:
            self._draft.set("settings.build-type", build_type)
        if names[1:]:
            self._draft.set("cmake.extra-build-types", names[1:])

    def _sdist_force_include(self, table: TomlTable) -> None:
        for source, target in table.items():
            if posixpath.normpath(source) == posixpath.normpath(str(target)):
                self._draft.append("sdist.include", source)
            else:
                remedy = "Files keep their places in wheelset's sdist, so name it in sdist.include."
                self._by_hand(f'sdist.force-include."{source}"', remedy)

    def _exclude(self, lines: list[str]) -> None:
        """scikit-build-core tries each line from the top of the wheel, and also from the top of each package."""
        for line in lines:
            self._draft.append("exclude", line)
            sign = "!" if line.startswith("!") else ""
            pattern = line.removeprefix("!")
            if "/" not in pattern.rstrip("/") or pattern.startswith("**/"):
                continue
            for path, folder in package_folders(self._existing):
                if patterns.expand(self._existing.root / folder, pattern.strip("/")):
                    self._draft.append("exclude", f"{sign}{path}/{pattern.lstrip('/')}")

    def _packages(self, packages: list[str] | TomlTable) -> None:
        """scikit-build-core passes over a package that does not exist, since CMake may install it."""
        root = self._existing.root
        if isinstance(packages, list) and not self._has_rivals:
            self._draft.set("packages", [folder for folder in packages if (root / folder).exists()])
            return
        if isinstance(packages, list):
            packages = {posixpath.basename(folder.rstrip("/")): folder for folder in packages}
        present = {path: folder for path, folder in packages.items() if (root / str(folder)).exists()}
        self._draft.set("packages", present)

    def _project_files(self, globs: list[str]) -> list[str]:
        root = self._existing.root
        files = patterns.expand_files(root, globs)
        return [file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)]

    def _py_api(self, api: str) -> None:
        tags = api.split(".")
        if re.fullmatch(r"cp3\d+t?(\.cp3\d+t?)*", api):
            self._stable_abi(tags)
        elif api == "py2.py3":
            self._draft.set("python-tag", "py2.py3-none")
        elif re.fullmatch(r"(py\d+\.)*py3\d*(\.py\d+)*", api):
            # Every later Python accepts the oldest tag too.
            oldest = min((tag for tag in tags if tag.startswith("py3")), key=lambda tag: int(tag[3:] or 0))
            self._draft.set("python-tag", f"{oldest}-none")
        elif api:
            self._by_hand("wheel.py-api", 'python-tag takes values such as "cp310-abi3" and "py3-none".')

    def _stable_abi(self, tags: list[str]) -> None:
        """scikit-build-core builds for abi3t only on a free-threaded Python."""
        classic = [tag for tag in tags if not tag.endswith("t")]
        threaded = [max(int(tag[3:-1]), FIRST_ABI3T[1]) for tag in tags if tag.endswith("t")]
        if not classic:
            self._draft.set("python-tag", f"cp3{threaded[0]}-abi3t")
            return
        self._draft.set("python-tag", f"{classic[0]}-abi3")
        if threaded:
            block = {"if": {"free-threaded": True}, "python-tag": f"cp3{threaded[0]}-abi3.abi3t"}
            self._draft.append("when", block)

    def _install_dir(self, folder: str) -> None:
        place = _place_in_wheel(folder)
        if place is None:
            remedy = "Install to ${SKBUILD_DATA_DIR} or its siblings in CMakeLists.txt."
            self._block("wheel.install-dir", remedy)
        else:
            self._draft.set("cmake.install-dir", place)

    def _license_files(self, globs: list[str]) -> None:
        add_license_files(self._existing, self._draft, self._project_files(globs))

    def _force_include(self, table: TomlTable) -> None:
        for source, spelling in table.items():
            target = _place_in_wheel(spelling)
            if target is None:
                self._block(f'wheel.force-include."{source}"', "Write a [[tool.wheelset.files]] rule.")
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
                self._block(f"generate[{index}]", remedy)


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
