"""`[[tool.wheelset.commands]]`: any other build system, or a generator."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

from wheelset.config.model import Command
from wheelset.config.rules import AUTO
from wheelset.host import patterns, process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced

FORMAT = 1
_TOOLCHAIN_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")


def run_commands(build: Build, stage: str, earlier: Produced) -> Produced:
    """`earlier` is what the stages before have produced, on which a generator of stubs depends."""
    produced = Produced()
    for index, command in enumerate(build.plan.config.commands):
        if command.stage == stage:
            produced.add(_run(build, command, _state_file(build, index), earlier))
    return produced


def explain_command(build: Build, index: int) -> tuple[str, str]:
    command = build.plan.config.commands[index]
    state = storage.load_state(_state_file(build, index), FORMAT) if build.build_dir.is_current() else {}
    changed = [os.path.relpath(path, build.plan.root) for path in Fingerprints(state.get("files")).changed()]
    if not (command.inputs and command.outputs):
        why = "it always runs, since it does not declare both inputs and outputs"
    elif changed:
        why = f"{', '.join(changed[:5])} changed"
    else:
        why = "no input has changed" if state else "it has not run"
    return f"run `{process.join(command.run)}`", why


def _state_file(build: Build, index: int) -> Path:
    return build.build_dir.root / "commands" / f"{index}.json"


def command_outputs(build: Build) -> set[str]:
    return {str(path) for command in build.plan.config.commands for path in _files(build, command.outputs)}


def _files(build: Build, globs: list[str]) -> list[Path]:
    return patterns.expand_files(build.plan.root, map(build.expand, globs))


def _run(build: Build, command: Command, state_file: Path, earlier: Produced) -> Produced:
    label, state = process.join(command.run), storage.load_state(state_file, FORMAT)
    words = [build.expand(word) for word in command.run]
    variables = _variables(build, command)
    for glob in command.inputs:
        if not glob.startswith("!") and not _files(build, [glob]):
            raise WheelsetError(f'the input "{glob}" of `{label}` matches no file', "correct the pattern")
    outputs = set(_files(build, command.outputs))
    prints = Fingerprints(state.get("files"))
    inputs = {
        str(path): prints.digest(str(path)) for path in _files(build, command.inputs) if path not in outputs
    }
    recipe = [words, command.cwd, variables, [build.plan.env.get(name) for name in _TOOLCHAIN_VARIABLES]]
    upstream = hashlib.sha256(repr(sorted(earlier.inputs.items())).encode(errors="replace")).hexdigest()

    def snapshot() -> dict[str, object]:
        made = {str(path): prints.digest(str(path)) for path in _files(build, command.outputs)}
        return {"recipe": recipe, "upstream": upstream, "inputs": inputs, "outputs": made}

    if command.inputs and command.outputs and state.get("last") == snapshot():
        report.detail(f"`{label}` is up to date")
    else:
        _discard_outputs(state, prints, inputs, recipe)
        state_file.unlink(missing_ok=True)
        _execute(build, command, words, variables, earlier)
    storage.save_state(state_file, FORMAT, {"last": snapshot(), "files": prints.saved})
    return Produced(inputs=inputs, watched=[glob for glob in command.inputs if glob[:1] not in "!{"])


def _discard_outputs(
    state: dict[str, Any], prints: Fingerprints, inputs: dict[str, str], recipe: object
) -> None:
    """make goes by dates and knows nothing of options, so where those would mislead it, its outputs go first."""
    last = state.get("last")
    if not last:
        return
    dates = [os.stat(path).st_mtime_ns for path in last["outputs"] if os.path.exists(path)]
    changed = [path for path, digest in inputs.items() if last["inputs"].get(path) != digest]
    if recipe != last["recipe"] or any(
        os.stat(path).st_mtime_ns <= max(dates, default=0) for path in changed
    ):
        for path, digest in last["outputs"].items():
            # One that somebody has edited since is no longer ours to delete.
            if prints.digest(path) == digest:
                os.unlink(path)


def _execute(
    build: Build, command: Command, words: list[str], variables: dict[str, str], earlier: Produced
) -> None:
    label = process.join(command.run)
    report.step(f"running `{label}`")
    env = {**build.toolchain.env, "MAX_JOBS": str(build.jobs()), **variables}
    env.setdefault("MAKEFLAGS", f"-j{build.jobs()}")
    if earlier.library_dirs:
        # So that a generator can import the extensions, whose run paths are set only later.
        name = {"linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH"}.get(build.target.host.os, "PATH")
        env[name] = os.pathsep.join(filter(None, (*map(str, earlier.library_dirs), env.get(name))))
    process.run(words, what=f"`{label}`", env=env, cwd=build.path(command.cwd))
    for glob in command.outputs:
        if not glob.startswith("!") and not _files(build, [glob]):
            raise WheelsetError(
                f'`{label}` did not make its output "{glob}"',
                "correct outputs, which is relative to the project",
            )


def _variables(build: Build, command: Command) -> dict[str, str]:
    options = {
        name: str(int(value) if isinstance(value, bool) else value)
        for name, value in build.plan.option_values.items()
        if value != AUTO
    }
    return options | {name: build.expand(value) for name, value in command.env.items()}
