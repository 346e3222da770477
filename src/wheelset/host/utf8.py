"""Makes file names UTF-8 whatever the locale is, as they are in wheels, in pyproject.toml and in git's answers.

Python fixes the encoding of file names when it starts. So under any other, wheelset starts again in UTF-8 mode.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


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
        from wheelset.host.utf8_child import call_in_child

        result: T = call_in_child(hook.__module__, hook.__name__, args, kwargs)
        return result

    return call
