"""The old build and the new, each on a copy of the project."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wheelset.commands.init.document import BACKEND
from wheelset.commands.init.draft import lookup
from wheelset.commands.init.setuppy.copy import ProjectCopy
from wheelset.commands.init.setuppy.requirements import provide
from wheelset.commands.init.timed import run_timed
from wheelset.config.project import parse_toml
from wheelset.config.reader import FILE
from wheelset.host import process, report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.git import Checkout
from wheelset.host.redaction import hide_credentials
from wheelset.host.text import read_text
from wheelset.wheel.names import requirement_name

Files = Mapping[str, bytes | None]
"""Files to lay over the copy. None removes one."""

_CALL_HOOK = Path(__file__).with_name("call_hook.py")
# What frontends assume of a project that names no backend.
_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_LEGACY_REQUIRES = ["setuptools>=40.8.0"]
_SHOWN_LINES = 15
_SHOWN_COLUMNS = 300


class BuildFailed(WheelsetError):
    pass


class OutOfTime(WheelsetError):
    """It says nothing about the translation, and so is no loss."""


class Built(NamedTuple):
    wheels: list[Path]
    sdist: Path | None
    sdist_failure: str | None = None
    """Why there is no sdist, or why no wheel came of it."""


def build_old(copy: ProjectCopy, files: Files, env: Mapping[str, str], timeout: float) -> Built:
    _lay_over(copy, files, env)
    backend = _Backend(copy.root, copy.scratch, "the old build", env, timeout)
    out = copy.scratch / "old"
    out.mkdir()
    sdist = None
    failure = None
    report.step("building the sdist and the wheel the old way")
    try:
        backend.provide_for("sdist")
        sdist = out / backend.call("build_sdist", str(out))
    except BuildFailed as error:
        failure = error.problems[0][0]
    # Making an sdist may leave generated files behind, which a user's build would not find.
    copy.reset()
    _lay_over(copy, files, env)
    backend.provide_for("wheel")
    wheel = out / backend.call("build_wheel", str(out))
    return Built([wheel], sdist, failure)


def build_new(copy: ProjectCopy, files: Files, out: Path, env: Mapping[str, str], timeout: float) -> Built:
    """The wheel is built from the sdist, which proves both at the cost of one build."""
    _lay_over(copy, files, env)
    if (copy.top / ".git").is_dir() and not (copy.root / "PKG-INFO").exists():
        # The user will add it too, and until then this is no checkout to wheelset.
        Checkout(copy.root, env).ask("add", "--", FILE)
    env = {**env, "WHEELSET_BUILD_DIR": str(copy.scratch / "build")}
    report.step("building the sdist the new way, and the wheel from it")
    sdist = None
    try:
        backend = _Backend(copy.root, copy.scratch, "the new build of the sdist", env, timeout)
        (sdist,) = backend.run_wheelset(out / "sdist", "--sdist").glob("*.tar.gz")
        unpacked = _unpack(sdist, copy.scratch / "unpacked")
        backend = _Backend(unpacked, copy.scratch, "the new build from its sdist", env, timeout)
        return Built(_new_wheels(backend, out), sdist)
    except BuildFailed as error:
        failure = error.problems[0][0]
    report.step("that failed, so building the wheel from the project itself")
    env = {**env, "WHEELSET_BUILD_DIR": str(copy.scratch / "second-build")}
    backend = _Backend(copy.root, copy.scratch, "the new build", env, timeout)
    return Built(_new_wheels(backend, out), sdist, failure)


def _new_wheels(backend: _Backend, out: Path) -> list[Path]:
    backend.provide_for("wheel", {"release": "true"})
    return sorted(backend.run_wheelset(out / "wheels").glob("*.whl"))


def _unpack(sdist: Path, folder: Path) -> Path:
    with tarfile.open(sdist) as archive:
        # Early releases of Python 3.10 and 3.11 have no filters, and wheelset has just written this archive.
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)
    (top,) = folder.iterdir()
    return top


def _lay_over(copy: ProjectCopy, files: Files, env: Mapping[str, str]) -> None:
    _detach_repository(copy, env)
    for name, content in files.items():
        path = copy.root / name
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content)


def _detach_repository(copy: ProjectCopy, env: Mapping[str, str]) -> None:
    """In a submodule or a linked work tree, .git only points to the repository, which builds must not change."""
    if not (copy.top / ".git").is_file():
        return
    original = Checkout(copy.original, env)
    index = original.ask("rev-parse", "--git-path", "index")
    (copy.top / ".git").unlink()
    if index is None:
        return
    clone = copy.scratch / "clone"
    process.capture(
        ["git", "clone", "-q", "--shared", "--no-checkout", original.top, clone], env=original.env
    )
    (clone / ".git").rename(copy.top / ".git")
    if (copy.original / index).is_file():
        shutil.copy(copy.original / index, copy.top / ".git/index")


class _Backend:
    """The backend that a folder's pyproject.toml names, with its requirements."""

    def __init__(self, root: Path, scratch: Path, what: str, env: Mapping[str, str], timeout: float) -> None:
        data = {}
        if (root / FILE).is_file():
            data = parse_toml(read_text(root / FILE, FILE))
        self._root = root
        self._scratch = scratch
        self._what = what
        self._timeout = timeout
        self._name = lookup(data, "build-system.build-backend", _LEGACY_BACKEND)
        self._path = lookup(data, "build-system.backend-path", [])
        requires = lookup(data, "build-system.requires", _LEGACY_REQUIRES)
        if self._name == BACKEND:
            requires = [line for line in requires if requirement_name(line) != "wheelset"]
        self._env = provide(requires, env)

    def provide_for(self, kind: str, settings: dict[str, str] | None = None) -> None:
        self._env = provide(self.call(f"get_requires_for_build_{kind}", settings), self._env)

    def call(self, hook: str, argument: object) -> Any:
        file = self._scratch / "hook.json"
        call = {"backend": self._name, "path": self._path, "hook": hook, "arguments": [argument]}
        file.write_text(json.dumps(call), encoding="utf-8")
        self._run([str(_CALL_HOOK), str(file)])
        answer = json.loads(file.read_bytes())
        if "value" not in answer:
            raise BuildFailed(f"{self._what} ended before its hook {hook} returned{self._log_tail()}")
        return answer["value"]

    def run_wheelset(self, out: Path, *arguments: str) -> Path:
        # In the project's folder, `-m` would let its modules hide the standard library's.
        self._run(["-m", "wheelset", "build", str(self._root), "-o", str(out), *arguments], self._scratch)
        return out

    def _run(self, arguments: list[str], cwd: Path | None = None) -> None:
        command = [sys.executable, "-u", *arguments]
        cwd = cwd or self._root
        env = {**self._env, "PWD": str(cwd)}
        status = run_timed(command, cwd, env, self._scratch / "log", self._timeout)
        if status is None:
            raise OutOfTime(
                f"{self._what} did not finish in {self._timeout:g} seconds, and was stopped{self._log_tail()}",
                "allow more time with --timeout",
            )
        if status != 0:
            raise BuildFailed(f"{self._what} failed with status {status}{self._log_tail()}")

    def _log_tail(self) -> str:
        text = (self._scratch / "log").read_bytes().decode(errors="replace")
        text = _without_frames(hide_credentials(text)).replace(str(self._root) + os.sep, "")
        lines = [line[:_SHOWN_COLUMNS] for line in text.splitlines() if line.strip()]
        if not lines:
            return ""
        return "; its output ends with:" + listing(lines[-_SHOWN_LINES:], _SHOWN_LINES)


def _without_frames(text: str) -> str:
    """The frames of a traceback through setuptools would push the compiler's message out of sight."""
    return re.sub(r'(?m)^(Traceback \(most recent call last\):\n|  File ".*\n(    .*\n)*)', "", text)
