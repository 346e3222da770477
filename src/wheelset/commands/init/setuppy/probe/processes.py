"""Recording every program that the old build starts, and standing in for the slow ones."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from wheelset.commands.init.setuppy.command_lines import PKG_CONFIG, is_compiler_call, program_name, signature
from wheelset.commands.init.setuppy.observed import Process
from wheelset.commands.init.setuppy.probe.cmake import CMakeWatcher
from wheelset.commands.init.setuppy.probe.compilers import CompilerWatcher
from wheelset.commands.init.setuppy.probe.journal import Journal, changed
from wheelset.host.other_builds import OTHER_BUILDS

_SHELL_SYNTAX = re.compile(r"[|&;<>$`*?(){}\n]|^\s*\w+=")
# These only answer questions, so the tree need not be compared around them.
_QUERIES = ("git", "uname", *PKG_CONFIG)


def watch(journal: Journal, compilers: CompilerWatcher) -> None:
    watcher = _ProcessWatcher(journal, compilers)
    popen: Any = subprocess.Popen
    start = popen.__init__
    wait = popen.wait

    def starting(child: Any, args: Any, *more: Any, **options: Any) -> None:
        process = watcher.record(_words(args, shell=options.get("shell", False)), options)
        status = watcher.stand_in(process)
        if status is None:
            child.wheelset_ending = watcher.observe(process)
        else:
            args = watcher.exiting_with(status)
            options |= {"shell": False, "executable": None}
        start(child, args, *more, **options)

    def waiting(child: Any, timeout: float | None = None) -> Any:
        status = wait(child, timeout)
        if ending := vars(child).pop("wheelset_ending", None):
            ending(status)
        return status

    popen.__init__ = starting
    popen.wait = waiting
    vars(os)["system"] = lambda command: subprocess.call(command, shell=True)


def _words(args: Any, *, shell: bool) -> list[str]:
    if isinstance(args, str | bytes | os.PathLike):
        args = [args]
    words = [os.fsdecode(word) for word in args]
    if not shell:
        return words
    if _SHELL_SYNTAX.search(words[0]):
        return ["sh", "-c", words[0]]
    return shlex.split(words[0], posix=os.name != "nt") or [""]


class _ProcessWatcher:
    def __init__(self, journal: Journal, compilers: CompilerWatcher) -> None:
        self._journal = journal
        self._compilers = compilers
        self._cmake = CMakeWatcher(journal)
        self._first_env = dict(os.environ)
        self._exits = {0: shutil.which("true"), 1: shutil.which("false")}

    def record(self, argv: list[str], options: dict[str, Any]) -> Process:
        process: Process = {
            "argv": argv,
            "cwd": os.path.abspath(os.fsdecode(options.get("cwd") or ".")),
            "env": self._set_by_script(options.get("env") or os.environ.copy()),
            "role": "other",
            "status": None,
            "extension": self._compilers.extension,
            "wrote": [],
        }
        self._journal.report["processes"].append(process)
        return process

    def _set_by_script(self, env: Mapping[Any, Any]) -> dict[str, str]:
        changes = {str(name): str(value) for name, value in env.items() if self._first_env.get(name) != value}
        return {name: value for name, value in changes.items() if name not in self._journal.set_by_tools}

    def stand_in(self, process: Process) -> int | None:
        """Give the process its role. Returns the status of its stand-in, or None if it must really run."""
        argv = process["argv"]
        name = program_name(argv[0])
        if any(name in other.programs for other in OTHER_BUILDS) and "--version" not in argv:
            self._journal.report["other_build"] = name
            self._journal.finish(0)
        if self._cmake.claims(process):
            return self._cmake.stand_in(process)
        if is_compiler_call(argv):
            process["role"] = "compiler"
            return self._compilers.stand_in(process)
        if self._edits_a_stand_in(process):
            process["role"] = "editor"
            return 0
        if self._journal.scenario.probes_fail and name in PKG_CONFIG:
            return 1
        if signature(argv) in self._journal.request.generators:
            return 0
        return None

    def _edits_a_stand_in(self, process: Process) -> bool:
        paths = {os.path.normpath(os.path.join(process["cwd"], word)) for word in process["argv"][1:]}
        is_copy = program_name(process["argv"][0]) in ("cp", "mv", "ln", "install", "cmake")
        return not is_copy and not paths.isdisjoint(self._journal.stand_ins)

    def observe(self, process: Process) -> Any:
        """The function to call with its status, once it has ended."""
        journal = self._journal
        may_write = process["role"] != "compiler" and program_name(process["argv"][0]) not in _QUERIES
        before = journal.take_snapshot() if may_write else None

        def ending(status: int) -> None:
            process["status"] = status
            if before is not None:
                process["wrote"] = changed(before, journal.take_snapshot())

        return ending

    def exiting_with(self, status: int) -> list[str]:
        # Starting Python for each of a thousand sources would take longer than all the rest.
        if program := self._exits[status]:
            return [program]
        return [sys.executable, "-S", "-c", f"raise SystemExit({status})"]
