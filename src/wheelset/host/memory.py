"""Telling from a failed build step's status and output whether memory ran out.

Compilers repeat source lines, file names and `#error` text, so words alone prove nothing. Only a line
that has the whole form of a tool's own fatal message counts.
"""

from __future__ import annotations

import re

from wheelset.host.terminal import plain_output

# SIGKILL, which the kernel sends when memory runs out, as Python and as a shell report it.
_KILLED_STATUSES = (-9, 137)

# A program's name or path. A diagnostic cannot pass for one, since its location holds a colon or "(12)".
_TOOL = r"(?:[A-Za-z]:)?[^\s:()]+"
_LINKER = r"(?:[A-Za-z]:)?(?:[^\s:()]*[/\\-])?ld(?:\.\w+)*"
# MSVC and nvcc's front end start with a tool's name or with "file(line)". GCC quotes source after a bar.
_LOCATION = r"(?:[A-Za-z]:)?[^\s:|][^:|]*"

_FATAL_LINES = (
    # ninja 1.13 and later, make, and bash
    r"FAILED: \[code=(?:137|265)\] ",
    rf"{_TOOL}: \*\*\* \[.*\] (?:Killed(?:: 9)?|Error 137)$",
    rf"{_TOOL}: \*\*\* virtual memory exhausted",
    rf"{_TOOL}: (?:line \d+: )? *\d+ Killed(?:: 9)? ",
    # GCC and binutils
    rf"{_TOOL}: (?:fatal error|internal compiler error): Killed (?:signal terminated program |\(program )",
    rf"{_TOOL}: out of memory allocating \d+ bytes",
    r"virtual memory exhausted: ",
    r"collect2: (?:fatal )?error: \S+ terminated with signal 9 ",
    rf"{_LINKER}: (?:[^\s:]+: )?(?:final link failed: |error adding symbols: )memory exhausted$",
    rf"{_LINKER}: (?:out of memory|memory exhausted)$",
    # Clang and LLD
    rf"{_TOOL}: error: unable to execute command: Killed(?:: 9)?$",
    r"LLVM ERROR: out of memory$",
    # nvcc and the programs that it runs
    r"nvcc error +: '[^']+' died due to signal 9\b",
    r"(?:nvcc|ptxas|nvlink|fatbinary) fatal +: Memory allocation failure$",
    rf"(?:{_LOCATION}: )?[Cc]atastrophic error: out of memory$",
    # MSVC's compiler, in its two passes, and its linker
    rf"{_LOCATION}: fatal error (?:C1060|C1002|LNK1102): ",
)

# Clang before version 17 quotes a source line as it is, above a line that points into it.
_SOURCE_ABOVE_CARET = r"(?m)^.*\n[ \t~]*\^[ \t~]*$"
# Cython quotes several lines as they are, between two rules.
_SOURCE_BETWEEN_RULES = r"(?ms)^-{60}\n\.\.\.\n.*?^-{60}$"


def ran_out_of_memory(status: int, output: str) -> bool:
    if status in _KILLED_STATUSES:
        return True
    lines = _without_quoted_source(output).split("\n")
    fatal_line = re.compile("|".join(_FATAL_LINES))
    if any(fatal_line.match(line) for line in lines):
        return True
    return _shell_reported_a_kill(lines)


def _without_quoted_source(output: str) -> str:
    output = plain_output(output)
    for pattern in (_SOURCE_BETWEEN_RULES, _SOURCE_ABOVE_CARET):
        output = re.sub(pattern, "", output)
    return output


def _shell_reported_a_kill(lines: list[str]) -> bool:
    """Ninja before 1.13 hides a command's status, which leaves only the "Killed" that dash prints."""
    status_is_hidden = False
    for line in lines:
        if line.startswith("FAILED: "):
            status_is_hidden = not line.startswith("FAILED: [code=")
        elif line == "Killed" and status_is_hidden:
            return True
    return False
