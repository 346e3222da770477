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
from wheelset.commands.init.draft import Draft
from wheelset.commands.init.existing import Existing, read_raw
from wheelset.config.project import Project, load_project
from wheelset.config.reader import FILE
from wheelset.host import storage
from wheelset.host.errors import WheelsetError


class Change(NamedTuple):
    existing: Existing
    draft: Draft
    files: dict[str, str]
    """The text of each file. pyproject.toml is last, so that it never names files that are not there yet."""
    project: Project
    """The project as it will load once the files are written."""
    is_buildable: bool = True
    """False if a build is known to stop until the user has done something."""


def prepare(existing: Existing, draft: Draft) -> Change:
    """Turn a draft into the text of files, and check that the new pyproject.toml loads."""
    text = document.rewrite(existing.text, draft, cache_keys(existing.root, draft))
    project = _load_trial(text)._replace(root=existing.root)
    return Change(existing, draft, {**draft.files, FILE: text}, project, not project.config.unfinished)


def _load_trial(text: str) -> Project:
    with tempfile.TemporaryDirectory(prefix="wheelset-init-") as folder:
        Path(folder, FILE).write_bytes(text.encode(errors="replace"))
        try:
            return load_project(Path(folder))
        except WheelsetError as error:
            message = "the translation would not load, so nothing was written"
            hint = "correct those values in the old configuration, or remove them and add them afterwards"
            error.problems.append((message, hint))
            raise


def as_diff(change: Change) -> str:
    """The change as a patch that `git apply` accepts."""
    lines: list[str] = []
    for path, text in change.files.items():
        if path == FILE and change.existing.raw is not None:
            old_name = f"a/{path}"
            old_lines = change.existing.text.splitlines()
        else:
            old_name = "/dev/null"
            old_lines = []
        lines += difflib.unified_diff(old_lines, text.splitlines(), old_name, f"b/{path}", lineterm="")
    return "\n".join(lines)


def save(change: Change) -> None:
    """Write the files. After a failure, remove the files and folders that were created."""
    existing = change.existing
    if read_raw(existing.root) != existing.raw:
        raise WheelsetError(
            f"{FILE} was edited meanwhile, so nothing was written", "run `wheelset init` again"
        )
    had_crlf = b"\r\n" in (existing.raw or b"")
    created: list[Path] = []
    try:
        for name, text in change.files.items():
            path = (existing.root / name).resolve()
            created += [item for item in (*reversed(path.parents), path) if not item.exists()]
            if name == FILE and had_crlf:
                text = text.replace("\n", "\r\n")
            _write(path, text.encode(errors="replace"))
    except BaseException:
        _remove(created)
        raise


def _write(path: Path, data: bytes) -> None:
    with storage.Outputs(path.parent) as outputs:
        staged = outputs.add(path.name)
        staged.write_bytes(data)
        if path.exists():
            shutil.copymode(path, staged)


def _remove(created: list[Path]) -> None:
    for path in reversed(created):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()
