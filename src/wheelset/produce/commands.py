"""`[[tool.wheelset.commands]]`: any other build system, or a generator."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from wheelset.config.model import Command
from wheelset.config.rules import AUTO
from wheelset.host import patterns, process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce import stored
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced

FORMAT = 1
_TOOLCHAIN_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
_LIBRARY_PATH_VARIABLES = {"linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH"}


class CommandLine(NamedTuple):
    """How a command is run."""

    words: list[str]
    cwd: str
    variables: dict[str, str]
    toolchain: list[str | None]
    """The values of CC, CFLAGS and the like."""


class Snapshot(NamedTuple):
    """Everything that decides whether a command must run again. Files are given with their digests."""

    line: CommandLine
    upstream: str
    """A digest of what the earlier producers read."""
    inputs: dict[str, str]
    outputs: dict[str, str]


class CommandState(NamedTuple):
    """What is kept of a command's last successful run."""

    last: Snapshot
    files: Fingerprints

    @classmethod
    def read(cls, path: Path) -> CommandState | None:
        """None if the file is missing or damaged."""
        data = storage.load_state(path, FORMAT)
        try:
            last = stored.value(data.get("last"), dict)
            words, cwd, variables, toolchain = stored.row(last.get("recipe"), 4)
            line = CommandLine(
                words=stored.list_of(words, str),
                cwd=stored.value(cwd, str),
                variables=stored.dict_of(variables, str),
                toolchain=stored.list_of(toolchain, str | None),
            )
            snapshot = Snapshot(
                line=line,
                upstream=stored.value(last.get("upstream"), str),
                inputs=stored.dict_of(last.get("inputs"), str),
                outputs=stored.dict_of(last.get("outputs"), str),
            )
            return cls(snapshot, stored.fingerprints(data.get("files")))
        except stored.DamagedState:
            return None

    def write(self, path: Path) -> None:
        last = {
            "recipe": list(self.last.line),
            "upstream": self.last.upstream,
            "inputs": self.last.inputs,
            "outputs": self.last.outputs,
        }
        storage.save_state(path, FORMAT, {"last": last, "files": self.files.saved})


def run_commands(build: Build, stage: str, earlier: Produced) -> Produced:
    """Run the commands of a stage. `earlier` is what has been produced so far, which a stub generator reads."""
    produced = Produced()
    for index, command in enumerate(build.plan.config.commands):
        if command.stage == stage:
            produced.add(_run_if_needed(build, command, _state_file(build, index), earlier))
    return produced


def explain_command(build: Build, index: int) -> tuple[str, str]:
    """The step that a command is, and why it would or would not run."""
    command = build.plan.config.commands[index]
    step = f"run `{process.join(command.run)}`"
    if not _can_be_skipped(command):
        return step, "it always runs, since it does not declare both inputs and outputs"
    state = CommandState.read(_state_file(build, index))
    if state is None or not build.build_dir.is_current():
        return step, "it has not run"
    changed = build.build_dir.changed_files(state.files)
    if not changed:
        return step, "no input has changed"
    names = [os.path.relpath(path, build.plan.root) for path in changed[:5]]
    return step, f"{', '.join(names)} changed"


def command_outputs(build: Build) -> set[str]:
    """The existing files that commands declare as their outputs."""
    outputs = set()
    for command in build.plan.config.commands:
        outputs.update(_files(build, command.outputs))
    return outputs


def _state_file(build: Build, index: int) -> Path:
    return build.build_dir.root / "commands" / f"{index}.json"


def _can_be_skipped(command: Command) -> bool:
    return bool(command.inputs and command.outputs)


def _files(build: Build, globs: list[str]) -> list[str]:
    expanded = [build.expand(glob) for glob in globs]
    return [str(path) for path in patterns.expand_files(build.plan.root, expanded)]


def _unmatched(build: Build, globs: list[str]) -> str | None:
    """The first glob that matches no file, exclusions aside."""
    for glob in globs:
        if not glob.startswith("!") and not _files(build, [glob]):
            return glob
    return None


def _run_if_needed(build: Build, command: Command, state_file: Path, earlier: Produced) -> Produced:
    label = process.join(command.run)
    glob = _unmatched(build, command.inputs)
    if glob is not None:
        raise WheelsetError(f'the input "{glob}" of `{label}` matches no file', "correct the pattern")

    state = CommandState.read(state_file)
    files = state.files if state else Fingerprints()
    now = _take_snapshot(build, command, files, earlier)
    if state and _can_be_skipped(command) and state.last == now:
        report.detail(f"`{label}` is up to date")
    else:
        if state and _dates_would_mislead(state.last, now):
            _discard_outputs(state)
        state_file.unlink(missing_ok=True)
        _execute(build, command, now.line, earlier)
        now = now._replace(outputs=_digests(_files(build, command.outputs), files))
    CommandState(now, files).write(state_file)

    watched = [glob for glob in command.inputs if not glob.startswith(("!", "{"))]
    return Produced(inputs=now.inputs, watched=watched)


def _take_snapshot(build: Build, command: Command, files: Fingerprints, earlier: Produced) -> Snapshot:
    line = CommandLine(
        words=[build.expand(word) for word in command.run],
        cwd=command.cwd,
        variables=_variables(build, command),
        toolchain=[build.plan.env.get(name) for name in _TOOLCHAIN_VARIABLES],
    )
    upstream = repr(sorted(earlier.inputs.items())).encode(errors="replace")
    outputs = _digests(_files(build, command.outputs), files)
    inputs = [path for path in _files(build, command.inputs) if path not in outputs]
    return Snapshot(line, hashlib.sha256(upstream).hexdigest(), _digests(inputs, files), outputs)


def _digests(paths: list[str], files: Fingerprints) -> dict[str, str]:
    return {path: files.digest(path) for path in paths}


def _variables(build: Build, command: Command) -> dict[str, str]:
    """The options, with switches as 1 or 0, and the command's own variables."""
    variables = {}
    for name, value in build.plan.option_values.items():
        if isinstance(value, bool):
            variables[name] = str(int(value))
        elif value != AUTO:
            variables[name] = str(value)
    for name, text in command.env.items():
        variables[name] = build.expand(text)
    return variables


def _dates_would_mislead(last: Snapshot, now: Snapshot) -> bool:
    """Whether make would miss a change, since it goes by dates and knows nothing of options."""
    if now.line != last.line:
        return True
    dates = [os.stat(path).st_mtime_ns for path in last.outputs if os.path.exists(path)]
    newest_output = max(dates, default=0)
    changed = [path for path, digest in now.inputs.items() if last.inputs.get(path) != digest]
    return any(os.stat(path).st_mtime_ns <= newest_output for path in changed)


def _discard_outputs(state: CommandState) -> None:
    for path, digest in state.last.outputs.items():
        # An output that somebody has edited since is no longer ours to delete.
        if state.files.digest(path) == digest:
            os.unlink(path)


def _execute(build: Build, command: Command, line: CommandLine, earlier: Produced) -> None:
    label = process.join(command.run)
    report.step(f"running `{label}`")
    env = _environment(build, line, earlier)
    process.run(line.words, what=f"`{label}`", env=env, cwd=build.path(command.cwd))
    glob = _unmatched(build, command.outputs)
    if glob is not None:
        raise WheelsetError(
            f'`{label}` did not make its output "{glob}"',
            "correct outputs, which is relative to the project",
        )


def _environment(build: Build, line: CommandLine, earlier: Produced) -> dict[str, str]:
    jobs = build.jobs()
    env = {**build.toolchain.env, "MAX_JOBS": str(jobs), **line.variables}
    env.setdefault("MAKEFLAGS", f"-j{jobs}")
    if earlier.library_dirs:
        # A generator may import the extensions, whose run paths are set only later.
        variable = _LIBRARY_PATH_VARIABLES.get(build.target.host.os, "PATH")
        folders = [str(folder) for folder in earlier.library_dirs]
        if env.get(variable):
            folders.append(env[variable])
        env[variable] = os.pathsep.join(folders)
    return env
