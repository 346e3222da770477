"""The state of an editable install, and the wheel that points at it."""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelset import runtime
from wheelset.config.rules import spell
from wheelset.config.settings import HONOURED
from wheelset.host import patterns, report, storage
from wheelset.host.fingerprints import digest_of, stamp_of
from wheelset.pack.editable.tree import lay_out
from wheelset.produce.produced import Produced
from wheelset.resolve.plan import Plan
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest, installed_path, scheme_of
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel

FORMAT = 1


def make_editable(
    plan: Plan, wheel: Wheel, produced: Produced, loaders: list[str], skipped: Iterable[str], build_dir: Path
) -> Wheel:
    """Lay out the tree, and return the wheel to install."""
    home = build_dir / "editable" / plan.target.python.abi
    entries = {installed_path(entry.path): entry for entry in wheel.manifest if not scheme_of(entry.path)}
    copies = lay_out(entries, home / "site", build_dir)
    # The loader is run from here only where a wheel would have had a line added to its __init__.py.
    ours = [
        path
        for path in loaders
        if path.endswith("/_wheelset_loader.py")
        and not isinstance(
            entries.get(path.rpartition("/")[0] + "/__init__.py", entries[path]).content, Generated
        )
    ]
    packages = {
        path.replace("/", "."): os.path.normpath(plan.root / source)
        for path, source in plan.config.package_sources.items()
        if not path.endswith(".py")
    }
    state: dict[str, Any] = {
        "format": FORMAT,
        "rebuild": plan.settings.rebuild,
        "copies": copies,
        "loaders": {path.rpartition("/")[0].replace("/", "."): [str(home / "site" / path)] for path in ours},
        "excluded": [
            path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            for path in skipped
            if path.endswith(".py")
        ],
        **_watch(plan, produced, build_dir),
        **_call(plan),
    }
    storage.write_atomically(home / "state", marshal.dumps(state, 4))
    names = sorted({path.partition("/")[0].partition(".")[0] for path in entries} | state["loaders"].keys())
    finder = {
        "name": wheel.id.name,
        "root": str(plan.root),
        "tree": str(home / "site"),
        "state": str(home / "state"),
        "names": names,
        "packages": packages,
    }
    manifest = Manifest(entry for entry in wheel.manifest if scheme_of(entry.path))
    manifest.extend(
        Entry(path, Generated(text), "the editable install")
        for path, text in _startup_files(plan, finder).items()
    )
    return replace(wheel, manifest=manifest)


def _startup_files(plan: Plan, finder: dict[str, Any]) -> dict[str, str]:
    module, version = f"_wheelset_editable_{escape(plan.main.name)}", plan.target.python.version
    # The path is for editors and type checkers. An older Python fails to start if it cannot decode it.
    readable = "\n" not in finder["tree"] and (finder["tree"].isascii() or version >= (3, 13))
    if not readable:
        report.note(
            f"add {finder['tree']} to your editor's import path; this Python cannot take such a name from a .pth file"
        )
    files = {
        f"{module}.py": runtime.render("editable", finder),
        f"{module}.pth": f"{finder['tree']}\n" * readable,
    }
    if version >= (3, 15):
        return files | {f"{module}.start": f"{module}:install\n"}
    return files | {f"{module}.pth": files[f"{module}.pth"] + f"import {module}; {module}.install()\n"}


def _watch(plan: Plan, produced: Produced, build_dir: Path) -> dict[str, Any]:
    """What an import looks at to tell whether the binaries are stale."""
    digests = {
        path: digest
        for path, digest in (produced.inputs | produced.prebuilt).items()
        if Path(path).is_relative_to(plan.root) and not Path(path).is_relative_to(build_dir)
    }
    if plan.settings.rebuild:
        digests[str(plan.root / "pyproject.toml")] = digest_of(plan.root / "pyproject.toml")
    # A file that was edited during the build, or since a donor was built, gets a stamp that nothing has.
    inputs = {
        path: (stamp_of(path) if digest_of(path) == digest else [0], digest)
        for path, digest in digests.items()
    }
    folders = set()
    for glob in produced.watched:
        base, rest = patterns.split_at_wildcard(plan.root, glob)
        below = (
            [path for path in patterns.expand(base, "**") if path.is_dir()]
            if "/" in rest or "**" in rest
            else []
        )
        folders.update([base, *below] if rest and base.is_dir() else [])
    return {
        "inputs": inputs,
        "folders": {str(folder): (stamp_of(folder), os.listdir(folder)) for folder in folders},
        "suffixes": sorted(
            {suffix for glob in produced.watched if (suffix := Path(glob).suffix) and "*" not in suffix}
        ),
    }


def _call(plan: Plan) -> dict[str, Any]:
    """How to build again what was built now, whatever the variables of the importing process are."""
    settings = {
        name: value
        for name, value in plan.settings.given().items()
        if not plan.settings.keys[name].one_time and value is not None
    }
    options = {
        name: option.value
        for name, option in plan.options.items()
        if option.demanded and not option.source.startswith("tool.")
    }
    variant = {"variant": plan.variant} if plan.variant else {}
    return {
        "arguments": [
            f"-C{name}={spell(value)}"
            for name, value in {**settings, **variant, **options, **plan.user_defines}.items()
        ],
        "env": {name: plan.env[name] for name in (*HONOURED, "WHEELSET_CACHE_DIR") if name in plan.env},
        "unset": [*HONOURED, *plan.options, *plan.config.env],
    }
