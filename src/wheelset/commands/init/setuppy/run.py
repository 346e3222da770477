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

from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.tree import is_derived
from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.redaction import hide_credentials

_PROBE = Path(__file__).with_name("probe.py")
_LOG_TAIL_SIZE = 64 << 10
_SHOWN_LINES = 12
_SHOWN_COLUMNS = 300


def run_setup(root: Path, env: Mapping[str, str], timeout: float) -> Observed:
    """Run `probe.py` on a copy of the project, and return its report."""
    scratch = Path(tempfile.mkdtemp(prefix="wheelset-init-")).resolve()
    copy = scratch / "copy" / root.name
    report = scratch / "report.json"
    log = scratch / "log"

    program = "setuptools"
    command = [sys.executable, "-u", "-B", str(_PROBE), str(report)]
    if (root / "setup.py").is_file():
        program = "setup.py"
        command.append("setup.py")

    try:
        _copy_folder(root, root, copy, scratch)
        status = _run(command, copy, env, log, timeout)
        if status == 0 and report.exists():
            observed: Observed = json.loads(report.read_bytes())
            return observed
        output = _log_tail(log, scratch).replace(str(copy), str(root))
        raise _failure(program, status, output, timeout)
    finally:
        with suppress(OSError):
            storage.remove_tree(scratch)


def _copy_folder(folder: Path, root: Path, copy: Path, scratch: Path) -> None:
    """Copy a folder of the project, leaving no link through which setup.py could write to the original."""
    (copy / folder.relative_to(root)).mkdir(parents=True)
    for item in folder.iterdir():
        target = copy / item.relative_to(root)
        real = Path(os.path.realpath(item))
        if item.is_symlink() and real.is_relative_to(root):
            target.symlink_to(copy / real.relative_to(root))
        elif item.is_symlink() and item.is_dir():
            is_ancestor = root.is_relative_to(real) or scratch.is_relative_to(real)
            if not is_ancestor and not is_derived(real):
                shutil.copytree(real, target, symlinks=True)
        elif item.is_dir():
            if item != scratch and not is_derived(item):
                _copy_folder(item, root, copy, scratch)
        elif item.is_file():
            shutil.copy2(item, target)


def _run(command: list[str], cwd: Path, env: Mapping[str, str], log: Path, timeout: float) -> int | None:
    """The command's exit status, or None if time ran out."""
    # With a pipe, a grandchild that kept it open would keep us waiting.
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
        _kill_with_descendants(child)


def _kill_with_descendants(child: subprocess.Popen[bytes]) -> None:
    is_running = child.returncode is None
    if sys.platform == "win32":
        if is_running:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
    else:
        # Descendants may have left the process group, and the group may hold orphans.
        if is_running:
            for pid in list(process.descendants(child.pid)):
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()


def _log_tail(log: Path, scratch: Path) -> str:
    """The end of the output. Of a traceback, only the project's own frames and the error are kept."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_SIZE))
        text = file.read().decode(errors="replace").replace("\r\n", "\n")
    foreign_frame = rf'(?m)^  File "(?!{re.escape(str(scratch))}).*\n(    .*\n)*'
    text = re.sub(foreign_frame, "", text)
    text = text.replace("Traceback (most recent call last):\n", "")
    lines = [line[:_SHOWN_COLUMNS] for line in hide_credentials(text).splitlines() if line.strip()]
    return "\n".join(lines[-_SHOWN_LINES:])


def _failure(program: str, status: int | None, output: str, timeout: float) -> WheelsetError:
    shown = ""
    if output:
        shown = f"; its output ends with:{listing(output.splitlines(), _SHOWN_LINES)}"
    if status is None:
        return WheelsetError(
            f"{program} did not finish in {timeout:g} seconds, and was stopped{shown}",
            "allow more time with --timeout, or disable what it builds or downloads before setup()",
        )
    if status == 0:
        return WheelsetError(
            f"{program} ended without calling setup(){shown}",
            "it is run as `setup.py bdist_wheel`; set the variables that it needs to get as far as setup()",
        )
    if missing := re.search(r"ModuleNotFoundError: No module named '(\w+)", output):
        hint = f"install what provides {missing[1]} for {sys.executable}, and run `wheelset init` again"
    else:
        hint = "correct that, and run `wheelset init` again; it runs on a copy of the project's folder alone"
    if status < 0:
        return WheelsetError(f"{program} was killed by signal {-status}{shown}", hint)
    return WheelsetError(f"{program} failed with status {status}{shown}", hint)
