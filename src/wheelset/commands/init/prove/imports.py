"""Importing every module of the old wheel and of the new, and comparing what came of it."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.diff.side import Side
from wheelset.commands.init.draft import short_list
from wheelset.commands.init.prove.environment import Supplier, make_environment
from wheelset.commands.init.prove.verdict import Verdict
from wheelset.commands.init.timed import run_timed
from wheelset.commands.inspect.formatting import counted
from wheelset.host import report

_SCRIPT = Path(__file__).with_name("import_modules.py")
_SECONDS_FOR_A_MODULE = 120
_MODULE_PATHS = ("PYTHONPATH", "PYTHONHOME")
_MAX_ERROR_LENGTH = 300


class Outcome(NamedTuple):
    error: str | None = None
    names: tuple[str, ...] = ()
    version: str | None = None


def compare_imports(
    old: Side, new: Side, scratch: Path, env: Mapping[str, str], timeout: float, verdict: Verdict
) -> None:
    old_modules = modules_of(old)
    # One that is missing altogether is a lost file already.
    new_modules = {name: is_native for name, is_native in modules_of(new).items() if name in old_modules}
    report.step(f"importing {counted(len(new_modules), 'module')} of each wheel, in a clean environment")
    supplier = Supplier(scratch / "fetched", env)
    outcomes = []
    for label, side in (("old", old), ("new", new)):
        folder = scratch / f"{label}-environment"
        importer = _Importer(make_environment(folder, side, supplier), folder, env, timeout)
        outcomes.append(importer.import_all(new_modules))
    before, after = outcomes

    has_same_version = old.main.id.version == new.main.id.version
    errors: dict[str, list[str]] = {}
    for name, is_native in new_modules.items():
        if before[name].error:
            continue
        if error := after[name].error:
            errors.setdefault(error, []).append(name)
            continue
        # A macro or a source that went missing shows as a missing function.
        if is_native and (lost := sorted(set(before[name].names) - set(after[name].names))):
            verdict.losses.append(f"the module {name} no longer has {short_list(lost)}")
        if has_same_version and before[name].version not in (None, after[name].version):
            verdict.losses.append(
                f"{name}.__version__ was {before[name].version}, and is {after[name].version}"
            )
    for error, names in errors.items():
        verdict.losses.append(f"{short_list(names, 3)} can no longer be imported: {error}")

    verdict.imported = sum(outcome.error is None for outcome in after.values())
    if untested := [name for name in new_modules if before[name].error and after[name].error]:
        verdict.doubts.append(
            f"{short_list(untested)} cannot be imported from either wheel; for {untested[0]}: {after[untested[0]].error}"
        )
    if supplier.unavailable:
        verdict.doubts.append(
            f"the imports ran without {short_list(list(supplier.unavailable))}, which could not be installed"
        )


def modules_of(side: Side) -> dict[str, bool]:
    """Each module's name, and whether it is native."""
    modules: dict[str, bool] = {}
    for path in sorted(side.files):
        folder, file = posixpath.split(path)
        binary = side.binaries.get(path)
        is_native = bool(binary and binary.modules) and file.endswith((".so", ".pyd"))
        stem = file.partition(".")[0] if is_native else file.removesuffix(".py")
        # A __main__ module runs its program as it is imported.
        if stem in (file, "__main__"):
            continue
        parts = [part for part in (*folder.split("/"), stem) if part not in ("", "__init__")]
        if parts and all(part.isidentifier() for part in parts):
            name = ".".join(parts)
            modules[name] = modules.get(name, False) or is_native
    return modules


class _Importer:
    def __init__(self, python: Path, folder: Path, env: Mapping[str, str], timeout: float) -> None:
        self._python = python
        self._folder = folder
        self._env = {name: value for name, value in env.items() if name not in _MODULE_PATHS}
        self._seconds = min(timeout, _SECONDS_FOR_A_MODULE)

    def import_all(self, modules: dict[str, bool]) -> dict[str, Outcome]:
        """A native module gets its own process, so that no other has loaded its libraries for it."""
        groups = [[name] for name, is_native in modules.items() if is_native]
        groups.append([name for name, is_native in modules.items() if not is_native])
        outcomes: dict[str, Outcome] = {}
        for group in groups:
            while pending := [name for name in group if name not in outcomes]:
                outcomes |= self._import(pending)
        return outcomes

    def _import(self, names: list[str]) -> dict[str, Outcome]:
        """The outcomes of one process, which a module may end early."""
        request = self._folder / "names.json"
        results = self._folder / "results"
        request.write_text(json.dumps(names), encoding="utf-8")
        results.write_bytes(b"")
        command = [
            str(self._python),
            "-I",
            "-B",
            str(_SCRIPT),
            str(request),
            str(results),
            str(self._seconds),
        ]
        limit = self._seconds * (len(names) + 1)
        status = run_timed(command, self._folder, self._env, self._folder / "log", limit)

        lines = results.read_text(encoding="utf-8").splitlines()
        outcomes = {name: self._outcome(line) for name, line in zip(names, lines, strict=False)}
        if len(lines) < len(names):
            outcomes[names[len(lines)]] = Outcome(self._why_ended(status))
        return outcomes

    def _outcome(self, line: str) -> Outcome:
        data = json.loads(line)
        if "error" not in data:
            return Outcome(None, tuple(data["names"]), data["version"])
        error = " ".join(data["error"].replace(str(self._folder), "...").split())
        return Outcome(error[:_MAX_ERROR_LENGTH])

    def _why_ended(self, status: int | None) -> str:
        if status is None or b"Timeout (" in (self._folder / "log").read_bytes():
            return f"it took more than {self._seconds:g} seconds"
        if status < 0:
            return f"it crashed with signal {-status}"
        return f"it ended the process with status {status}"
