"""What the probe has seen so far."""

from __future__ import annotations

import json
import os
import sys
from types import FrameType
from typing import Any, NoReturn

from wheelset.commands.init.setuppy.scenario import Request

Snapshot = dict[str, tuple[int, int]]
"""The size and date of each file, by its path from the project."""

STAND_IN = b"stand-in for "
_BUILD_TOOLS = ("setuptools", "distutils", "wheel", "importlib", "_frozen_importlib", "wheelset")


class Journal:
    def __init__(self, request: Request, report_file: str) -> None:
        self.request = request
        self.scenario = request.scenario
        self.report: dict[str, Any] = {
            "root": request.root,
            "questions": [],
            "variables": {},
            "processes": [],
            "cython_flags": {},
            "cffi_builders": {},
            "cffi_libraries": [],
            "cffi_python_modules": [],
            "skbuild": None,
            "skbuild_arguments": {},
            "package_dirs": {},
            "generated": {},
            "texts": {},
            "other_build": "",
            "downloads": False,
            "script_writes": False,
            "lists_cmake_outputs": False,
            "files": [],
            "wheel": "",
            "members": [],
        }
        self.opened: list[str] = []
        self.scripts_run: list[str] = []
        self.set_by_tools: set[str] = set()
        """The variables that other code than the project's has set."""
        self.distribution: Any = None
        self.stand_ins: set[str] = set()
        """The files that no tool wrote, by their absolute paths."""
        self.snapshot = self.take_snapshot()
        self._report_file = report_file

    def is_inside(self, path: str) -> bool:
        return os.path.abspath(path).startswith(self.request.top + os.sep)

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.request.root).replace(os.sep, "/")

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.request.root, path))

    def is_project_code(self, frame: FrameType) -> bool:
        file = frame.f_globals.get("__file__")
        return isinstance(file, str) and self.is_inside(self.absolute(file))

    def project_is_acting(self) -> bool:
        """Whether the project's code is nearer on the stack than that of the build tools, or the probe's own."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if module.partition(".")[0] in _BUILD_TOOLS and not module.endswith(".reads"):
                return False
            if self.is_project_code(frame):
                return True
            frame = frame.f_back
        return False

    def asked(self, question: str) -> None:
        if question not in self.report["questions"]:
            self.report["questions"].append(question)

    def take_snapshot(self) -> Snapshot:
        found = {}
        for folder, children, names in os.walk(self.request.top):
            children[:] = [name for name in children if name not in (".git", "__pycache__")]
            prefix = self.relative(folder) + "/"
            for name in names:
                status = os.lstat(os.path.join(folder, name))
                found[prefix.removeprefix("./") + name] = (status.st_size, status.st_mtime_ns)
        return found

    def end_phase(self, phase: str) -> None:
        before = self.snapshot
        self.snapshot = self.take_snapshot()
        self.report["generated"] |= dict.fromkeys(changed(before, self.snapshot), phase)

    def write_stand_in(self, path: str) -> None:
        """Its text is like no other file's, so that it can be followed into the wheel."""
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(STAND_IN + os.fsencode(self.relative(path)))
        self.stand_ins.add(path)

    def finish(self, status: int) -> NoReturn:
        """End at once. An exception could be caught by a setup.py that tries again without its extensions."""
        self.report["scripts_run"] = list(dict.fromkeys(self.scripts_run))
        with open(self._report_file, "w", encoding="utf-8") as file:
            json.dump(self.report, file)
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def changed(before: Snapshot, after: Snapshot) -> list[str]:
    return [path for path, status in after.items() if before.get(path) != status]
