"""Source distributions."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from wheelset.archive.tarball import TarItem, write_tarball
from wheelset.archive.writer import Packing
from wheelset.config.project import STAMP_FILE, STAMP_FORMAT, parse_toml
from wheelset.host import patterns
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.storage import Outputs
from wheelset.host.text import read_text
from wheelset.produce.sources import Collector, Ignored
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.names import escape

_NEVER = ("/dist/", "/.venv/", "/venv/", "/.tox/", "/.nox/", ".wheelset-partial-*/")


def write_sdist(plan: SdistPlan, packing: Packing, outputs: Outputs) -> str:
    stem, stamp = f"{escape(plan.name)}-{plan.stamp.version}", plan.stamp
    manifest = _sources(plan, outputs.folder)
    remembered = {
        "format": STAMP_FORMAT,
        "version": stamp.version,
        "commit": stamp.commit,
        "variant": stamp.variant,
        "project-name": stamp.project_name,
    }
    for path, text in (
        ("PKG-INFO", plan.pkg_info),
        (STAMP_FILE, json.dumps(remembered, indent=2) + "\n"),
        ("pyproject.toml", _pyproject(plan)),
    ):
        manifest.replace(Entry(path, Generated(text), "wheelset"))
    entries = sorted(manifest, key=lambda entry: entry.path)
    items = [
        TarItem(
            f"{stem}/{entry.path}",
            entry.content,
            entry.executable,
            _link_target(plan.project.root, entry, manifest),
        )
        for entry in entries
    ]
    write_tarball(outputs.add(f"{stem}.tar.gz"), items, packing)
    return f"{stem}.tar.gz"


def _sources(plan: SdistPlan, output_folder: Path) -> Manifest:
    root, problems, manifest = plan.project.root, Problems(), Manifest()
    ignored = None if plan.project.sdist else Ignored(root, plan.checkout)
    output = output_folder.resolve()
    never = [
        *_NEVER,
        *(
            [f"/{output.relative_to(root).as_posix()}/"]
            if output.is_relative_to(root) and output != root
            else ["/*.whl", f"/{escape(plan.name)}-*.tar.gz"]
        ),
    ]

    def add(collector: Collector, source: Path, origin: str, ignored: Ignored | None) -> None:
        with problems.collect():
            if not source.is_relative_to(root):
                raise WheelsetError(
                    f"{origin} is outside the project, so an sdist cannot hold it",
                    "move it below the folder of pyproject.toml",
                )
            path = source.relative_to(root).as_posix()
            entries = collector.collect(
                source,
                "" if path == "." else path,
                origin,
                None if source in allowed_out else (root,),
                ignored,
            )
            manifest.extend(entry for entry in entries if entry.path not in manifest)

    allowed_out = {
        hit
        for pattern in plan.named + plan.needed + plan.include
        for hit in patterns.expand(root, pattern)
        if hit.is_symlink()
    }
    filtered, forced = Collector(plan.exclude, keep_dotfiles=True), Collector([], keep_dotfiles=True)
    if plan.checkout:
        for path in plan.checkout.tracked():
            if os.path.lexists(root / path):
                add(filtered, root / path, "git", None)
    else:
        add(Collector([*never, *plan.exclude], keep_dotfiles=True), root, "the project", ignored)
    for pattern in plan.named:
        for hit in patterns.expand(root, pattern):
            if not (ignored and ignored(str(hit), hit.is_dir())) and not (
                Path(pattern).is_absolute() and not hit.is_relative_to(root)
            ):
                add(filtered, hit, f'"{pattern}"', ignored)
    for pattern in [*plan.needed, *plan.include]:
        if not (hits := patterns.expand(root, pattern)):
            problems.add(f'"{pattern}" should go in the sdist, and matches nothing', "correct the path")
        for hit in hits:
            add(forced if pattern in plan.needed else filtered, hit, f'"{pattern}"', None)
    problems.raise_any()
    return manifest


def _link_target(root: Path, entry: Entry, manifest: Manifest) -> str | None:
    """A link within the sdist stays one, so that a chain of library names is still a chain."""
    if (
        not entry.real_path
        or not isinstance(entry.content, OnDisk)
        or not Path(entry.real_path).is_relative_to(root)
    ):
        return None
    target = Path(entry.real_path).relative_to(root).as_posix()
    if target not in manifest or not isinstance(manifest[target].content, OnDisk):
        return None
    return Path(os.path.relpath(target, os.path.dirname(entry.path) or ".")).as_posix()


def _pyproject(plan: SdistPlan) -> str:
    """As plain UTF-8, which is all that installers read, and with the variant's name."""
    text = read_text(plan.project.root / "pyproject.toml")
    if plan.name == plan.project.name:
        return text
    expected = parse_toml(text)
    expected["project"]["name"] = plan.name
    for match in re.finditer(f"([\"']){re.escape(plan.project.name)}\\1", text):
        edited = f'{text[: match.start()]}"{plan.name}"{text[match.end() :]}'
        if parse_toml(edited) == expected:
            return edited
    raise WheelsetError("cannot rename the project in pyproject.toml", "write project.name as a plain string")
