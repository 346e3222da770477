"""One run of the probe, for a limited time."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import wheelset
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.setuppy.scenario import Request
from wheelset.commands.init.timed import run_timed
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.redaction import hide_credentials

# Neither the current folder nor wheelset's own may stay on the path, where the old build would import from them.
_START = """
import sys
sys.path[:] = [sys.argv[1], *filter(None, sys.path)]
from wheelset.commands.init.setuppy.probe.main import main
del sys.path[0]
main(*sys.argv[2:])
"""
_LOG_TAIL_SIZE = 64 << 10
_SHOWN_LINES = 12
_SHOWN_COLUMNS = 300


class Run(NamedTuple):
    observed: Observed | None
    """None if the process ended without a report."""
    status: int | None
    """None if time ran out."""
    output: str
    """The end of what it printed."""

    @property
    def built(self) -> Observed | None:
        """The report, if the build gave a wheel."""
        if self.observed and self.observed["wheel"]:
            return self.observed
        return None

    @property
    def reason(self) -> str:
        """Why it failed, in a line."""
        if self.status is None:
            return "it took too long"
        return self.output.rpartition("\n")[2].strip()


class Folders(NamedTuple):
    scratch: Path
    reported_top: Path
    """The report names this in place of the copy that was used, so that all runs can be compared."""
    original: Path
    """The output names this in place of the copy."""


def run_probe(request: Request, folders: Folders, env: Mapping[str, str], timeout: float) -> Run:
    request_file = folders.scratch / "request.json"
    report_file = folders.scratch / "report.json"
    log = folders.scratch / "log"
    request_file.write_text(json.dumps(request._asdict()), encoding="utf-8")
    report_file.unlink(missing_ok=True)

    home = Path(wheelset.__file__).parent.parent
    command = [sys.executable, "-u", "-B", "-c", _START, str(home), str(request_file), str(report_file)]
    status = run_timed(command, folders.scratch, {**env, "PWD": request.root}, log, timeout)
    output = _log_tail(log, folders.scratch).replace(request.root, str(folders.original))
    if not report_file.exists():
        return Run(None, status, output)
    text = report_file.read_text(encoding="utf-8")
    text = text.replace(_in_json(request.top), _in_json(str(folders.reported_top)))
    return Run(json.loads(text), status, output)


def _in_json(path: str) -> str:
    return json.dumps(path)[1:-1]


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


def failure(program: str, run: Run, timeout: float) -> WheelsetError:
    shown = ""
    if run.output:
        shown = f"; its output ends with:{listing(run.output.splitlines(), _SHOWN_LINES)}"
    if run.status is None:
        return WheelsetError(
            f"{program} did not finish in {timeout:g} seconds, and was stopped{shown}",
            "allow more time with --timeout, or disable what it builds or downloads",
        )
    if run.status == 0:
        return WheelsetError(
            f"{program} ended without calling setup(){shown}",
            "it is run as `setup.py bdist_wheel`; set the variables that it needs to get as far as setup()",
        )
    if missing := re.search(r"ModuleNotFoundError: No module named '(\w+)", run.output):
        hint = f"install what provides {missing[1]} for {sys.executable}, and run `wheelset init` again"
    else:
        hint = "correct that, and run `wheelset init` again; the old build must work on this machine"
    if run.status < 0:
        return WheelsetError(f"{program} was killed by signal {-run.status}{shown}", hint)
    return WheelsetError(f"{program} failed with status {run.status}{shown}", hint)
