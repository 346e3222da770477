"""What stands between us and the text that a tool meant to print: colours, line ends and Windows' code pages."""

from __future__ import annotations

import atexit
import re
import sys
from functools import cache

_COLOR = r"\x1b\[[0-9;]*[mK]"
_UTF8_CODE_PAGE = 65001


def plain_output(output: str) -> str:
    """Without colours and carriage returns."""
    return re.sub(_COLOR, "", output).replace("\r", "")


@cache
def use_utf8_console() -> None:
    """Make Windows' console UTF-8 until wheelset ends. It is the user's, and would stay so.

    cl prints its messages and the paths of headers in the console's code page, and Ninja reads them as UTF-8.
    """
    if sys.platform == "win32":
        import ctypes

        kernel = ctypes.windll.kernel32
        atexit.register(kernel.SetConsoleCP, kernel.GetConsoleCP())
        atexit.register(kernel.SetConsoleOutputCP, kernel.GetConsoleOutputCP())
        kernel.SetConsoleOutputCP(_UTF8_CODE_PAGE)
