"""Running a setup.py on a copy of its project, for a limited time."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from wheelset.commands.init.draft import Data
from wheelset.commands.init.tree import is_derived
from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError, listing

_PROBE = Path(__file__).with_name("probe.py")
_SHOWN_LINES = 12


def observe(root: Path, env: Mapping[str, str], timeout: float) -> Data:
    """What `probe.py` reports about the project."""
    scratch = Path(tempfile.mkdtemp(prefix="wheelset-init-")).resolve()
    copy, report, log = scratch / "copy" / root.name, scratch / "report.json", scratch / "log"
    script = ["setup.py"] if (root / "setup.py").is_file() else []
    try:
        _copy(root, root, copy, scratch)
        status = _run(
            [sys.executable, "-u", "-B", str(_PROBE), str(report), *script], copy, env, log, timeout
        )
        if status == 0 and report.exists():
            observed: Data = json.loads(report.read_bytes())
            return observed
        output = _last_words(log).replace(str(copy), str(root))
        raise _failure(script[0] if script else "setuptools", status, output, timeout)
    finally:
        with suppress(OSError):
            storage.remove_tree(scratch)


def _copy(root: Path, folder: Path, copy: Path, scratch: Path) -> None:
    """No link in the copy leads back to the project, through which setup.py could write."""
    (copy / folder.relative_to(root)).mkdir(parents=True)
    for item in folder.iterdir():
        target, real = copy / item.relative_to(root), Path(os.path.realpath(item))
        if item.is_symlink() and real.is_relative_to(root):
            target.symlink_to(copy / real.relative_to(root))
        elif item.is_symlink() and item.is_dir():
            if (
                not root.is_relative_to(real)
                and not scratch.is_relative_to(real)
                and not is_derived(str(real))
            ):
                shutil.copytree(real, target, symlinks=True)
        elif item.is_dir():
            if item != scratch and not is_derived(str(item)):
                _copy(root, item, copy, scratch)
        elif item.is_file():
            shutil.copy2(item, target)


def _run(command: list[str], cwd: Path, env: Mapping[str, str], log: Path, timeout: float) -> int | None:
    """The exit status, or None if time ran out. Output goes to a file, which no child can hold us waiting on."""
    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env={**env, "PWD": str(cwd)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return child.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        _end_all(child)


def _end_all(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if child.returncode is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
    else:
        # A negative id is the process group, which holds orphans too. Descendants may have left it.
        for pid in [*(process.descendants(child.pid) if child.returncode is None else ()), -child.pid]:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    child.kill()
    child.wait()


def _last_words(log: Path) -> str:
    """The end of the output. Of a traceback, only the project's own frames and the error are of use."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - (64 << 10)))
        text = file.read().decode(errors="replace").replace("\r\n", "\n")
    own = re.escape(str(log.parent))
    text = re.sub(rf'(?m)^  File "(?!{own}).*\n(    .*\n)*|Traceback \(most recent call last\):\n', "", text)
    return "\n".join(
        line[:300] for line in [line for line in text.splitlines() if line.strip()][-_SHOWN_LINES:]
    )


def _failure(what: str, status: int | None, output: str, timeout: float) -> WheelsetError:
    shown = f"; its output ends with:{listing(output.splitlines(), _SHOWN_LINES)}" if output else ""
    if status is None:
        return WheelsetError(
            f"{what} did not finish in {timeout:g} seconds, and was stopped{shown}",
            "allow more time with --timeout, or disable what it builds or downloads before setup()",
        )
    if status == 0:
        return WheelsetError(
            f"{what} ended without calling setup(){shown}",
            "it is run as `setup.py bdist_wheel`; set the variables that it needs to get as far as setup()",
        )
    ending = f"was killed by signal {-status}" if status < 0 else f"failed with status {status}"
    missing = re.search(r"ModuleNotFoundError: No module named '(\w+)", output)
    hint = (
        f"install what provides {missing[1]} for {sys.executable}, and run `wheelset init` again"
        if missing
        else "correct that, and run `wheelset init` again; it runs on a copy of the project's folder alone"
    )
    return WheelsetError(f"{what} {ending}{shown}", hint)
