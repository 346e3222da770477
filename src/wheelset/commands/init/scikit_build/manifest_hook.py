"""Which files a `cmake_process_manifest_hook` drops, learnt by calling it apart from the rest of setup.py."""

from __future__ import annotations

import ast
import json
import posixpath
import subprocess
import sys
from contextlib import suppress

from wheelset.commands.init.scikit_build.trial import Trial
from wheelset.commands.init.tree import text_of

UNTRANSLATED_HOOK = (
    "cmake_process_manifest_hook chose among the files that CMake installs. "
    "Name those that it dropped in tool.wheelset.exclude."
)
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


def dropped_by_hook(trial: Trial, paths: list[str], timeout: float) -> set[str] | None:
    """None if the hook cannot be called that way."""
    root = trial.spec.project.root
    with suppress(SyntaxError, ValueError, OSError, subprocess.SubprocessError):
        script = ast.parse(text_of(root / "setup.py"))
        hooks = keyword_values(script, "cmake_process_manifest_hook")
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


def keyword_values(script: ast.Module, name: str) -> list[ast.expr]:
    return [node.value for node in ast.walk(script) if isinstance(node, ast.keyword) and node.arg == name]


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
