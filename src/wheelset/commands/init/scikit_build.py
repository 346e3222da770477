"""The translation of `[tool.scikit-build]`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from wheelset.commands.init import versions
from wheelset.commands.init.change import Existing
from wheelset.commands.init.draft import Data, Draft, lookup
from wheelset.commands.init.licenses import add_license_files
from wheelset.config.rules import ARCHS
from wheelset.config.settings import BUILD_TYPES
from wheelset.host import patterns
from wheelset.host.errors import WheelsetError
from wheelset.host.text import as_boolean
from wheelset.produce.sources import Ignored
from wheelset.wheel.names import escape

_SECTIONS = (
    "cmake", "ninja", "logging", "sdist", "wheel", "backport", "editable", "build", "install", "messages", "search",
)  # fmt: skip
# key: its type, and the key that takes its value unchanged
_RENAMED: dict[str, tuple[type, str]] = {
    "cmake.source-dir": (str, "cmake.source-dir"),
    "cmake.targets": (list, "cmake.targets"),
    "cmake.toolchain-file": (str, "cmake.defines.CMAKE_TOOLCHAIN_FILE"),
    "cmake.fresh": (bool, "settings.fresh"),
    "build.targets": (list, "cmake.targets"),
    "build.requires": (list, "build-requires"),
    "install.components": (list, "cmake.components"),
    "install.strip": (bool, "settings.strip"),
    "editable.rebuild": (bool, "settings.rebuild"),
    "sdist.exclude": (list, "sdist.exclude"),
    "wheel.exclude": (list, "exclude"),
}
# These steer scikit-build-core itself, and leave no mark on the wheel.
_DROPPED = (
    "minimum-version", "build-dir", "strict-config", "experimental", "logging.level", "cmake.verbose", "build.verbose",
    "ninja.version", "ninja.minimum-version", "ninja.make-fallback", "editable.mode", "editable.verbose",
    "backport.find-python", "sdist.reproducible", "wheel.reproducible",
)  # fmt: skip
_SYSTEMS = {"linux": "linux", "darwin": "macos", "win32": "windows"}
_DEFAULT_REGEX = r"""(?i)^(__version__|VERSION)(?: ?: ?str)? *= *["']v?(?P<value>[^"']+)"""


def translate(existing: Existing) -> Draft:
    table = lookup(existing.data, "tool.scikit-build", {})
    if not isinstance(lookup(existing.data, "project.name"), str):
        raise WheelsetError(
            "pyproject.toml: project.name is missing", 'add a [project] table with name = "..."'
        )
    draft = Draft(replaces=["[tool.scikit-build]"] * bool(table))
    _dynamic_fields(existing, draft)
    _Translation(existing, draft).run({name: value for name, value in table.items() if name != "metadata"})
    for line in lookup(existing.data, "build-system.requires", []):
        bounds = re.fullmatch(r"cmake\s*([<>=~!][^;]*)", line.strip())
        if bounds and draft.tool.get("cmake") is not False and not lookup(draft.tool, "cmake.version"):
            draft.set("cmake.version", bounds[1].strip())
    return draft


def _flatten(table: Data) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if name in _SECTIONS and isinstance(value, dict):
            yield from ((f"{name}.{key}", item) for key, item in value.items())
        else:
            yield name, value


class _Untranslatable(Exception):
    """The argument is the remedy."""


class _Translation:
    def __init__(self, existing: Existing, draft: Draft, where: str = "tool.scikit-build") -> None:
        self.existing, self.draft, self.where = existing, draft, where
        self.handlers: dict[str, tuple[Any, Callable[[Any], None]]] = {
            "cmake.version": (str, self._cmake_version),
            "cmake.minimum-version": (str, lambda version: self._cmake_version(f">={version}")),
            "cmake.args": (list, self._args),
            "cmake.define": (dict, self._defines),
            "cmake.build-type": (str, self._build_type),
            "sdist.include": (list, self._sdist_include),
            "wheel.packages": (list | dict, lambda packages: draft.set("packages", packages)),
            "wheel.py-api": (str, self._py_api),
            "wheel.install-dir": (str, self._install_dir),
            "wheel.license-files": (list, self._license_files),
            "wheel.force-include": (dict, self._force_include),
            "wheel.platlib": (bool, lambda platlib: draft.set("pure", not platlib)),
            "wheel.cmake": (bool, lambda _: None),
            "generate": (list, self._generate),
            "overrides": (list, self._overrides),
        }

    def run(self, table: Data) -> None:
        # Overrides come last, as they must know which lists are already set.
        for key, value in sorted(_flatten(table), key=lambda item: item[0] == "overrides"):
            try:
                self._key(key, value)
            except _Untranslatable as error:
                self._by_hand(key, str(error))
        if lookup(table, "wheel.cmake") is False:
            self.draft.set("cmake", False)

    def _by_hand(self, key: str, remedy: str) -> None:
        self.draft.by_hand.append(f"{self.where}.{key} is not translated. {remedy}")

    def _key(self, key: str, value: Any) -> None:
        if key in _DROPPED:
            return
        if key not in _RENAMED and key not in self.handlers:
            raise _Untranslatable("wheelset has no such setting.")
        kind, action = self.handlers.get(key) or (
            _RENAMED[key][0],
            lambda it: self.draft.set(_RENAMED[key][1], it),
        )
        item_kind = dict if key in ("generate", "overrides") else str
        if not isinstance(value, kind) or (
            isinstance(value, list) and not all(isinstance(item, item_kind) for item in value)
        ):
            raise WheelsetError(
                f"pyproject.toml: {self.where}.{key} has a value of the wrong type",
                "correct it, and run `wheelset init` again",
            )
        action(value)

    def _cmake_version(self, version: str) -> None:
        if version == "CMakeLists.txt":
            source = str(lookup(self.existing.data, "tool.scikit-build.cmake.source-dir", "."))
            text = versions.text_of(self.existing.root / source / version)
            match = re.search(r"(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+(\d+(\.\d+)*)", text)
            version = f">={match[1]}" if match else ""
        if version:
            self.draft.set("cmake.version", version)

    def _args(self, args: list[str]) -> None:
        for word in args:
            if match := re.fullmatch(r"(-G|--preset=)\s*(.+)", word):
                self.draft.set("cmake.generator" if match[1] == "-G" else "cmake.preset", match[2])
            else:
                self.draft.extend("cmake.args", [word])

    def _defines(self, defines: Data) -> None:
        for name, value in defines.items():
            if not isinstance(value, dict):
                self.draft.tool.setdefault("cmake", {}).setdefault("defines", {})[name] = value
            elif "default" not in value and value.get("env") == name:
                self.draft.extend("cmake.forward-env", [name])
            elif isinstance(value.get("default"), bool | str) and re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
                self.draft.set(f"options.{name}", {"default": _switch_or_text(value["default"])})
                if value.get("env", name) != name:
                    self.draft.tool.setdefault("env", {})[str(value["env"])] = name
            else:
                self._by_hand(
                    f"cmake.define.{name}", "Declare an option, or read $ENV{...} in CMakeLists.txt."
                )

    def _build_type(self, name: str) -> None:
        known = {kind.lower(): kind for kind in BUILD_TYPES}
        if name.lower() not in known:
            raise _Untranslatable(f"The build types are {', '.join(BUILD_TYPES)}.")
        if known[name.lower()] != "Release" or "overrides" in self.where:
            self.draft.set("settings.build-type", known[name.lower()])

    def _sdist_include(self, lines: list[str]) -> None:
        for line in lines:
            # In gitignore syntax, a pattern without an inner slash matches at any depth.
            glob = line.strip("/") if "/" in line.rstrip("/") else f"**/{line.rstrip('/')}"
            if patterns.expand(self.existing.root, glob):
                self.draft.extend("sdist.include", [glob])
                self._keep_in_wheel(glob)
            else:
                self._by_hand(
                    "sdist.include", f'"{line}" matches nothing now. Add it to sdist.include once it does.'
                )

    def _keep_in_wheel(self, glob: str) -> None:
        """scikit-build-core also packs the git-ignored files of a package that sdist.include names."""
        root, ignored = self.existing.root, Ignored(self.existing.root, None)
        for file in patterns.expand_files(root, [glob]):
            source = file.relative_to(root).as_posix() if file.is_relative_to(root) else ""
            path = _wheel_path(self.existing, source)
            if path and ignored(str(file)) and path != self.draft.tool.get("build-info"):
                self.draft.extend("files", [{"from": source, "to": posixpath.dirname(path)}])

    def _py_api(self, api: str) -> None:
        if re.fullmatch(r"cp3\d+", api):
            self.draft.set("python-tag", f"{api}-abi3")
        elif re.fullmatch(r"py3\d*|py2\.py3", api):
            self.draft.set("python-tag", f"{api}-none")
        elif api:
            raise _Untranslatable('python-tag takes values such as "cp310-abi3" and "py3-none".')

    def _install_dir(self, folder: str) -> None:
        if folder.startswith(("/", "$")):
            raise _Untranslatable("Install to ${SKBUILD_DATA_DIR} or its siblings in CMakeLists.txt.")
        self.draft.set("cmake.install-dir", folder)

    def _license_files(self, globs: list[str]) -> None:
        root = self.existing.root
        files = [path for path in patterns.expand_files(root, globs) if path.is_relative_to(root)]
        add_license_files(self.existing, self.draft, [path.relative_to(root).as_posix() for path in files])

    def _force_include(self, table: Data) -> None:
        for source, target in table.items():
            if not isinstance(target, str) or target.startswith(("/", "$")):
                self._by_hand(f'wheel.force-include."{source}"', "Write a [[tool.wheelset.files]] rule.")
            elif (self.existing.root / source).is_dir():
                self.draft.extend("files", [{"from": source, "to": target}])
            else:
                folder, name = posixpath.split(target)
                rename = {"rename": name} if name != posixpath.basename(source) else {}
                self.draft.extend("files", [{"from": source, "to": folder, **rename}])

    def _generate(self, entries: list[Data]) -> None:
        for at, entry in enumerate(entries):
            path, template = str(entry.get("path")), str(entry.get("template", "?"))
            lines = [line for line in map(str.strip, template.splitlines()) if line and line[0] != "#"]
            only_version = all(
                re.fullmatch(r"""(version|__version__)(: *str)? *= *(["'])\$(\{version\}|version)\3""", line)
                for line in lines
            )
            installed = entry.get("location", "install") == "install"
            if only_version and installed and path.endswith(".py") and "build-info" not in self.draft.tool:
                self.draft.set("build-info", path)
            else:
                self._by_hand(
                    f"generate[{at}]", f"Make {path} with build-info, or with configure_file() in CMake."
                )

    def _overrides(self, overrides: list[Data]) -> None:
        for at, override in enumerate(overrides):
            block = Draft(by_hand=self.draft.by_hand)
            body = {name: value for name, value in override.items() if name not in ("if", "inherit")}
            conditions = _conditions(override.get("if"))
            if not conditions or "overrides" in body:
                self._by_hand(f"overrides[{at}]", "Write a [[tool.wheelset.when]] block or a variant.")
                continue
            _Translation(self.existing, block, f"{self.where}.overrides[{at}]").run(body)
            if block.tool:
                self.draft.extend("when", [{"if": conditions, **block.tool}])
            self._note_replacements(f"{self.where}.overrides[{at}]", body, override)

    def _note_replacements(self, where: str, body: Data, override: Data) -> None:
        for key, value in _flatten(body):
            replaces = lookup(self.existing.data, f"tool.scikit-build.{key}") and isinstance(
                value, list | dict
            )
            if replaces and lookup(override, f"inherit.{key}", "none") == "none":
                self.draft.by_hand.append(
                    f"{where} replaced {key}, but a when block adds to it. "
                    "Move what must not apply there into a block with unless."
                )


def _switch_or_text(value: bool | str) -> bool | str:
    is_switch = isinstance(value, str) and value.upper() in ("ON", "OFF", "TRUE", "FALSE", "YES", "NO")
    return bool(as_boolean(str(value))) if is_switch else value


def _conditions(tests: Any) -> Data | None:
    """Theirs are regular expressions, so each is tried on every value that ours can have."""
    machines = {arch: arch for arch in ARCHS} | {"arm64": "aarch64", "ARM64": "aarch64", "AMD64": "x86_64"}
    known = {"platform-system": ("platform", _SYSTEMS), "platform-machine": ("arch", machines)}
    if not isinstance(tests, dict) or tests.keys() - known.keys():
        return None
    conditions = {}
    for test, regex in tests.items():
        name, values = known[test]
        try:
            hits = list(dict.fromkeys(ours for theirs, ours in values.items() if re.search(regex, theirs)))
        except (re.error, TypeError):
            return None
        if not hits:
            return None
        conditions[name] = hits[0] if len(hits) == 1 else hits
    return conditions


def _wheel_path(existing: Existing, source: str) -> str | None:
    """Where a file in one of the project's packages lies in the wheel."""
    name = escape(existing.data["project"]["name"])
    packages = lookup(
        existing.data, "tool.scikit-build.wheel.packages", [f"src/{name}", f"python/{name}", name]
    )
    pairs = list(packages.items()) if isinstance(packages, dict) else []
    if isinstance(packages, list):
        pairs = [(posixpath.basename(str(folder).rstrip("/")), folder) for folder in packages]
    for path, folder in pairs:
        prefix = posixpath.normpath(str(folder)) + "/"
        if source.startswith(prefix):
            return f"{path}/{source.removeprefix(prefix)}"
    return None


def _dynamic_fields(existing: Existing, draft: Draft) -> None:
    for field in lookup(existing.data, "project.dynamic", []):
        settings = _provider(existing.data, field)
        provider = str(settings.get("provider", "no provider"))
        plain_regex = provider.endswith(".regex") and not settings.keys() & {"result", "remove"}
        if field != "version":
            draft.by_hand.append(f"project.{field} came from {provider}. Write its value in [project].")
        elif provider.endswith("setuptools_scm"):
            scm = lookup(existing.data, "tool.setuptools_scm", {})
            module = _wheel_path(existing, str(scm.get("version_file") or scm.get("write_to")))
            versions.from_git(existing, draft, module if module and module.endswith(".py") else None)
        elif plain_regex and "input" in settings:
            draft.set("version", {"file": settings["input"], "regex": settings.get("regex", _DEFAULT_REGEX)})
            draft.dynamic.append("version")
        else:
            versions.freeze(
                existing, draft, f"The version came from {provider} in a way that has no equivalent"
            )


def _provider(data: Data, field: str) -> Data:
    listed = lookup(data, "tool.dynamic-metadata", [])
    for settings in listed if isinstance(listed, list) else ():
        if isinstance(settings, dict) and settings.get("field", "version") == field:
            return settings
    settings = lookup(data, f"tool.scikit-build.metadata.{field}")
    return settings if isinstance(settings, dict) else {}
