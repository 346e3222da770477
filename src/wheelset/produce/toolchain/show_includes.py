"""The words with which cl announces each header that it reads.

They are translated, and Ninja knows only the English ones. With others it silently tracks no header.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelset.host import process, storage
from wheelset.host.errors import WheelsetError

_HEADER = "wheelset-probe.h"
# The words, and then a path that is absolute or starts with a dot. Some languages have one colon, and some two.
_LINE = re.compile(rf"^(.*?\S)[ \t]+(?:(?:[A-Za-z]:|\.)?[\\/].*)?{re.escape(_HEADER)}\s*$", re.M | re.ASCII)


def learn_prefix(compiler: list[str], folder: Path, env: Mapping[str, str]) -> str:
    """Compile a file that includes one header. Ninja compares bytes, so those that are not UTF-8 are kept."""
    storage.write_if_changed(folder / _HEADER, "\n")
    storage.write_if_changed(folder / "probe.c", f'#include "{_HEADER}"\nint probe;\n')
    program = process.which(compiler[0], env) or compiler[0]
    command = [os.path.abspath(program), *compiler[1:], "/nologo", "/showIncludes", "/c", "probe.c"]
    output = process.capture(command, env=env, cwd=folder, hint="check that it can compile a C file")
    if line := _LINE.search(output):
        return line[1]
    raise WheelsetError(
        f"{compiler[0]} /showIncludes does not list the headers that it reads, so their changes would be missed",
        "if it is a wrapper, make it pass on the compiler's standard output",
    )
