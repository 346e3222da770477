"""Where the project lies in its sdist, and what stands at the top if the project does not."""

from __future__ import annotations

import json
import os
import posixpath
from pathlib import Path

from wheelset.config.project import STAMP_FILE, parse_toml
from wheelset.pack.sdist.files import SdistFiles
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.content import same_bytes

_OUR_FILES = ("pyproject.toml", "PKG-INFO", STAMP_FILE)
_SOURCE_FOLDER = "source"


def project_dir(plan: SdistPlan, files: SdistFiles) -> str:
    """Empty if the project is the top. Otherwise the files keep their places, so no path needs to change."""
    root = plan.project.root
    if plan.project.sdist:
        return plan.project.sdist.project_dir
    top = os.path.commonpath(
        [root, files.highest, *(os.path.normpath(root / path) for path in files.entries)]
    )
    if top == str(root):
        return ""
    folder = root.relative_to(top).as_posix()
    if _top_is_taken(plan, files, folder):
        return f"{_SOURCE_FOLDER}/{folder}"
    return folder


def placed(folder: str, path: str) -> str:
    """The path in the sdist of one that is relative to the project."""
    return posixpath.normpath(posixpath.join(folder, path))


def _top_is_taken(plan: SdistPlan, files: SdistFiles, folder: str) -> bool:
    """Whether the repository has a file of its own where the sdist needs one."""
    entries = {placed(folder, path): entry for path, entry in files.entries.items()}
    if not entries.keys().isdisjoint(_OUR_FILES):
        return True
    folders = {parent.as_posix() for path in entries for parent in Path(path).parents}
    for name, source in plan.license_files.items():
        if name in folders or any(parent.as_posix() in entries for parent in Path(name).parents):
            return True
        if name in entries and not same_bytes(entries[name].content, files.entries[source].content):
            return True
    return False


def top_pyproject(plan: SdistPlan, project_text: str, folder: str) -> str:
    """Enough for an installer to call the backend, which finds the project by the stamp."""
    data = parse_toml(project_text)
    build_system = dict(data.get("build-system", {}))
    if "backend-path" in build_system:
        build_system["backend-path"] = [placed(folder, path) for path in build_system["backend-path"]]
    table = data["project"]
    project = {"name": plan.name}
    project |= {name: table[name] for name in ("version", "requires-python") if name in table}
    dynamic = sorted({*table, *plan.project.dynamic} - {*project, "dynamic"})

    lines = [f"# The project is configured in {folder}/pyproject.toml.", "", "[build-system]"]
    lines += [_assignment(name, value) for name, value in build_system.items()]
    lines += ["", "[project]"]
    lines += [_assignment(name, value) for name, value in project.items()]
    return "\n".join([*lines, _assignment("dynamic", dynamic), ""])


def _assignment(name: str, value: object) -> str:
    # Strings, and lists of them, are the same in JSON and TOML.
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"
