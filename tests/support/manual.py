"""Runs the code blocks of a page of the manual. CONTRIBUTING.md describes the markers."""

import re
import shlex
from pathlib import PurePosixPath
from typing import NamedTuple

from support.commands import run


class Block(NamedTuple):
    """A code block. The marker above it, if any, says what to do with it, and has flags after commas."""

    action: str
    flags: list[str]
    language: str
    text: str


class Exchange(NamedTuple):
    """A command of a transcript, and the lines that the page shows after it."""

    command: str
    shown: list[str]


def blocks(text):
    found = []
    for marker, language, code in re.findall(r"(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)```", text, re.DOTALL):
        action, *flags = marker.split(", ")
        assert set(flags) <= {"fails", "slow"}, f"unknown flag in <!-- {marker} -->"
        found.append(Block(action, flags, language, code))
    return found


def exchanges(transcript):
    before, *pieces = re.split(r"(?m)^\$ ", transcript)
    assert not before, f"a transcript starts with `$ `, not with {before!r}"
    found = []
    for piece in pieces:
        # A backslash continues the command on the next line.
        command, output = re.split(r"(?<!\\)\n", piece, maxsplit=1)
        found.append(Exchange(command, _lines(output)))
    return found


def matches(shown, printed):
    """Whether the lines agree. `...` stands for any text, or on a line of its own for any number of lines."""
    pattern = ""
    for line in shown:
        if line.strip() == "...":
            pattern += r"(?:.*\n)*?"
        else:
            pattern += ".*".join(map(re.escape, line.split("..."))) + r"\n"
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(printed))))


def _lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def _is_transcript(block):
    return block.action.startswith("run") and block.language == "console"


def _shell(block, log):
    """The shell code for a block. Each command of a transcript leaves its output and status in `log`."""
    quoted = shlex.quote(block.text)
    if _is_transcript(block):
        log.mkdir(parents=True)
        lines = []
        for number, exchange in enumerate(exchanges(block.text)):
            stem = shlex.quote(str(log / str(number)))
            lines.append(f"{{ {exchange.command}\n}} > {stem}.out 2>&1 || touch {stem}.failed")
        return "\n".join(lines)
    if block.action.startswith("run"):
        assert "fails" not in block.flags, "only a console block can be marked as failing"
        return block.text
    if block.action.startswith("write "):
        path = PurePosixPath(block.action.removeprefix("write "))
        return f"mkdir -p {path.parent}\nprintf '%s' {quoted} > {path}"
    if block.action.startswith("append to "):
        return f"printf '\\n%s' {quoted} >> {block.action.removeprefix('append to ')}"
    return ""


def _faults(block, log):
    """Where a transcript differs from what happened."""
    for number, (command, shown) in enumerate(exchanges(block.text)):
        output = log / f"{number}.out"
        if not output.exists():
            yield f"$ {command}\nwas not reached"
            return
        printed = output.read_text("utf-8", errors="replace")
        if output.with_suffix(".failed").exists() and "fails" not in block.flags:
            yield f"$ {command}\nfailed:\n{printed}"
        elif not matches(shown, printed):
            yield "\n".join([f"$ {command}", "is shown with:", *shown, "but printed:", printed])
    if "fails" in block.flags and not any(log.glob("*.failed")):
        yield f"no command failed in:\n{block.text}"


def run_page(page_blocks, folder, logs, env=None):
    """Run the blocks as one shell script in `folder`, and check every transcript."""
    script = ["""trap 'echo "failed: $BASH_COMMAND" >&2' ERR"""]
    for number, block in enumerate(page_blocks):
        script.append(_shell(block, logs / str(number)))
    # Without buffers, stdout and stderr arrive in the order in which a terminal shows them.
    env = {"PYTHONUNBUFFERED": 1, **(env or {})}
    result = run("bash", "-euc", "\n".join(script), cwd=folder, env=env, status=None)

    faults = []
    for number, block in enumerate(page_blocks):
        if _is_transcript(block):
            faults.extend(_faults(block, logs / str(number)))
    if result.returncode != 0:
        faults.append(f"the script stopped:\n{result.stdout}\n{result.stderr}")
    assert not faults, "\n\n".join(faults)
