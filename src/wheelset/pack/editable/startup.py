"""The files that an editable wheel puts in site-packages."""

from __future__ import annotations

import os
from pathlib import Path

from wheelset import runtime
from wheelset.host import report
from wheelset.pack.editable.layout import Layout
from wheelset.pack.editable.state import FinderPlan
from wheelset.resolve.plan import Plan
from wheelset.wheel.names import escape


def finder_module(plan: Plan) -> str:
    return f"_wheelset_editable_{escape(plan.main.name)}"


def startup_files(plan: Plan, finder: FinderPlan, layout: Layout) -> dict[str, str]:
    """The finder, the modules that it imports, and the files that make Python run it, by name."""
    module = finder_module(plan)
    files = {f"{module}.py": finder.render()}
    for path in sorted(Path(runtime.__file__).with_name("editable_support").glob("*.py")):
        files[f"{module}_support/{path.name}"] = path.read_text(encoding="utf-8")

    version = plan.target.python.version
    pth = ""
    for folder in _folders_for_tools(plan, finder, layout):
        # An older Python fails to start if it cannot decode the line.
        if "\n" not in folder and (folder.isascii() or version >= (3, 13)):
            pth += f"{folder}\n"
        else:
            report.note(
                f"add {folder} to your editor's import path; this Python cannot take such a name from a .pth file"
            )
    if version >= (3, 15):
        files[f"{module}.start"] = f"{module}:install\n"
    else:
        pth += f"import {module}; {module}.install()\n"
    files[f"{module}.pth"] = pth
    return files


def _folders_for_tools(plan: Plan, finder: FinderPlan, layout: Layout) -> list[str]:
    """Editors, type checkers and Cython do not run the finder, and search sys.path themselves."""
    sources = []
    for start, source, pattern, _ in layout.mappings:
        parent = source.removesuffix(os.sep + start.replace("/", os.sep))
        if pattern is None and parent not in (source, str(plan.root)) and _holds_only(parent, finder.names):
            sources.append(parent)
    sources = list(dict.fromkeys(sources))
    # They take the first package that they find, and the sources lack what the build generates for them.
    if any(path.endswith((".pyi", ".pxd")) for path in layout.built):
        return [finder.tree, *sources]
    return [*sources, finder.tree]


def _holds_only(folder: str, names: list[str]) -> bool:
    """Whether putting a folder on sys.path makes no module or package importable that the wheel lacks."""
    modules = [*Path(folder).glob("*.py"), *(init.parent for init in Path(folder).glob("*/__init__.py"))]
    return all(module.name.removesuffix(".py") in names for module in modules)
