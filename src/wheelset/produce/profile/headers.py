"""The headers that cost a build most.

GCC does not say where its time goes. So the likeliest headers are chosen by their size, and each is compiled alone.
"""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from wheelset.host import process
from wheelset.host.launchers import LAUNCHERS
from wheelset.produce.build import Build
from wheelset.produce.ninja.manifest import Manifest
from wheelset.produce.scheduling.compiles import Compile

_MOST_MEASURED = 5
# A header with less than this share of the largest one's bytes is not worth a compile.
_SMALLEST_SHARE = 0.02
# With its value, each names a file that the step writes, or the source, or a file that is compiled ahead of it.
_FLAGS_WITH_FILES = ("-o", "-c", "/c", "-MF", "-MT", "-include")
_MSVC_FLAGS_WITH_FILES = ("/Fo", "/Fd", "/Fp", "/Yu", "/FI")


class HeaderCost(NamedTuple):
    name: str
    seconds: float
    """To compile it alone."""
    users: int


class _Candidate(NamedTuple):
    name: str
    header: str
    users: list[tuple[Compile, Manifest]]

    @property
    def size(self) -> int:
        first, _ = self.users[0]
        return first.includes.total_size([self.header]) * len(self.users)


def costliest_headers(build: Build, compiles: list[tuple[Compile, Manifest]]) -> list[HeaderCost]:
    """Among those that sources include themselves."""
    candidates: dict[tuple[str, str], _Candidate] = {}
    for item, manifest in compiles:
        direct = {
            header: name for source in item.sources for name, header in item.includes.direct(source).items()
        }
        for header, name in direct.items():
            candidate = candidates.setdefault((header, item.language.name), _Candidate(name, header, []))
            candidate.users.append((item, manifest))
    sizes = {key: candidate.size for key, candidate in candidates.items()}
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_MEASURED]
    chosen = [candidates[key] for key in largest if sizes[key] >= sizes[largest[0]] * _SMALLEST_SHARE]
    with ThreadPoolExecutor(build.jobs()) as pool:
        measured = filter(None, pool.map(partial(_measure, build), chosen, count()))
        return sorted(measured, key=lambda cost: cost.seconds * cost.users, reverse=True)


def _measure(build: Build, candidate: _Candidate, number: int) -> HeaderCost | None:
    """None if the header does not compile alone."""
    item, manifest = candidate.users[0]
    source = build.build_dir.scratch / f"header{number}{Path(item.sources[0]).suffix}"
    source.write_bytes(os.fsencode(f'#include "{candidate.header}"\n'))
    words = _compiler_and_flags(item)
    if build.toolchain.is_msvc and not item.language.toolkit:
        words += ["/c", str(source), f"/Fo{source}.obj"]
    else:
        words += ["-c", str(source), "-o", f"{source}.o"]
    start = time.perf_counter()
    if process.try_capture(words, env=manifest.env, cwd=manifest.cwd) is None:
        return None
    return HeaderCost(candidate.name, time.perf_counter() - start, len(candidate.users))


def _compiler_and_flags(item: Compile) -> list[str]:
    """Without the launcher, since a cache's hit would measure nothing. Our scripts are named after theirs."""
    kept: list[str] = []
    words = iter(process.split(item.command, "a compiler's command"))
    for word in words:
        if word in _FLAGS_WITH_FILES:
            next(words, None)
        elif word == "-MD" or word.startswith(_MSVC_FLAGS_WITH_FILES):
            continue
        elif kept or not Path(word).name.startswith(LAUNCHERS):
            kept.append(word)
    return kept
