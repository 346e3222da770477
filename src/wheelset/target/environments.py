"""Other Pythons and their environments: finding, making, and installing into them."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process, report, storage
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.target import Python

FORMAT = 1
_STATE_FILE = "wheelset.json"

# Prints a line such as "3.12.1." or "3.13.0.t", and then the interpreter's path.
_VERSION_SCRIPT = """
import sys, sysconfig
print(*sys.version_info[:3], "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "", sep=".")
print(sys.executable)
"""


class _EnvironmentState(NamedTuple):
    """Written last, so a build environment that has it is complete."""

    requirements: list[str]

    @classmethod
    def load(cls, folder: Path) -> _EnvironmentState | None:
        stored = storage.load_state(folder / _STATE_FILE, FORMAT)
        if "requirements" not in stored:
            return None
        return cls(stored["requirements"])

    def save(self, folder: Path) -> None:
        storage.save_state(folder / _STATE_FILE, FORMAT, self._asdict())


def find_python(wanted: str, env: Mapping[str, str]) -> str:
    """An interpreter, from a version such as 3.12 or 3.13t, a name or a path."""
    match = re.fullmatch(r"(3\.\d+(?:\.\d+)?)(t?)", wanted)
    if match is None:
        return _named_python(wanted, env)
    number, suffix = match.groups()
    for command in _python_commands(number, suffix, env):
        output = process.try_capture([*command, "-I", "-c", _VERSION_SCRIPT], env=env) or ""
        version, _, executable = output.strip().partition("\n")
        if version.startswith(f"{number}.") and version.strip().endswith(f".{suffix}"):
            return executable
    if uv := find_uv(env):
        found = process.try_capture([uv, "python", "find", "--system", wanted], env=env)
        if found:
            return found.strip()
    raise WheelsetError(
        f"Python {wanted} is not installed",
        f"install it, such as with `uv python install {wanted}`, or give its path",
    )


def _named_python(name: str, env: Mapping[str, str]) -> str:
    """The interpreter with this name or path, or the one in this environment's folder."""
    path = python_in(Path(name)) if os.path.isdir(name) else process.which(name, env)
    if not path or not os.path.isfile(path):
        raise UsageError(
            f"--python names {name}, which is not an interpreter", "give a version such as 3.12, or a path"
        )
    return os.path.abspath(path)


def _python_commands(number: str, suffix: str, env: Mapping[str, str]) -> list[list[str]]:
    """The commands that may start this version of Python, best first."""
    major_minor = ".".join(number.split(".")[:2])
    name = f"python{major_minor}{suffix}"
    pyenv = Path(env.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    paths = [
        sys.executable,
        process.which(name, env),
        *sorted(pyenv.glob(f"versions/{number}*/bin/{name}"), reverse=True),
        *Path("/opt/python").glob(f"cp*/bin/{name}"),  # manylinux images
    ]
    commands = [[str(path)] for path in paths if path]
    if os.name == "nt":
        commands.append(["py", f"-{number}{suffix}"])
    return commands


def find_uv(env: Mapping[str, str]) -> str | None:
    return process.which("uv", env)


def python_in(folder: Path) -> Path:
    if os.name == "nt":
        return folder / "Scripts" / "python.exe"
    return folder / "bin" / "python"


def make_environment(python: str, folder: Path, env: Mapping[str, str]) -> Path:
    process.capture(
        [python, "-m", "venv", "--without-pip", folder], env=env, hint="install Python's venv module"
    )
    return python_in(folder)


def install(
    python: str | Path,
    arguments: Sequence[str | Path],
    env: Mapping[str, str],
    *,
    prefer_uv: bool = False,
    quiet: bool = False,
) -> None:
    """Run `pip install` for an interpreter, which need not have pip itself."""
    command = _install_command(str(python), env, prefer_uv)
    if sys.flags.utf8_mode:
        # Otherwise pip would name the installed files in the locale's encoding, or fail to.
        env = {**env, "PYTHONUTF8": "1"}
    process.run([*command, *arguments], what="installing", env=env, quiet=quiet)


def _install_command(python: str, env: Mapping[str, str], prefer_uv: bool) -> list[str]:
    uv = find_uv(env)
    has_pip = find_spec("pip") is not None
    if uv and (prefer_uv or not has_pip):
        return [uv, "pip", "install", "--python", python]
    if not has_pip:
        raise WheelsetError("installing needs pip or uv, and neither is present", "run `python -m ensurepip`")
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    if python != sys.executable:
        command += ["--python", python]
    return [*command, "install"]


def build_environment(
    python: Python, requirements: list[str], env: Mapping[str, str], first: Sequence[str] = ()
) -> str:
    """The interpreter of a cached environment that has exactly these requirements.

    `first` holds the installer's arguments for those of them that come from an index of their own.
    """
    identity = repr([python.base_prefix, python.version, python.abi, sorted(requirements), *first])
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
    # `is_temporary` goes by this name. Its headers are then mirrored, so all Pythons compile against the same paths.
    folder = cache_dir(env) / "environments" / f"build-env-{python.abi}-{digest}"
    with storage.locked(folder.with_name(folder.name + ".lock"), str(folder)):
        if _EnvironmentState.load(folder) is None or not python_in(folder).exists():
            _make_build_environment(python, requirements, folder, env, first)
    return str(python_in(folder))


def _make_build_environment(
    python: Python, requirements: list[str], folder: Path, env: Mapping[str, str], first: Sequence[str]
) -> None:
    message = f"making a build environment for Python {python.dotted}"
    if requirements:
        message += f" with {', '.join(requirements)}"
    report.step(message)
    storage.remove_tree(folder)
    executable = make_environment(python.executable, folder, env)
    if first:
        install(executable, first, env, prefer_uv=True, quiet=True)
    if requirements:
        install(executable, requirements, env, prefer_uv=True, quiet=True)
    _EnvironmentState(requirements).save(folder)
