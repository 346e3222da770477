"""What the new wheel has lost. Both are built from the same sources, so this is stricter than `diff`."""

from __future__ import annotations

import ast
import warnings
from pathlib import Path

from wheelset.commands.diff.compare import ADDED, CHANGED, Difference, compare
from wheelset.commands.diff.side import Side
from wheelset.commands.diff.text import describe_in_full
from wheelset.commands.diff.weights import Weight, is_from_cython, weigh
from wheelset.commands.init.draft import short_list
from wheelset.commands.init.prove.verdict import Verdict
from wheelset.config.model import Config
from wheelset.config.project import layers
from wheelset.link.loader_data import LOADER

_MOST_LISTED = 40


def compare_wheels(old: Side, new: Side, config: Config, old_scratch: Path, verdict: Verdict) -> None:
    verdict.files = len(old.files)
    generated = generated_paths(config)
    losses = []
    added = []
    changed = []
    for difference, weight in weigh(old, new, compare(old, new)).items():
        path = difference.subject
        if weight is Weight.LOSS or _is_another_release(difference, config):
            losses.append(describe_in_full(difference))
        elif weight is Weight.NOISE:
            continue
        elif difference.area != "files" or difference.kind not in (ADDED, CHANGED):
            verdict.changes.append(describe_in_full(difference))
        elif difference.kind == ADDED:
            added.append(path)
        elif path in new.binaries or path in generated or path not in old.files:
            continue
        elif _is_other_code(path, old, new, old_scratch):
            losses.append(f"{path} holds other code than before")
        elif not is_from_cython(path, old.files[path].content.read()):
            changed.append(path)

    verdict.losses += losses[:_MOST_LISTED]
    if len(losses) > _MOST_LISTED:
        verdict.losses.append(f"and {len(losses) - _MOST_LISTED} more in the wheel")
    if changed:
        verdict.changes.append(f"the contents differ in {short_list(changed)}")
    if added:
        verdict.changes.append(f"only the new wheel has {short_list(added)}")


def generated_paths(config: Config) -> set[str]:
    """The paths in the wheel that wheelset writes itself, in its own way."""
    paths: set[str] = set()
    for _, table in layers(config):
        paths.update(item.path for item in table.generate)
        if table.build_info:
            paths.add(table.build_info)
    return paths


def _is_another_release(difference: Difference, config: Config) -> bool:
    """Between tags, every tool has its own way to spell a version from git."""
    if difference.area != "metadata":
        return False
    return difference.subject == "Name" or (difference.subject == "Version" and not config.version.git)


def _is_other_code(path: str, old: Side, new: Side, old_scratch: Path) -> bool:
    if not path.endswith(".py"):
        return False
    before = old.files[path].content.read()
    after = new.files[path].content.read()
    # A module that records the folder of its build is never the same twice.
    if old_scratch.name.encode() in before:
        return False
    if old.main.id.version != new.main.id.version and str(old.main.id.version).encode() in before:
        return False
    return _statements(before) != _statements(after)


def _statements(code: bytes) -> list[str] | bytes:
    """The code without its comments and layout, and without the import of wheelset's loader."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            dumps = [ast.dump(statement) for statement in ast.parse(code).body]
    except (SyntaxError, ValueError, RecursionError):
        return code
    return [dump for dump in dumps if LOADER not in dump]
