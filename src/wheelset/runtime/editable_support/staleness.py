"""Tells whether the binaries are older than their inputs, and rebuilds them or warns."""

from __future__ import annotations

import os
import sys

from . import stored
from .stored import stamp
from .view import MARKERS, join

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# A file with a zero byte this near its start is not text.
_BINARY_WITHIN = 1 << 20


def current_state(plan: dict[str, Any]) -> dict[str, Any]:
    """What the last build left, after a rebuild if one is due."""
    state = _required_state(plan)
    # A rebuild may itself import the project.
    if os.environ.get("WHEELSET_REBUILDING"):
        return state
    changed = _changed_input(state)
    if changed is None:
        return state
    if not state["rebuild"]:
        print(
            f"warning: the binaries of {plan['name']} are older than {_shown(changed, plan)}; "
            "run `wheelset develop` or `pip install -e` again",
            file=sys.stderr,
        )
        return state
    # Of many processes that import at once, only the first one builds.
    with stored.locked(plan["state"] + ".lock"):
        state = _required_state(plan)
        changed = _changed_input(state)
        if changed:
            _rebuild(plan, state, _shown(changed, plan))
    return _required_state(plan)


def read_state(plan: dict[str, Any]) -> dict[str, Any] | None:
    """With the file's stamp, by which a later build is noticed."""
    before = stamp(plan["state"])
    state = stored.read(plan["state"])
    if state is not None:
        state["stamp"] = before
    return state


def _required_state(plan: dict[str, Any]) -> dict[str, Any]:
    if not os.path.isdir(plan["root"]):
        raise ImportError(
            f"the editable install of {plan['name']} points at {plan['root']}, which is gone. "
            "Run `pip install -e` where the project is now."
        )
    state = read_state(plan)
    if state is None:
        raise ImportError(
            f"the editable install of {plan['name']} has lost its build dir. Run `pip install -e {plan['root']}` "
            f"again, or `uv sync --reinstall-package {plan['name']}`."
        )
    return state


def _shown(path: str, plan: dict[str, Any]) -> str:
    if os.path.splitdrive(path)[0] != os.path.splitdrive(plan["root"])[0]:
        return path
    return os.path.relpath(path, plan["root"])


def _changed_input(state: dict[str, Any]) -> str | None:
    """A source that has changed, appeared or vanished since the last build, if there is one."""
    for path, (before, digest) in state["inputs"].items():
        if stamp(path) != before and _digest(path) != digest:
            return str(path)
    for path, existed in state["present"].items():
        if os.path.lexists(path) != existed:
            return str(path)
    for folder, (before, known) in state["folders"].items():
        if stamp(folder) in (before, []):
            continue
        for name in sorted(set(os.listdir(folder)).difference(known)):
            for path in _files_at(os.path.join(folder, name)):
                if _would_be_read(path, state):
                    return path
    return None


def _digest(path: str) -> str:
    """A file's hash as the build computes it, to which line endings make no difference."""
    import hashlib

    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return "absent"
    if b"\0" not in data[:_BINARY_WITHIN]:
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest()[:32]


def _files_at(path: str) -> Iterator[str]:
    """A file, or those below a folder. An environment, a build dir or a folder of wheels holds no source."""
    if os.path.isfile(path):
        if not path.endswith((".whl", ".pyc")):
            yield path
        return
    if os.path.islink(path) or not os.path.isdir(path) or os.path.basename(path) == ".git":
        return
    names = os.listdir(path)
    if MARKERS.isdisjoint(names):
        for name in sorted(names):
            yield from _files_at(os.path.join(path, name))


def _would_be_read(path: str, state: dict[str, Any]) -> bool:
    """Whether a glob matches a new file, or a search would find it."""
    import re

    if any(re.match(glob, path.replace(os.sep, "/"), re.DOTALL) for glob in state["globs"]):
        return True
    folder, name = os.path.split(path)
    while folder != os.path.dirname(folder):
        if folder in state["search_dirs"] and name in state["search_names"]:
            return True
        folder, last = os.path.split(folder)
        name = join(last, name)
    return False


def _rebuild(plan: dict[str, Any], state: dict[str, Any], changed: str) -> None:
    import subprocess

    name = plan["name"]
    command = _wheelset_command()
    if command is None:
        raise ImportError(
            f"{name} must be rebuilt, since {changed} changed, and wheelset is not installed. "
            "Run `pip install wheelset`."
        )
    print(f"{name}: rebuilding, since {changed} changed", file=sys.stderr, flush=True)
    command += ["develop", plan["root"], "--refresh", "--python", sys.executable, "--quiet"]
    command += state["arguments"]
    env = _rebuild_environment(state)
    result = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    messages = result.stderr.decode(errors="replace")
    if result.returncode:
        raise ImportError(f"rebuilding {name} failed:\n{messages}")
    sys.stderr.write(messages)


def _wheelset_command() -> list[str] | None:
    import importlib.util
    import shutil

    if importlib.util.find_spec("wheelset"):
        return [sys.executable, "-m", "wheelset"]
    program = shutil.which("wheelset")
    if program:
        return [program]
    return None


def _rebuild_environment(state: dict[str, Any]) -> dict[str, str]:
    """This process's variables, with those that configure a build as they were at install time."""
    env = {}
    for name, value in os.environ.items():
        if not name.startswith("WHEELSET_") and name not in state["unset"]:
            env[name] = value
    env.update(state["env"])
    env["WHEELSET_REBUILDING"] = "1"
    return env
