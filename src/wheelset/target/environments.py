"""Other Pythons and their environments: finding, making, and installing into them."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.user_cache import cache_dir
from wheelset.target import Python
from wheelset.target.python import executable_name

FORMAT = 1


def find_python(wanted: str, env: Mapping[str, str]) -> str:
    """An interpreter, from a version such as 3.12 or 3.13t, a name or a path."""
    if not re.fullmatch(r"3\.\d+(\.\d+)?t?", wanted):
        path = python_in(Path(wanted)) if os.path.isdir(wanted) else process.which(wanted, env)
        if not path or not os.path.isfile(path):
            raise UsageError(
                f"--python names {wanted}, which is not an interpreter",
                "give a version such as 3.12, or a path",
            )
        return os.path.abspath(path)
    number, flavour = wanted.removesuffix("t"), "t" * wanted.endswith("t")
    name = "python" + ".".join(number.split(".")[:2]) + flavour
    pyenv = Path(env.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    places = [
        sys.executable,
        process.which(name, env),
        *sorted(pyenv.glob(f"versions/{number}*/bin/{name}"), reverse=True),
    ]
    places += Path("/opt/python").glob(f"cp*/bin/{name}")
    script = "import sys, sysconfig; print(*sys.version_info[:3], 't' * bool(sysconfig.get_config_var('Py_GIL_DISABLED')), sep='.'); print(sys.executable)"
    commands = [[str(place)] for place in places if place] + [["py", f"-{wanted}"]] * (os.name == "nt")
    for command in commands:
        version, _, executable = (
            (process.try_capture([*command, "-I", "-c", script], env=env) or "").strip().partition("\n")
        )
        if version.startswith(number + ".") and version.strip().rpartition(".")[2] == flavour:
            return executable
    if (uv := find_uv(env)) and (
        found := process.try_capture([uv, "python", "find", "--system", wanted], env=env)
    ):
        return found.strip()
    raise WheelsetError(
        f"Python {wanted} is not installed",
        f"install it, such as with `uv python install {wanted}`, or give its path",
    )


def find_uv(env: Mapping[str, str]) -> str | None:
    return process.which("uv", env)


def python_in(folder: Path) -> Path:
    return folder / ("Scripts" if os.name == "nt" else "bin") / executable_name("python")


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
    from importlib.util import find_spec

    uv = find_uv(env)
    if uv and (prefer_uv or not find_spec("pip")):
        command = [uv, "pip", "install", "--python", str(python)]
    elif find_spec("pip"):
        command = [
            sys.executable,
            "-m",
            "pip",
            "--disable-pip-version-check",
            *["--python", str(python)] * (str(python) != sys.executable),
            "install",
        ]
    else:
        raise WheelsetError("installing needs pip or uv, and neither is present", "run `python -m ensurepip`")
    process.run([*command, *arguments], what="installing", env=env, quiet=quiet)


def build_environment(python: Python, requirements: list[str], env: Mapping[str, str]) -> str:
    """The interpreter of a cached environment that has exactly these requirements."""
    key = hashlib.sha256(
        repr([python.base_prefix, python.version, python.abi, sorted(requirements)]).encode(errors="replace")
    ).hexdigest()[:16]
    # The name marks it as one whose headers are mirrored, so that all Pythons compile against the same paths.
    folder = cache_dir(env) / "environments" / f"build-env-{python.abi}-{key}"
    with storage.locked(folder.with_name(folder.name + ".lock"), str(folder)):
        if not storage.load_state(folder / "wheelset.json", FORMAT) or not python_in(folder).exists():
            report.step(
                f"making a build environment for Python {python.dotted}"
                + f" with {', '.join(requirements)}" * bool(requirements)
            )
            storage.remove_tree(folder)
            make_environment(python.executable, folder, env)
            if requirements:
                install(python_in(folder), requirements, env, prefer_uv=True, quiet=True)
            storage.save_state(folder / "wheelset.json", FORMAT, {"requirements": requirements})
    return str(python_in(folder))
