"""The files that `init` writes: checked, shown, and saved together or not at all."""

from __future__ import annotations

import difflib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.init import document
from wheelset.commands.init.cache_keys import cache_keys
from wheelset.commands.init.draft import Data, Draft, lookup
from wheelset.config.project import Project, load_project, parse_toml
from wheelset.config.reader import FILE
from wheelset.host import storage
from wheelset.host.errors import WheelsetError
from wheelset.host.text import decode

_SHAPES = {
    "build-system": dict, "build-system.requires": list, "build-system.build-backend": str, "project": dict,
    "project.dynamic": list, "tool": dict, "tool.uv": dict, "tool.uv.cache-keys": list, "tool.scikit-build": dict,
}  # fmt: skip


class Existing(NamedTuple):
    """A folder's pyproject.toml, as it was when `init` started."""

    root: Path
    raw: bytes | None
    text: str
    data: Data


class Change(NamedTuple):
    existing: Existing
    files: dict[str, str]
    """pyproject.toml is the last, so that the project is not wheelset's until the rest is there."""
    project: Project


def read_existing(root: Path) -> Existing:
    raw = _bytes(root / FILE)
    text = decode(raw or b"", FILE)
    data = parse_toml(text)
    for path, kind in _SHAPES.items():
        value = lookup(data, path, kind())
        needs_strings = path in ("build-system.requires", "project.dynamic")
        if not isinstance(value, kind) or (
            needs_strings and not all(isinstance(item, str) for item in value)
        ):
            wanted = {dict: "a table", str: "a string"}.get(kind, "a list" + " of strings" * needs_strings)
            raise WheelsetError(
                f"{FILE}: {path} must be {wanted}", "correct it, and run `wheelset init` again"
            )
    return Existing(root, raw, text, data)


def prepare(existing: Existing, draft: Draft) -> Change:
    text = document.rewrite(existing.text, draft, cache_keys(existing.root, draft))
    with tempfile.TemporaryDirectory(prefix="wheelset-init-") as folder:
        Path(folder, FILE).write_bytes(text.encode(errors="replace"))
        try:
            project = load_project(Path(folder))
        except WheelsetError as error:
            error.problems.append(
                (
                    "the translation would not load, so nothing was written",
                    "correct those values in the old configuration, or remove them and add them afterwards",
                )
            )
            raise
    return Change(existing, {**draft.files, FILE: text}, project._replace(root=existing.root))


def as_diff(change: Change) -> str:
    lines: list[str] = []
    for path, text in change.files.items():
        exists = path == FILE and change.existing.raw is not None
        old = change.existing.text.splitlines() if exists else []
        lines += difflib.unified_diff(
            old, text.splitlines(), f"a/{path}" if exists else "/dev/null", f"b/{path}", lineterm=""
        )
    return "\n".join(lines)


def save(change: Change) -> None:
    root, raw = change.existing.root, change.existing.raw
    if _bytes(root / FILE) != raw:
        raise WheelsetError(
            f"{FILE} was edited meanwhile, so nothing was written", "run `wheelset init` again"
        )
    made: list[Path] = []
    try:
        for name, text in change.files.items():
            path = (root / name).resolve()
            made += [item for item in (*reversed(path.parents), path) if not item.exists()]
            keeps_crlf = name == FILE and b"\r\n" in (raw or b"")
            _write(path, (text.replace("\n", "\r\n") if keeps_crlf else text).encode(errors="replace"))
    except BaseException:
        for path in reversed(made):
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise


def _write(path: Path, data: bytes) -> None:
    with storage.Outputs(path.parent) as outputs:
        staged = outputs.add(path.name)
        staged.write_bytes(data)
        if path.exists():
            shutil.copymode(path, staged)


def _bytes(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
