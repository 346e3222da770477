"""The CMake build of a setup.py that uses classic scikit-build, or scikit-build-core's plug-in for setuptools."""

from __future__ import annotations

import os
import posixpath
import re
from functools import partial
from typing import Literal

from wheelset.commands.init.draft import Draft, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.cmake_files import cmake_text
from wheelset.commands.init.scikit_build.installed_files import settle_installed_files
from wheelset.commands.init.scikit_build.learn import learn_from_cmake
from wheelset.commands.init.scikit_build.manifest_hook import UNTRANSLATED_HOOK
from wheelset.commands.init.scikit_build.sdist import translate_includes
from wheelset.commands.init.scikit_build.settings import translate_settings
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.setuppy.places import Places
from wheelset.config.cmake_args import parse_cmake_args
from wheelset.produce.cmake.moves import EVERYTHING_ELSE

_CLASSIC_MODULE = re.compile(
    r"""
    (?i:find_package|include) \s*\(\s* "?(?:Find|Use)?
    (?:PythonExtensions|Cython|NumPy|F2PY|targetLinkLibrariesWithDynamicLookup)\b
    | \bPYTHON_VERSION_STRING\b
    """,
    re.VERBOSE,
)
_INSTALL_DIR = re.compile(
    r"(?:(?i:[-/]LIBPATH:)|-[IL]|/I)?(?P<folder>.*_skbuild[/\\](?:[^/\\]+[/\\])?cmake-install)\b"
)
_ONLY_A_HINT = re.compile(r"(?i)^python|_(DIR|ROOT|EXECUTABLE|PREFIX_PATH)$")
_GIVEN_BY_WHEELSET = re.compile(
    r"(?i)python3?_(executable|include_dirs?|library|root_dir)|CMAKE_MAKE_PROGRAM"
)


def install_folders(observed: Observed) -> dict[str, str]:
    """The folder that `CMAKE_INSTALL_DIR()` gave, in which an extension finds what CMake installed."""
    if observed["skbuild"] != "classic":
        return {}
    folders = {}
    for call in observed["processes"]:
        for match in filter(None, map(_INSTALL_DIR.match, call["argv"])):
            folders[os.path.normpath(os.path.join(call["cwd"], match["folder"]))] = "{cmake.platlib}"
    return folders


def portable_arguments(observed: Observed, places: Places, draft: Draft) -> dict[str, object]:
    """The `cmake_*` arguments of setup(), with placeholders in place of this machine's paths."""
    arguments = dict(observed["skbuild_arguments"])
    for name in ("cmake_source_dir", "cmake_install_dir"):
        if arguments.get(name):
            arguments[name] = places.relative(str(arguments[name]))
    words = arguments.get("cmake_args")
    if not isinstance(words, list):
        return arguments
    kept = []
    for argument in parse_cmake_args([places.text(str(word)) for word in words]):
        if not places.of_this_machine(" ".join(argument.words)):
            kept += argument.words
        else:
            _note_machine_path(argument.define or "cmake_args", draft)
    return {**arguments, "cmake_args": kept}


def _note_machine_path(name: str, draft: Draft) -> None:
    if _GIVEN_BY_WHEELSET.fullmatch(name):
        return
    text = f"setup.py gave CMake a path of this machine in {name}, which is left out."
    if _ONLY_A_HINT.search(name):
        draft.by_hand.append(f"{text} If CMake does not find it by itself, pass it in CMAKE_ARGS.")
    else:
        draft.blockers.append(f"{text} Let CMakeLists.txt find it, or declare an option.")


def add_skbuild(
    existing: Existing,
    flavour: Literal["classic", "plugin"],
    arguments: dict[str, object],
    package_dirs: dict[str, str],
    draft: Draft,
) -> None:
    """`arguments` are the `cmake_*` arguments of setup(), and `package_dirs` has each dotted package's folder."""
    stated = arguments.get("cmake_source_dir")
    if stated is None:
        stated = lookup(existing.data, "tool.scikit-build.cmake.source-dir")
    source_dir = _folder(stated)
    is_off = flavour == "plugin" and stated is None
    if is_off or not (existing.root / source_dir / "CMakeLists.txt").is_file():
        # Both then build a plain setuptools project.
        draft.set("cmake", False)
        return

    if not isinstance(draft.tool.get("cmake"), dict):
        draft.set("cmake", {})
    draft.set("cmake.source-dir", source_dir)
    translate_includes(existing, translate_settings(existing, draft, _is_read_with_setuptools), draft)
    _add_arguments(arguments, draft)
    if flavour == "classic":
        draft.set("cmake.move", _classic_layout(package_dirs))
        if _CLASSIC_MODULE.search(cmake_text(existing.root, source_dir)):
            draft.set("cmake.scikit-build-modules", True)


def require_modules(existing: Existing, draft: Draft, timeout: float = 120) -> None:
    """Add a `require` rule for each native module. This runs CMake, on a copy of the project."""
    is_learnt = learn_from_cmake(
        existing, draft, timeout, first=partial(settle_installed_files, draft=draft, timeout=timeout)
    )
    if not is_learnt and draft.tool.get("exclude") and draft.tool.get("cmake") is not False:
        draft.by_hand.append(
            "`exclude` also applies to what CMake installs. See that it drops nothing of that."
        )


def _is_read_with_setuptools(key: str) -> bool:
    """setuptools decides the files and the tag of the wheel."""
    return not key.startswith(("wheel.", "sdist.", "editable.", "generate", "metadata"))


def _folder(value: object) -> str:
    return posixpath.normpath(str(value or ".").replace("\\", "/"))


def _add_arguments(arguments: dict[str, object], draft: Draft) -> None:
    """`cmake_languages` is left out, since it only served to try generators."""
    words = arguments.get("cmake_args")
    if isinstance(words, list):
        _add_cmake_args([str(word) for word in words], draft)
    install_dir = _folder(arguments.get("cmake_install_dir"))
    if install_dir != ".":
        draft.set("cmake.install-dir", install_dir)
    target = arguments.get("cmake_install_target")
    if target and target != "install":
        draft.append("cmake.install-targets", target)
    if minimum := arguments.get("cmake_minimum_required_version"):
        draft.set("cmake.version", f">={minimum}")
    if arguments.get("cmake_with_sdist"):
        draft.by_hand.append(
            "cmake_with_sdist ran CMake before each sdist, and wheelset does not. "
            "If CMake writes sources that the sdist needs, name them in sdist.include."
        )
    if arguments.get("cmake_process_manifest_hook"):
        draft.blockers.append(UNTRANSLATED_HOOK)


def _add_cmake_args(words: list[str], draft: Draft) -> None:
    for argument in parse_cmake_args(words):
        if argument.define == "CMAKE_GENERATOR":
            draft.set("cmake.generator", argument.value)
        else:
            draft.extend("cmake.args", argument.words)


def _classic_layout(package_dirs: dict[str, str]) -> dict[str, str]:
    """Classic scikit-build installs into an image of the source tree, and what lies in no package is data."""
    moves = {}
    for package, folder in package_dirs.items():
        path = package.replace(".", "/")
        moves[path] = path
        if _folder(folder).split("/")[0] not in (".", ".."):
            moves[_folder(folder)] = path
    needed = {source: path for source, path in moves.items() if not _follows_from_parent(source, moves)}
    return {**needed, "*.py": "", EVERYTHING_ELSE: "{data}"}


def _follows_from_parent(source: str, moves: dict[str, str]) -> bool:
    parent, name = posixpath.split(source)
    return parent in moves and moves[source] == f"{moves[parent]}/{name}"
