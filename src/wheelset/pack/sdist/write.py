"""Writes an sdist."""

from __future__ import annotations

import json
import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path

from wheelset.archive.tarball import TarItem, write_tarball
from wheelset.archive.writer import Packing
from wheelset.config.project import STAMP_FILE, STAMP_FORMAT, SdistStamp, parse_toml
from wheelset.host.errors import WheelsetError
from wheelset.host.git import Checkout
from wheelset.host.storage import Outputs
from wheelset.host.text import read_text
from wheelset.pack.credentials import warn_of_credentials, warn_of_credentials_in_metadata
from wheelset.pack.sdist.files import SdistFiles, sdist_files
from wheelset.pack.sdist.layout import placed, project_dir, top_pyproject
from wheelset.produce.inputs.edits import has_edits, hash_native_files
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.names import escape


def write_sdist(plan: SdistPlan, packing: Packing, outputs: Outputs) -> str:
    """Write the archive, and return its file name."""
    files = sdist_files(plan, outputs.folder)
    folder = project_dir(plan, files)
    stamp = plan.stamp._replace(sources=_committed_sources(plan, files, folder), project_dir=folder)
    pyproject = _pyproject_text(plan)
    warn_of_credentials_in_metadata(plan.pkg_info, "the sdist's PKG-INFO")
    warn_of_credentials(pyproject, "the sdist's pyproject.toml")
    generated = {
        "PKG-INFO": plan.pkg_info,
        STAMP_FILE: _stamp_text(stamp),
        placed(folder, "pyproject.toml"): pyproject,
    }
    manifest = Manifest(replace(entry, path=placed(folder, path)) for path, entry in files.entries.items())
    if folder:
        generated["pyproject.toml"] = top_pyproject(plan, pyproject, folder)
        # An index looks for each License-File from the top.
        for name, source in plan.license_files.items():
            if name not in manifest:
                manifest.add(replace(files.entries[source], path=name, real_path=None))
    for path, text in generated.items():
        manifest.replace(Entry(path, Generated(text), "wheelset"))

    links = {placed(folder, path): placed(folder, target) for path, target in files.links_up.items()}
    manifest.extend(Entry(path, Generated(""), "a link") for path in links)
    for entry in manifest:
        if target := _link_target(plan.project.root, folder, entry, manifest):
            links[entry.path] = target

    stem = f"{escape(plan.name)}-{plan.stamp.version}"
    items = []
    for entry in sorted(manifest, key=lambda entry: entry.path):
        link_to = None
        if entry.path in links:
            link_to = posixpath.relpath(links[entry.path], posixpath.dirname(entry.path) or ".")
        items.append(TarItem(f"{stem}/{entry.path}", entry.content, entry.executable, link_to))
    file_name = f"{stem}.tar.gz"
    write_tarball(outputs.add(file_name), items, packing)
    return file_name


def _committed_sources(plan: SdistPlan, files: SdistFiles, folder: str) -> str | None:
    """By this, a build from the sdist knows that it has the sources of the commit."""
    if plan.project.sdist:
        return plan.project.sdist.sources
    checkout = plan.checkout
    if checkout and folder:
        checkout = Checkout(checkout.work_tree, checkout.env)
    if not checkout or not plan.stamp.commit or has_edits(checkout):
        return ""
    sources = {
        path: entry.content.path for path, entry in files.entries.items() if isinstance(entry.content, OnDisk)
    }
    return hash_native_files(sources)


def _stamp_text(stamp: SdistStamp) -> str:
    fields: dict[str, object] = {
        "format": 1,
        "version": stamp.version,
        "commit": stamp.commit,
        "variant": stamp.variant,
        "project-name": stamp.project_name,
        "sources": stamp.sources,
    }
    # An older wheelset can still build any other sdist.
    if stamp.project_dir:
        fields |= {"format": STAMP_FORMAT, "project-dir": stamp.project_dir}
    return json.dumps(fields, indent=2) + "\n"


def _link_target(root: Path, folder: str, entry: Entry, manifest: Manifest) -> str | None:
    """Where a symbolic link points, if that is within the sdist.

    Such a link stays one, so that libx.so and libx.so.1 are still one library.
    """
    if not entry.real_path or not isinstance(entry.content, OnDisk):
        return None
    # Not every installer can make links, so one that leads into or out of the project becomes a copy.
    if Path(entry.real_path).is_relative_to(root) != Path(entry.content.path).is_relative_to(root):
        return None
    target = placed(folder, Path(os.path.relpath(entry.real_path, root)).as_posix())
    if target == entry.path or target not in manifest or not isinstance(manifest[target].content, OnDisk):
        return None
    return target


def _pyproject_text(plan: SdistPlan) -> str:
    """pyproject.toml with the sdist's name. It is written as plain UTF-8, which is all that installers read."""
    text = read_text(plan.project.root / "pyproject.toml")
    if plan.name == plan.project.name:
        return text
    expected = parse_toml(text)
    expected["project"]["name"] = plan.name
    # The old name may stand in several strings, so each is tried until only project.name has changed.
    quoted_name = f"([\"']){re.escape(plan.project.name)}\\1"
    for match in re.finditer(quoted_name, text):
        edited = f'{text[: match.start()]}"{plan.name}"{text[match.end() :]}'
        if parse_toml(edited) == expected:
            return edited
    raise WheelsetError("cannot rename the project in pyproject.toml", "write project.name as a plain string")
