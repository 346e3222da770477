"""Makes file names UTF-8 whatever the locale is, as they are in wheels, in pyproject.toml and in git's answers.

Python fixes the encoding of file names when it starts. So under any other, wheelset starts again in UTF-8 mode.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The frontend may have changed the import path, to isolate the build or to find a backend in the tree.
_SERVE = "import sys; sys.path[:] = sys.argv[2:]; from wheelset.host.utf8 import serve; serve(sys.argv[1])"


def _is_needed() -> bool:
    return sys.getfilesystemencoding() != "utf-8" and bool(sys.executable) and os.name == "posix"


def restart_if_needed() -> None:
    """Replace this process with the same command in UTF-8 mode."""
    # With the option given already, it says "utf8=0", and starting again would change nothing.
    if _is_needed() and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def python_options() -> list[str]:
    """What makes another Python read file names as this one does. The mode is not inherited."""
    if sys.flags.utf8_mode:
        return ["-X", "utf8"]
    return []


def in_utf8_mode(hook: Callable[P, T]) -> Callable[P, T]:
    """A hook runs in the frontend's process, which is not ours to replace, so it gets a child if it needs one."""

    @wraps(hook)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if not _is_needed():
            return hook(*args, **kwargs)
        request = [hook.__module__, hook.__name__, _respelled(args), _respelled(kwargs)]
        result: T = _call_in_child(request)
        return result

    return call


def _respelled(value: Any) -> Any:
    """Arguments as Python would have read them from a command line in UTF-8 mode."""
    if isinstance(value, Mapping):
        return {key: _respelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_respelled(item) for item in value]
    if not isinstance(value, str | os.PathLike):
        return value
    try:
        return os.fsencode(value).decode(errors="surrogateescape")
    except UnicodeEncodeError:
        # The locale cannot spell it, so it never was bytes.
        return os.fspath(value)


def _call_in_child(request: list[Any]) -> Any:
    import subprocess
    import tempfile

    from wheelset.host.boundary import boundary

    with boundary(), tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        mailbox = Path(folder, "call.json")
        mailbox.write_text(json.dumps(request), encoding="ascii")
        with subprocess.Popen([sys.executable, "-X", "utf8", "-c", _SERVE, mailbox, *sys.path]) as child:
            try:
                status = child.wait()
            except KeyboardInterrupt:
                child.terminate()
                child.wait()
                raise
        if status:
            raise SystemExit(status)
        return json.loads(mailbox.read_bytes())


def serve(mailbox: str) -> None:
    """The child's side: make the call that the file describes, and put the result in its place."""
    module, name, args, kwargs = json.loads(Path(mailbox).read_bytes())
    result = getattr(import_module(module), name)(*args, **kwargs)
    Path(mailbox).write_text(json.dumps(result), encoding="ascii")
