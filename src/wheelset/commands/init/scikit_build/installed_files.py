"""`exclude` lines by which the wheel has just those of CMake's files that a setup.py let through."""

from __future__ import annotations

import ast
import posixpath
from contextlib import suppress
from fnmatch import fnmatchcase

from wheelset.commands.init.draft import Draft, unique
from wheelset.commands.init.scikit_build.binaries import wheel_path
from wheelset.commands.init.scikit_build.manifest_hook import (
    UNTRANSLATED_HOOK,
    dropped_by_hook,
    keyword_values,
)
from wheelset.commands.init.scikit_build.sdist import literal_line
from wheelset.commands.init.scikit_build.trial import Trial
from wheelset.commands.init.tree import text_of
from wheelset.host import patterns

_UNLIKELY_NAME = "qzj"


def settle_installed_files(trial: Trial, draft: Draft, timeout: float) -> None:
    assert trial.spec.cmake
    places = {
        path: place for path in trial.file_api().installed_files() if (place := wheel_path(trial, path))
    }
    dropped = _hook_verdict(trial, list(places), draft, timeout)
    if trial.spec.cmake.move:
        unwanted = _excluded_package_data(trial)
        dropped |= {
            path for path, place in places.items() if any(fnmatchcase(place, glob) for glob in unwanted)
        }

    # The lines that are there speak of a package's own files, and had no say in CMake's.
    is_excluded = patterns.gitignore(draft.tool.get("exclude", ()))
    wanted = [place for path, place in places.items() if path not in dropped]
    lines = [f"!/{literal_line(place)}" for place in wanted if is_excluded(place)]
    for path, place in places.items():
        if path in dropped and not is_excluded(place):
            lines.append(_line_for(path, place, dropped, wanted))
    draft.extend("exclude", unique(lines))


def _hook_verdict(trial: Trial, installed: list[str], draft: Draft, timeout: float) -> set[str]:
    """The files that the manifest hook drops. If it does not say, its blocker stays."""
    if UNTRANSLATED_HOOK not in draft.blockers:
        return set()
    # Invented files show whether it goes by a suffix or a folder, which holds for files yet to come.
    invented = [path for file in installed for path in _lookalikes(file).values()]
    dropped = dropped_by_hook(trial, unique([*installed, *invented]), timeout)
    if dropped is None:
        return set()
    draft.blockers[:] = [text for text in draft.blockers if text != UNTRANSLATED_HOOK]
    draft.advice.append(
        "`exclude` names what cmake_process_manifest_hook dropped of the files installed here."
    )
    return dropped


def _excluded_package_data(trial: Trial) -> list[str]:
    """As globs on paths in the wheel. Classic scikit-build applies them to CMake's files too."""
    globs = []
    with suppress(SyntaxError, ValueError, TypeError, AttributeError):
        script = ast.parse(text_of(trial.spec.project.root / "setup.py"))
        for node in keyword_values(script, "exclude_package_data"):
            for package, lines in ast.literal_eval(node).items():
                folder = package.replace(".", "/") or "[!{]*"
                globs += [f"{folder}/{line}" for line in lines]
    return globs


def _lookalikes(path: str) -> dict[str, str]:
    """By the pattern that they stand for, from the widest to the narrowest."""
    folder = posixpath.dirname(path)
    found = {"*": posixpath.join(folder, _UNLIKELY_NAME)}
    if suffix := posixpath.splitext(path)[1]:
        found[f"*{suffix}"] = posixpath.join(folder, _UNLIKELY_NAME + suffix)
    return found


def _line_for(path: str, place: str, dropped: set[str], wanted: list[str]) -> str:
    # The hook never saw a package's own files, which a pattern would drop as well.
    if place.startswith("{"):
        for pattern, lookalike in _lookalikes(path).items():
            line = f"/{posixpath.dirname(place)}/{pattern}"
            if lookalike in dropped and not any(map(patterns.gitignore([line]), wanted)):
                return line
    return f"/{literal_line(place)}"
