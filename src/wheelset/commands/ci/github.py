"""A workflow for GitHub Actions. It reads the matrix when it runs, so it need not change when the matrix does."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from wheelset.config.project import Project, load_project
from wheelset.host.errors import WheelsetError
from wheelset.resolve.matrix import matrix_cells
from wheelset.resolve.requirements import parse_requirement
from wheelset.wheel.names import requirement_name

MOST_JOBS = 256
"""In one of GitHub's matrices."""
# Those that can run wheelset, the preferred one first.
_PYTHONS = ("3.13", "3.14", "3.12", "3.11", "3.10", "3.15")


def workflow(folder: Path, shards: int) -> str:
    project = load_project(folder)
    cells = matrix_cells(project.config)
    python = _python_for(project)
    values = {
        "PROJECT": _yaml_string(_path_in_repository(project.root)),
        "WHEELSET": _yaml_string(_wheelset_requirement(project)),
        "PYTHON": python,
        "DEFAULT_PYTHON": "",
        "SHARDS": json.dumps([f"{number}/{shards}" for number in range(1, shards + 1)]),
    }
    if not all(cell.python for cell in cells):
        # Only a build that names its Python gets an environment with the project's build requirements.
        values["DEFAULT_PYTHON"] = f" ${{{{ !matrix.job.pythons[0] && '--python={python}' || '' }}}}"
    template = Path(__file__).with_name("github.yml").read_text(encoding="utf-8")
    lines = _lines_for(template, "sharded" if shards > 1 else "plain")
    return re.sub(r"@([A-Z_]+)@", lambda match: values[match[1]], "".join(lines))


def _lines_for(template: str, kind: str) -> Iterator[str]:
    """Those between `#if KIND` and `#end` are for one kind of workflow."""
    block = None
    for line in template.splitlines(keepends=True):
        if line.startswith("#if "):
            block = line.split()[1]
        elif line.startswith("#end"):
            block = None
        elif block in (None, kind):
            yield line


def _python_for(project: Project) -> str:
    required = SpecifierSet(project.table.get("requires-python", ""))
    return next((version for version in _PYTHONS if f"{version}.99" in required), _PYTHONS[0])


def _path_in_repository(root: Path) -> str:
    for folder in (root, *root.parents):
        if (folder / ".git").exists():
            # The prefix keeps a name from being read as a flag.
            return os.path.join(".", *root.relative_to(folder).parts).replace(os.sep, "/")
    return "."


def _wheelset_requirement(project: Project) -> str:
    """The wheelset that the project builds with, with the tools that a build may need."""
    lines = [line for line in project.build_requires if requirement_name(line) == "wheelset"]
    requirement = parse_requirement(lines[0] if lines else "wheelset", "build-system.requires")
    requirement.extras.add("tools")
    return str(requirement)


def _yaml_string(text: str) -> str:
    if "${{" in text or not text.isprintable():
        raise WheelsetError(
            f"{text!r} has characters that cannot be written in a GitHub workflow", "rename it"
        )
    return json.dumps(text, ensure_ascii=False)
