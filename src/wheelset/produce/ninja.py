"""Keeps a Ninja build honest where dates lie, and learns from it what the compilers read."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.fingerprints import Fingerprints, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced, globs_beside, list_watched

FORMAT = 1
_STATE = "wheelset-inputs.json"


class NinjaBuild:
    def __init__(self, build: Build, program: str, folder: Path, cwd: Path, env: Mapping[str, str]) -> None:
        """`folder` holds build.ninja, whose paths are relative to `cwd`."""
        self.command = [program, "-f", relative(folder / "build.ninja", cwd)]
        self._build, self._folder, self._cwd, self._env = build, folder, cwd, env
        self._real_cwd = cwd.resolve()
        self._state_file = folder / _STATE
        self._state = storage.load_state(self._state_file, FORMAT)
        self._saved = dict(self._state)
        self.inputs = Fingerprints(self._state.get("inputs"))

    def discard_stale(self) -> None:
        """Remove what was made from a file that has changed. Its date may be older, and then Ninja would not notice."""
        changed = {*self.inputs.changed(), *self._hidden_headers()}
        if not changed:
            return
        report.detail(f"changed since the last build: {', '.join(sorted(changed)[:10])}")
        stale = {output for output, inputs in self._dependencies().items() if not changed.isdisjoint(inputs)}
        for spelling in self._state.get("direct", []):
            if self._absolute(spelling) in changed:
                answer = self._tool("query", spelling) or ""
                stale.update(
                    map(
                        self._absolute,
                        re.findall(r"^    (\S.*)$", answer.partition("  outputs:")[2], re.MULTILINE),
                    )
                )
        for output in stale:
            if Path(output).is_relative_to(self._folder) and os.path.isfile(output):
                os.unlink(output)
        self._save()

    def _hidden_headers(self) -> list[str]:
        """Those with a namesake that is new, and that the compiler may find first. Ninja cannot know of that."""
        listing = list_watched(self._build.plan.root, self._state.get("watched", []))
        new = {os.path.basename(path) for path in set(listing).difference(self._state.get("listing", []))}
        self._state["listing"] = listing
        return [path for path in self.inputs.saved if os.path.basename(path) in new] if new else []

    def discard_dead(self) -> None:
        """Remove the outputs of rules that no longer exist."""
        self._tool("cleandead")

    def record(self, targets: list[str], include_dirs: Sequence[Path] = ()) -> Produced:
        """What was read, and where a new header could hide one of those."""
        log = [stamp_of(self._folder / name) for name in (".ninja_log", "build.ninja")] + [targets]
        if log != self._state.get("log"):
            lines = process.capture(
                [*self.command, "-t", "inputs", *targets], env=self._env, cwd=self._cwd
            ).splitlines()
            direct = [
                process.split(line, "a path")[0] if line[0] in "'\"" else line for line in lines if line
            ]
            direct = [spelling for spelling in direct if self._is_source(self._absolute(spelling))]
            read = {path for inputs in self._dependencies().values() for path in inputs}
            self.inputs.track(sorted({*map(self._absolute, direct), *filter(self._is_source, read)}))
            self._state |= {"log": log, "direct": direct, **self._header_places(include_dirs)}
        self._save()
        return Produced(inputs=self.inputs.digests(), watched=self._state.get("watched", []))

    def _header_places(self, include_dirs: Sequence[Path]) -> dict[str, list[str]]:
        paths = (*self.inputs.saved, *(str(folder / "any.h") for folder in include_dirs))
        own = [Path(path) for path in paths if "site-packages" not in path and self._build.is_source(path)]
        suffixes = {".h", *(path.suffix for path in own if path.suffix in HEADER_SUFFIXES)}
        watched = globs_beside(self._build.plan.root, own, suffixes)
        return {"watched": watched, "listing": list_watched(self._build.plan.root, watched)}

    def _is_source(self, path: str) -> bool:
        return not path.startswith(os.path.join(self._folder, "")) and os.path.isfile(path)

    def _save(self) -> None:
        state = self._state | {"inputs": dict(self.inputs.saved)}
        if state != self._saved:
            storage.save_state(self._state_file, FORMAT, state)
            self._saved = state

    def _dependencies(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        inputs: list[str] = []
        absolute: dict[str, str] = {}
        for line in (self._tool("deps") or "").splitlines():
            if line.startswith("    "):
                inputs.append(absolute.get(line) or absolute.setdefault(line, self._absolute(line[4:])))
            elif line:
                inputs = found[self._absolute(line.rpartition(": #deps")[0])] = []
        return found

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._real_cwd if path.startswith("..") else self._cwd, path))

    def _tool(self, *arguments: str) -> str | None:
        return process.try_capture([*self.command, "-t", *arguments], env=self._env, cwd=self._cwd)


def relative(path: Path, cwd: Path) -> str:
    return (path.relative_to(cwd) if path.is_relative_to(cwd) else path).as_posix()


def explain_ninja(build: Build, folder: Path) -> str:
    root = build.plan.root
    state = storage.load_state(folder / _STATE, FORMAT)
    if "log" not in state or not build.build_dir.is_current():
        return "it has not been built"
    changed = [relative(Path(path), root) for path in Fingerprints(state["inputs"]).changed()]
    return f"{', '.join(changed[:5])} changed" if changed else "no source has changed"
