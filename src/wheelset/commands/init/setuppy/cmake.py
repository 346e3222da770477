"""`[tool.wheelset.cmake]` from the calls by which a setup.py drove CMake."""

from __future__ import annotations

import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.init.draft import Draft, unique
from wheelset.commands.init.setuppy.cmake_lines import BuildStep, Configure, parse_build, parse_configure
from wheelset.commands.init.setuppy.observed import Member, Observed
from wheelset.commands.init.setuppy.places import Places
from wheelset.config.settings import BUILD_TYPES

_PLATLIB = "{cmake.platlib}"
# wheelset sets these for the Python, the platform and the generator of each build.
_SUPPLIED = re.compile(
    r"""(PYTHON|Python3?)_(EXECUTABLE|INCLUDE_DIR|LIBRARY|ROOT_DIR|NumPy_INCLUDE_DIR)
    | CMAKE_(INSTALL_PREFIX|BUILD_TYPE|MAKE_PROGRAM|GENERATOR\w*|OSX_ARCHITECTURES|\w+_COMPILER_LAUNCHER)""",
    re.VERBOSE,
)
_SEARCH_HINT = re.compile(r"CMAKE_PREFIX_PATH|\w+_(DIR|ROOT)")
_FOUND_IN_SITE = re.compile(r"\{site\.[\w-]+\}/\w+/(.*/)?cmake(/\w+)?/?")


class CMakeCalls(NamedTuple):
    configure: Configure
    steps: list[BuildStep]
    prefix: str
    """Where it installed, or nothing."""


def cmake_calls(observed: Observed) -> CMakeCalls | None:
    """None unless it configured exactly one build dir."""
    configures = []
    for process in observed["processes"]:
        if process["role"] == "cmake-configure" and (
            found := parse_configure(process["argv"], process["cwd"])
        ):
            if prefix := found.defines.get("CMAKE_INSTALL_PREFIX"):
                found.defines["CMAKE_INSTALL_PREFIX"] = os.path.normpath(os.path.join(process["cwd"], prefix))
            configures.append(found)
    if len({found.build_dir for found in configures}) != 1:
        return None
    configure = configures[0]
    for later in configures[1:]:
        configure.defines |= later.defines

    parsed = [parse_build(call["argv"], call["cwd"], [configure.build_dir]) for call in observed["processes"]]
    steps = [step for step in parsed if step]
    installs = [step for step in steps if step.installs]
    prefix = ""
    if installs:
        prefix = installs[-1].prefix or configure.defines.get("CMAKE_INSTALL_PREFIX", "")
    return CMakeCalls(configure, steps, prefix)


def needs_real_build(observed: Observed) -> bool:
    """The stand-in writes only the targets' own files, which is enough where CMake writes straight to the wheel."""
    if all(process["role"] != "cmake-build" for process in observed["processes"]):
        return False
    calls = cmake_calls(observed)
    if calls is None or not observed["wheel"] or observed["lists_cmake_outputs"]:
        return True
    build_lib = Path(observed["root"], observed["build_lib"])
    for step in calls.steps:
        if step.installs and (step.component or not Path(calls.prefix).is_relative_to(build_lib)):
            return True
    return not any(member["is_binary"] for member in observed["members"])


class CMakeOutputs:
    """How the files that CMake wrote in the first run reached the wheel."""

    def __init__(self, first: Observed, calls: CMakeCalls) -> None:
        self._first = first
        self._calls = calls
        self._build_dir = self._relative(calls.configure.build_dir)
        self._prefix = self._relative(calls.prefix) if calls.prefix else None
        self.written = {
            path for call in first["processes"] if call["role"].startswith("cmake") for path in call["wrote"]
        }
        self.members: list[Member] = []
        self.copied: dict[str, str] = {}
        """The source of each path in the wheel that the script copied there."""
        self.install_dir: str | None = None
        self.dropped: list[str] = []
        """The paths in the wheel of installed files that the script left out."""
        self.is_translatable = self._explain()

    def _relative(self, path: str) -> str:
        return Path(os.path.relpath(path, self._first["root"])).as_posix()

    def _explain(self) -> bool:
        build_lib = self._first["build_lib"]
        install_dirs = set()
        if self._prefix is not None and _is_below(self._prefix, build_lib):
            install_dirs.add(posixpath.relpath(self._prefix, build_lib))

        for member in self._first["members"]:
            sources = [source for source in member["sources"] if source in self.written]
            if f"{build_lib}/{member['path']}" in self.written:
                self.members.append(member)
            elif sources:
                self.members.append(member)
                if install_dir := self._install_dir_of(member["path"], sources):
                    install_dirs.add(install_dir)
                else:
                    self.copied[member["path"]] = sources[0]

        has_installed = any(step.installs for step in self._calls.steps)
        if len(install_dirs) > 1 or (has_installed and not install_dirs):
            return False
        if install_dirs:
            self.install_dir = install_dirs.pop()
            self.dropped = self._installed_but_not_packed(self.install_dir)
        is_generated = self._relative(self._calls.configure.source_dir) + "/CMakeLists.txt"
        if is_generated.removeprefix("./") in self._first["generated"]:
            return False
        return self._prefix is None or not any(
            _is_below(source, self._prefix) for source in self.copied.values()
        )

    def _install_dir_of(self, path: str, sources: list[str]) -> str | None:
        """The folder of the wheel to which the whole prefix would be copied."""
        for source in sources:
            if self._prefix is not None and _is_below(source, self._prefix):
                below_prefix = posixpath.relpath(source, self._prefix)
                if ("/" + path).endswith("/" + below_prefix):
                    return path.removesuffix(below_prefix).rstrip("/") or "."
        return None

    def _installed_but_not_packed(self, install_dir: str) -> list[str]:
        assert self._prefix is not None
        packed = {member["path"] for member in self._first["members"]}
        # A prefix may hold the build dir.
        is_outer = _is_below(self._build_dir, self._prefix)
        paths = []
        for path in sorted(self.written):
            if _is_below(path, self._prefix) and not (is_outer and _is_below(path, self._build_dir)):
                paths.append(
                    posixpath.normpath(posixpath.join(install_dir, posixpath.relpath(path, self._prefix)))
                )
        return [path for path in paths if path not in packed]


def _is_below(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(folder + "/")


def cmake_folders(observed: Observed, calls: CMakeCalls) -> dict[str, str]:
    """For `Places`."""
    build_lib = os.path.normpath(os.path.join(observed["root"], observed["build_lib"]))
    folders = {build_lib: _PLATLIB}
    # An in-source build's files cannot be told from the sources by their folder.
    if not Path(calls.configure.source_dir).is_relative_to(calls.configure.build_dir):
        folders[calls.configure.build_dir] = "{cmake}"
    return folders


def add_cmake(calls: CMakeCalls, outputs: CMakeOutputs, places: Places, draft: Draft) -> None:
    configure = calls.configure
    draft.set("cmake", {})
    source_dir = places.relative(configure.source_dir)
    if source_dir != ".":
        draft.set("cmake.source-dir", source_dir)
    if configure.preset:
        draft.set("cmake.preset", configure.preset)
    build_type = configure.defines.get("CMAKE_BUILD_TYPE", "").lower()
    for known in BUILD_TYPES:
        if known.lower() == build_type and known != "Release":
            draft.set("settings.build-type", known)
    for name, value in configure.defines.items():
        _add_define(name, places.text(value), places, draft)
    draft.extend("cmake.args", [places.text(word) for word in configure.args])

    builds = [step for step in calls.steps if step.builds]
    if all(step.targets for step in builds):
        draft.extend("cmake.targets", unique(target for step in builds for target in step.targets))
    if outputs.install_dir is None:
        draft.set("cmake.install", False)
    elif outputs.install_dir != ".":
        draft.set("cmake.install-dir", outputs.install_dir)
    draft.extend("cmake.components", unique(step.component for step in calls.steps if step.component))


def _add_define(name: str, value: str, places: Places, draft: Draft) -> None:
    if _SUPPLIED.fullmatch(name):
        return
    # site-packages is on CMake's search path.
    if _SEARCH_HINT.fullmatch(name) and all(map(_FOUND_IN_SITE.fullmatch, value.split(";"))):
        return
    if not places.of_this_machine(value):
        draft.table("cmake", "defines")[name] = value
    elif name.upper().startswith("PYTHON") or _SEARCH_HINT.fullmatch(name):
        draft.by_hand.append(
            f"setup.py gave CMake a path of this machine in {name}, which is left out. "
            "If CMake does not find it by itself, pass it in CMAKE_ARGS."
        )
    else:
        draft.blockers.append(
            f"setup.py gave CMake a path of this machine in {name}. Let CMakeLists.txt find it, or declare an option."
        )


def required_module(path: str, ext_suffix: str) -> str:
    """The pattern of the `require` rule for a module that CMake or a command built."""
    if path.endswith(ext_suffix):
        return path.removesuffix(ext_suffix) + "{python.ext-suffix}"
    folder, name = posixpath.split(path)
    # It ends in .so or .pyd.
    return posixpath.join(folder, name.partition(".")[0] + ".*[od]")
