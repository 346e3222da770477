"""Makes a Ninja build follow the files' contents where their dates mislead, and learns what the compilers read."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wheelset.host import process, report, storage
from wheelset.host.fingerprints import Fingerprints, stamp_of
from wheelset.host.languages import HEADER_SUFFIXES
from wheelset.produce import stored
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced, globs_beside, list_watched

FORMAT = 1
_STATE = "wheelset-inputs.json"
_INDENT = "    "


@dataclass
class NinjaState:
    """What the last successful build in a folder read."""

    log: list[list[int] | list[str]] = field(default_factory=list)
    """The stamps of Ninja's log and of build.ninja, and the targets. While they hold, so does the rest."""
    direct: list[str] = field(default_factory=list)
    """The inputs that build.ninja names, as it spells them."""
    watched: list[str] = field(default_factory=list)
    """Globs in which a new header could hide one that was read."""
    listing: list[str] = field(default_factory=list)
    """The files that those globs matched."""
    inputs: Fingerprints = field(default_factory=Fingerprints)

    @classmethod
    def read(cls, folder: Path) -> NinjaState:
        """A missing or damaged file reads as the state before any build."""
        data = storage.load_state(folder / _STATE, FORMAT)
        try:
            return cls(
                log=stored.value(data.get("log"), list),
                direct=stored.list_of(data.get("direct"), str),
                watched=stored.list_of(data.get("watched"), str),
                listing=stored.list_of(data.get("listing"), str),
                inputs=stored.fingerprints(data.get("inputs")),
            )
        except stored.DamagedState:
            return cls()

    def as_json(self) -> dict[str, object]:
        return {
            "listing": self.listing,
            "log": self.log,
            "direct": self.direct,
            "watched": self.watched,
            "inputs": dict(self.inputs.saved),
        }

    def write(self, folder: Path) -> None:
        storage.save_state(folder / _STATE, FORMAT, self.as_json())


class NinjaBuild:
    """A folder that holds a build.ninja, whose paths are relative to `cwd`."""

    def __init__(
        self, build: Build, program: str, folder: Path, cwd: Path, env: Mapping[str, str], state: NinjaState
    ) -> None:
        self.command = [program, "-f", relative(folder / "build.ninja", cwd)]
        self.state = state
        self._build = build
        self._folder = folder
        self._cwd = cwd
        self._env = env
        self._on_disk = state.as_json()

    @classmethod
    def open(cls, build: Build, program: str, folder: Path, cwd: Path, env: Mapping[str, str]) -> NinjaBuild:
        return cls(build, program, folder, cwd, env, NinjaState.read(folder))

    def discard_dead(self) -> None:
        """Remove the outputs of rules that no longer exist."""
        self._tool("cleandead")

    def discard_stale(self) -> None:
        """Remove what was made from a changed file. Ninja would not notice a change with an older date."""
        changed = {*self.state.inputs.changed(), *self._hidden_headers()}
        if not changed:
            return
        report.detail(f"changed since the last build: {', '.join(sorted(changed)[:10])}")
        for output in self._made_from(changed):
            if Path(output).is_relative_to(self._folder) and os.path.isfile(output):
                os.unlink(output)
        self._save()

    def _hidden_headers(self) -> list[str]:
        """The headers that share their name with a new file, which the compiler may now find first."""
        listing = list_watched(self._build.plan.root, self.state.watched)
        added = set(listing).difference(self.state.listing)
        self.state.listing = listing
        if not added:
            return []
        names = {os.path.basename(path) for path in added}
        return [path for path in self.state.inputs.saved if os.path.basename(path) in names]

    def _made_from(self, changed: set[str]) -> set[str]:
        outputs = set()
        for output, inputs in self._dependencies().items():
            if not changed.isdisjoint(inputs):
                outputs.add(output)
        for spelling in self.state.direct:
            if self._absolute(spelling) in changed:
                outputs.update(self._outputs_of(spelling))
        return outputs

    def _outputs_of(self, spelling: str) -> list[str]:
        section = self._tool("query", spelling).partition("  outputs:")[2]
        outputs = re.findall(rf"^{_INDENT}(\S.*)$", section, re.MULTILINE)
        return [self._absolute(output) for output in outputs]

    def record(self, targets: list[str], include_dirs: Sequence[Path] = ()) -> Produced:
        """After a build, note what it read, and where a new header could hide one of those files."""
        state = self.state
        log: list[list[int] | list[str]] = [
            stamp_of(self._folder / ".ninja_log"),
            stamp_of(self._folder / "build.ninja"),
            targets,
        ]
        if log != state.log:
            state.log = log
            state.direct = self._direct_inputs(targets)
            named = {self._absolute(spelling) for spelling in state.direct}
            state.inputs.track(sorted(named | self._included_files()))
            state.watched = self._header_globs(include_dirs)
            state.listing = list_watched(self._build.plan.root, state.watched)
        self._save()
        return Produced(inputs=state.inputs.digests(), watched=state.watched)

    def _direct_inputs(self, targets: list[str]) -> list[str]:
        output = process.capture([*self.command, "-t", "inputs", *targets], env=self._env, cwd=self._cwd)
        spellings = [_unquote(line) for line in output.splitlines() if line]
        return [spelling for spelling in spellings if self._is_input(self._absolute(spelling))]

    def _included_files(self) -> set[str]:
        paths: set[str] = set()
        for inputs in self._dependencies().values():
            paths.update(inputs)
        return {path for path in paths if self._is_input(path)}

    def _header_globs(self, include_dirs: Sequence[Path]) -> list[str]:
        paths = list(self.state.inputs.saved)
        # An include dir is watched even if nothing was read from it.
        paths += [str(folder / "any.h") for folder in include_dirs]
        own = [Path(path) for path in paths if "site-packages" not in path and self._build.is_source(path)]
        suffixes = {path.suffix for path in own if path.suffix in HEADER_SUFFIXES}
        return globs_beside(self._build.plan.root, own, suffixes | {".h"})

    def _is_input(self, path: str) -> bool:
        """Whether it is a file that this build did not make."""
        return not path.startswith(os.path.join(self._folder, "")) and os.path.isfile(path)

    def _save(self) -> None:
        current = self.state.as_json()
        if current != self._on_disk:
            self.state.write(self._folder)
            self._on_disk = current

    def _dependencies(self) -> dict[str, list[str]]:
        """For each output, the files that its compiler reported reading."""
        found: dict[str, list[str]] = {}
        inputs: list[str] = []
        # A large build lists the same headers millions of times, so each line is made absolute once.
        absolute: dict[str, str] = {}
        for line in self._tool("deps").splitlines():
            if line.startswith(_INDENT):
                path = absolute.get(line)
                if path is None:
                    path = self._absolute(line.removeprefix(_INDENT))
                    absolute[line] = path
                inputs.append(path)
            elif line:
                output = line.rpartition(": #deps")[0]
                inputs = []
                found[self._absolute(output)] = inputs
        return found

    def _absolute(self, path: str) -> str:
        # The system follows links before it goes up a folder.
        base = self._real_cwd if path.startswith("..") else self._cwd
        return os.path.normpath(os.path.join(base, path))

    @cached_property
    def _real_cwd(self) -> Path:
        return self._cwd.resolve()

    def _tool(self, *arguments: str) -> str:
        """The output of one of Ninja's tools, or nothing if it fails."""
        return process.try_capture([*self.command, "-t", *arguments], env=self._env, cwd=self._cwd) or ""


def _unquote(line: str) -> str:
    if line.startswith(("'", '"')):
        return process.split(line, "a path")[0]
    return line


def relative(path: Path, cwd: Path) -> str:
    """A path as Ninja spells it: relative if it is inside `cwd`, and with forward slashes."""
    if path.is_relative_to(cwd):
        return path.relative_to(cwd).as_posix()
    return path.as_posix()


def explain_ninja(build: Build, folder: Path) -> str:
    """Why a build in this folder would or would not compile anything."""
    state = NinjaState.read(folder)
    if not state.log or not build.build_dir.is_current():
        return "it has not been built"
    changed = build.build_dir.changed_files(state.inputs)
    if not changed:
        return "no source has changed"
    names = [relative(Path(path), build.plan.root) for path in changed[:5]]
    return f"{', '.join(names)} changed"
