"""Makes an editable install: its tree, its state, and the wheel that points at them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wheelset.config.rules import spell
from wheelset.config.settings import HONOURED
from wheelset.host import report
from wheelset.pack.editable.state import EditableState, FinderPlan, RebuildCommand
from wheelset.pack.editable.tree import lay_out
from wheelset.pack.editable.watch import watched_sources
from wheelset.produce.build import Build
from wheelset.produce.inputs.environment import FLAG_VARIABLES
from wheelset.produce.produced import Produced
from wheelset.produce.toolchain.identity import STEERING_VARIABLES
from wheelset.resolve.plan import Plan
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest, installed_path, scheme_of
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel


def make_editable(
    build: Build, wheel: Wheel, produced: Produced, loaders: list[str], skipped: Iterable[str]
) -> Wheel:
    """Lay out the tree, and return the wheel to install."""
    plan = build.plan
    build_dir = build.build_dir.root
    folder = build_dir / "editable" / plan.target.python.abi
    tree = folder / "site"
    state_path = folder / "state"
    entries = {installed_path(entry.path): entry for entry in wheel.manifest if not scheme_of(entry.path)}
    copies = lay_out(entries, tree, build_dir)

    state = EditableState(
        rebuild=plan.settings.rebuild,
        copies=copies,
        loaders=_loaders_to_run(loaders, entries, tree),
        excluded=[_module_name(path) for path in skipped if path.endswith(".py")],
        watched=watched_sources(build, produced),
        command=_rebuild_command(plan, produced),
    )
    state.write(state_path)

    top_level_names = {path.partition("/")[0].partition(".")[0] for path in entries}
    finder = FinderPlan(
        name=wheel.id.name,
        root=str(plan.root),
        tree=str(tree),
        state=str(state_path),
        names=sorted(top_level_names.union(state.loaders)),
        packages=_package_folders(plan),
    )
    manifest = Manifest(entry for entry in wheel.manifest if scheme_of(entry.path))
    startup_files = _startup_files(plan, finder)
    manifest.extend(
        Entry(path, Generated(text), "the editable install") for path, text in startup_files.items()
    )
    return replace(wheel, manifest=manifest)


def _module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _loaders_to_run(loaders: list[str], entries: dict[str, Entry], tree: Path) -> dict[str, list[str]]:
    """The loaders that the finder must run, by package.

    A wheel would have a line added to the package's __init__.py, but here that is the project's own file.
    """
    by_package = {}
    for path in loaders:
        if not path.endswith("/_wheelset_loader.py"):
            continue
        package = path.rpartition("/")[0]
        importer = entries.get(f"{package}/__init__.py", entries[path])
        if not isinstance(importer.content, Generated):
            by_package[package.replace("/", ".")] = [str(tree / path)]
    return by_package


def _package_folders(plan: Plan) -> dict[str, str]:
    folders = {}
    for path, source in plan.config.package_sources.items():
        if not path.endswith(".py"):
            folders[path.replace("/", ".")] = os.path.normpath(plan.root / source)
    return folders


def _startup_files(plan: Plan, finder: FinderPlan) -> dict[str, str]:
    """The finder module and the files that make Python run it, by name."""
    module = f"_wheelset_editable_{escape(plan.main.name)}"
    version = plan.target.python.version
    files = {f"{module}.py": finder.render()}
    pth_name = f"{module}.pth"
    # The path is for editors and type checkers. An older Python fails to start if it cannot decode it.
    is_decodable = finder.tree.isascii() or version >= (3, 13)
    if is_decodable and "\n" not in finder.tree:
        files[pth_name] = f"{finder.tree}\n"
    else:
        files[pth_name] = ""
        report.note(
            f"add {finder.tree} to your editor's import path; this Python cannot take such a name from a .pth file"
        )
    if version >= (3, 15):
        files[f"{module}.start"] = f"{module}:install\n"
    else:
        files[pth_name] += f"import {module}; {module}.install()\n"
    return files


def _rebuild_command(plan: Plan, produced: Produced) -> RebuildCommand:
    values = {}
    for name, value in plan.settings.given().items():
        if value is not None and not plan.settings.keys[name].one_time:
            values[name] = value
    if plan.variant:
        values["variant"] = plan.variant
    for name, option in plan.options.items():
        if option.demanded and not option.source.startswith("tool."):
            values[name] = option.value
    values.update(plan.user_defines)
    steering = sorted({*HONOURED, *STEERING_VARIABLES, *FLAG_VARIABLES, *produced.variables})
    kept_variables = (*steering, "WHEELSET_CACHE_DIR")
    return RebuildCommand(
        arguments=[f"-C{name}={spell(value)}" for name, value in values.items()],
        env={name: plan.env[name] for name in kept_variables if name in plan.env},
        unset=[*steering, *plan.options, *plan.config.env],
    )
