"""Unity builds: how sources are batched, and what to say when two of them clash."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from wheelset.host.errors import StepFailed
from wheelset.host.languages import language_of
from wheelset.host.terminal import plain_output
from wheelset.produce.ninja.spelling import relative

T = TypeVar("T")

# batches.cmake has the same rule.
_USUAL_BATCH = 4

# How GCC and Clang start a message, and how MSVC and nvcc do.
_LOCATION = r"(?P<file>(?:[A-Za-z]:)?[^\s:(][^:(]*)(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)): "
_CLASH = re.compile(
    _LOCATION + r"error.*(?:[Rr]edefinition|redefined|redeclar|conflict|ambigu|already|multiple definition)"
)
_NAME = re.compile("['\"\u2018]([^'\"\u2018\u2019]+)['\"\u2019]")
_ERROR = re.compile(_LOCATION + "error")
_NOTE = re.compile(_LOCATION + "note")
_EARLIER = re.compile(r"at line \d+ of (.+?)\)")
_FAILED_BATCH = re.compile(r"^FAILED: .*[/\\]unity[-_]\S*\.(?:o|obj) ?$", re.MULTILINE)


def batches(sources: list[T], size: bool | int, cores: int = 1) -> list[list[T]]:
    """Neighbours stay together, so that static objects are still initialised in the order of the sources.

    Left to us, the batches are even in number, as cores are. For more `cores` they are only cut further,
    so that no user's machine joins two sources which the maintainer's kept apart.
    """
    if size is not True:
        return [sources[start : start + size] for start in range(0, len(sources), size)]
    count = 2 * math.ceil(len(sources) / _USUAL_BATCH / 2)
    while count < min(cores, len(sources)):
        count *= 2
    bounds = [len(sources) * index // count for index in range(count + 1)]
    return [sources[start:end] for start, end in pairwise(bounds) if start < end]


@contextmanager
def clashes_explained(root: Path, cwd: Path, key: str) -> Iterator[None]:
    """`cwd` is where the compilers run, and `key` is the one that keeps a source out of the batches."""
    try:
        yield
    except StepFailed as error:
        output = plain_output(error.output)
        if _FAILED_BATCH.search(output):
            error.problems.append(_explanation(output, root, cwd, key))
        raise


def _explanation(output: str, root: Path, cwd: Path, key: str) -> tuple[str, str]:
    def in_project(spelling: str) -> str:
        return relative((cwd / spelling).resolve(), root)

    for name, *spellings in _clashes(output):
        later, earlier = map(in_project, spellings)
        if later == earlier:
            continue
        return (
            f"{earlier} and {later} both declare {name}, and unity compiles them as one file",
            f'rename one of the two, or compile a source alone with {key} = ["{later}"]',
        )
    errors = filter(None, map(_ERROR.match, output.splitlines()))
    source = next((in_project(error["file"]) for error in errors if language_of(error["file"])), None)
    causes = "a name, a macro or a header without a guard"
    if source is None:
        return (
            "what failed is a batch of sources that unity compiles as one file",
            f"if each compiles alone, they clash over {causes}; list one in {key}",
        )
    return (
        f"{source} failed in a batch of sources that unity compiles as one file",
        f'if it compiles alone, it clashes with an earlier one over {causes}; write {key} = ["{source}"]',
    )


def _clashes(output: str) -> Iterator[tuple[str, str, str]]:
    """Each name, with the file that the error is in and one that has it too."""
    lines = output.splitlines()
    for index, line in enumerate(lines):
        error = _CLASH.match(line)
        name = _NAME.search(line)
        if not error or not name:
            continue
        if earlier := _EARLIER.search(line):
            yield name[1], error["file"], earlier[1]
        for following in lines[index + 1 :]:
            if note := _NOTE.match(following):
                yield name[1], error["file"], note["file"]
            elif _ERROR.match(following):
                break
