"""`exclude` lines in place of a `cmake_process_manifest_hook`, learnt by calling it on what CMake would install."""

from __future__ import annotations

import ast
import json
import posixpath
import subprocess
import sys
from contextlib import suppress

from wheelset.commands.init.draft import Draft, unique
from wheelset.commands.init.scikit_build.binaries import wheel_path
from wheelset.commands.init.scikit_build.trial import Trial
from wheelset.commands.init.tree import text_of
from wheelset.host import patterns

UNTRANSLATED_HOOK = (
    "cmake_process_manifest_hook chose among the files that CMake installs. "
    "Name those that it dropped in tool.wheelset.exclude."
)
_UNLIKELY_NAME = "qzj"
# The hook may use a definition that fails without the rest of the script, and then fails itself.
_CALL = """
import contextlib, json, sys
definitions, hook, paths = json.load(sys.stdin)
names = {"__name__": "setup", "__file__": "setup.py"}
with contextlib.redirect_stdout(sys.stderr):
    for definition in definitions:
        with contextlib.suppress(Exception):
            exec(definition, names)
    kept = [str(path) for path in eval(hook, names)(paths)]
print(json.dumps(kept))
"""


def replay_hook(trial: Trial, draft: Draft, timeout: float) -> None:
    """If that fails, the blocker stays."""
    if UNTRANSLATED_HOOK not in draft.blockers:
        return
    installed = [path for path in trial.file_api().installed_files() if wheel_path(trial, path)]
    # Invented files show whether it goes by a suffix or a folder, which holds for files yet to come.
    invented = [path for file in installed for path in _lookalikes(file).values()]
    asked = unique([*installed, *invented])
    dropped = _dropped_by_hook(trial, asked, timeout)
    if dropped is None:
        return
    wanted = [str(wheel_path(trial, path)) for path in installed if path not in dropped]
    lines = unique(_line_for(trial, path, dropped, wanted) for path in installed if path in dropped)
    draft.extend("exclude", lines)
    draft.blockers.remove(UNTRANSLATED_HOOK)
    draft.advice.append(
        "`exclude` names what cmake_process_manifest_hook dropped of the files installed here."
    )


def _lookalikes(path: str) -> dict[str, str]:
    """By the pattern that they stand for, from the widest to the narrowest."""
    folder = posixpath.dirname(path)
    found = {"*": posixpath.join(folder, _UNLIKELY_NAME)}
    if suffix := posixpath.splitext(path)[1]:
        found[f"*{suffix}"] = posixpath.join(folder, _UNLIKELY_NAME + suffix)
    return found


def _line_for(trial: Trial, path: str, dropped: set[str], wanted: list[str]) -> str:
    place = str(wheel_path(trial, path))
    # The hook never saw a package's own files, which a pattern would drop as well.
    if place.startswith("{"):
        for pattern, lookalike in _lookalikes(path).items():
            line = f"/{posixpath.dirname(place)}/{pattern}"
            if lookalike in dropped and not any(map(patterns.gitignore([line]), wanted)):
                return line
    return f"/{place}"


def _dropped_by_hook(trial: Trial, paths: list[str], timeout: float) -> set[str] | None:
    root = trial.spec.project.root
    with suppress(SyntaxError, ValueError, OSError, subprocess.SubprocessError):
        script = ast.parse(text_of(root / "setup.py"))
        hooks = [
            node.value
            for node in ast.walk(script)
            if isinstance(node, ast.keyword) and node.arg == "cmake_process_manifest_hook"
        ]
        if len(hooks) != 1:
            return None
        spelled = _as_the_hook_saw_them(trial, paths)
        question = json.dumps([_definitions(script, hooks[0]), ast.unparse(hooks[0]), list(spelled)])
        command = [sys.executable, "-B", "-c", _CALL]
        answer = subprocess.run(
            command, input=question, cwd=root, capture_output=True, text=True, timeout=timeout, check=True
        )
        kept = set(json.loads(answer.stdout))
        # A hook that adds files does more than `exclude` can.
        if kept <= spelled.keys():
            return {path for spelling, path in spelled.items() if spelling not in kept}
    return None


def _as_the_hook_saw_them(trial: Trial, paths: list[str]) -> dict[str, str]:
    """Before 1.0, scikit-build gave paths from the top of the project, and hooks were written for those."""
    assert trial.spec.cmake
    is_classic = bool(trial.spec.cmake.move)
    prefix = posixpath.join("_skbuild/cmake-install", trial.spec.cmake.install_dir) if is_classic else ""
    return {posixpath.join(prefix, path): path for path in paths}


def _definitions(script: ast.Module, hook: ast.expr) -> list[str]:
    """The top-level statements that the hook needs, and none that calls setup() or builds."""
    needed = _names_in(hook)
    chosen: list[ast.stmt] = []
    while more := [item for item in script.body if item not in chosen and _defined_by(item) & needed]:
        chosen += more
        needed = needed.union(*map(_names_in, more))
    return [ast.unparse(item) for item in script.body if item in chosen]


def _names_in(node: ast.AST) -> set[str]:
    return {item.id for item in ast.walk(node) if isinstance(item, ast.Name)}


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign):
        return {target.id for target in statement.targets if isinstance(target, ast.Name)}
    return set()
