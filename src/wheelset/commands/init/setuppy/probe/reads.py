"""Watching which files and variables the project's code uses."""

from __future__ import annotations

import linecache
import os
import re
import sys
from types import FrameType
from typing import Any

from wheelset.commands.init.setuppy.probe.journal import Journal

# The standard library's functions that look up one variable on behalf of their caller.
_LOOKUP_FUNCTIONS = ("get", "getenv", "__contains__", "setdefault", "pop")
_LOOKUP_MODULES = ("os", "collections.abc")
_STRING = re.compile(r"""(["'])([^"'\n]*)\1""")
_NEAR_LINES = 3
_WRITING_EVENTS = ("os.mkdir", "os.rename", "os.symlink", "os.link")
_LISTING_EVENTS = ("os.listdir", "os.scandir")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def watch(journal: Journal) -> None:
    sys.addaudithook(lambda event, arguments: _audit(journal, event, arguments))
    _watch_variables(journal)


def _audit(journal: Journal, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        _opened(journal, arguments[0], arguments[2])
    elif event == "exec" and _is_inside(journal, getattr(arguments[0], "co_filename", None)):
        journal.scripts_run.append(journal.relative(arguments[0].co_filename))
    elif event in _WRITING_EVENTS and _is_inside(journal, arguments[0]) and journal.project_is_acting():
        journal.report["script_writes"] = True
    elif event in _LISTING_EVENTS and _cmake_has_built(journal) and journal.project_is_acting():
        journal.report["lists_cmake_outputs"] = True
    elif event == "urllib.Request" or (event == "socket.getaddrinfo" and arguments[0] not in _LOOPBACK):
        journal.report["downloads"] = True
        if journal.request.is_rerun:
            raise OSError("wheelset lets setup.py download only in its first run")


def _is_inside(journal: Journal, path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    text = os.fsdecode(path)
    return not text.startswith("<") and journal.is_inside(text)


def _opened(journal: Journal, path: Any, flags: int) -> None:
    if not _is_inside(journal, path):
        return
    if not flags & (os.O_WRONLY | os.O_RDWR):
        journal.opened.append(journal.relative(os.fsdecode(path)))
    elif journal.project_is_acting():
        journal.report["script_writes"] = True


def _cmake_has_built(journal: Journal) -> bool:
    return any(process["role"] == "cmake-build" for process in journal.report["processes"])


def _watch_variables(journal: Journal) -> None:
    """Record those that the project's own code reads by name, unless it has set them itself.

    Those that its libraries read are left out, and so is a copy of the whole environment.
    """
    environ: Any = type(os.environ)
    get_item = environ.__getitem__
    set_item = environ.__setitem__
    assigned = set()
    copying = _Copying(environ)

    def getting(self: Any, key: Any) -> Any:
        frame = sys._getframe(1)
        while _is_lookup(frame) and frame.f_back:
            frame = frame.f_back
        name = os.fsdecode(key)
        if name not in assigned and journal.is_project_code(frame) and not copying.is_under_way(frame):
            near = journal.report["variables"].setdefault(name, [])
            near += [text for text in _strings_near(frame) if text not in near and text != name]
        return get_item(self, key)

    def setting(self: Any, key: Any, value: Any) -> None:
        assigned.add(os.fsdecode(key))
        if not journal.project_is_acting():
            journal.set_by_tools.add(os.fsdecode(key))
        set_item(self, key, value)

    environ.__getitem__ = getting
    environ.__setitem__ = setting


def _is_lookup(frame: FrameType) -> bool:
    return frame.f_code.co_name in _LOOKUP_FUNCTIONS and frame.f_globals.get("__name__") in _LOOKUP_MODULES


class _Copying:
    """`dict(os.environ)` asks for the keys, and then looks up each of them in the same instruction."""

    def __init__(self, environ: Any) -> None:
        self._instruction: object = None
        keys = environ.keys

        def listing(variables: Any) -> Any:
            caller = sys._getframe(1)
            self._instruction = (caller.f_code, caller.f_lasti)
            return keys(variables)

        environ.keys = listing

    def is_under_way(self, frame: FrameType) -> bool:
        return self._instruction == (frame.f_code, frame.f_lasti)


def _strings_near(frame: FrameType) -> list[str]:
    numbers = range(frame.f_lineno, frame.f_lineno + _NEAR_LINES)
    text = "".join(linecache.getline(frame.f_code.co_filename, number) for number in numbers)
    return [match[2] for match in _STRING.finditer(text)]
