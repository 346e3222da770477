"""Writes an sdist."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from wheelset.archive.tarball import TarItem, write_tarball
from wheelset.archive.writer import Packing
from wheelset.config.project import STAMP_FILE, STAMP_FORMAT, SdistStamp, parse_toml
from wheelset.host.errors import WheelsetError
from wheelset.host.storage import Outputs
from wheelset.host.text import read_text
from wheelset.pack.credentials import warn_of_credentials, warn_of_credentials_in_metadata
from wheelset.pack.sdist.files import sdist_files
from wheelset.produce.inputs.edits import has_edits, hash_native_files
from wheelset.resolve.plan import SdistPlan
from wheelset.wheel.content import Generated, OnDisk
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.names import escape


def write_sdist(plan: SdistPlan, packing: Packing, outputs: Outputs) -> str:
    """Write the archive, and return its file name."""
    manifest = sdist_files(plan, outputs.folder)
    generated = {
        "PKG-INFO": plan.pkg_info,
        STAMP_FILE: _stamp_text(plan.stamp._replace(sources=_committed_sources(plan, manifest))),
        "pyproject.toml": _pyproject_text(plan),
    }
    warn_of_credentials_in_metadata(plan.pkg_info, "the sdist's PKG-INFO")
    warn_of_credentials(generated["pyproject.toml"], "the sdist's pyproject.toml")
    for path, text in generated.items():
        manifest.replace(Entry(path, Generated(text), "wheelset"))

    stem = f"{escape(plan.name)}-{plan.stamp.version}"
    items = []
    for entry in sorted(manifest, key=lambda entry: entry.path):
        link_target = _link_target(plan.project.root, entry, manifest)
        items.append(TarItem(f"{stem}/{entry.path}", entry.content, entry.executable, link_target))
    file_name = f"{stem}.tar.gz"
    write_tarball(outputs.add(file_name), items, packing)
    return file_name


def _committed_sources(plan: SdistPlan, manifest: Manifest) -> str | None:
    """By this, a build from the sdist knows that it has the sources of the commit."""
    if plan.project.sdist:
        return plan.project.sdist.sources
    if not plan.checkout or not plan.stamp.commit or has_edits(plan.checkout):
        return ""
    root = plan.project.root
    return hash_native_files(root, [str(root / entry.path) for entry in manifest])


def _stamp_text(stamp: SdistStamp) -> str:
    fields = {
        "format": STAMP_FORMAT,
        "version": stamp.version,
        "commit": stamp.commit,
        "variant": stamp.variant,
        "project-name": stamp.project_name,
        "sources": stamp.sources,
    }
    return json.dumps(fields, indent=2) + "\n"


def _link_target(root: Path, entry: Entry, manifest: Manifest) -> str | None:
    """Where a symbolic link points, if that is within the sdist.

    Such a link stays one, so that libx.so and libx.so.1 are still one library.
    """
    if not entry.real_path or not isinstance(entry.content, OnDisk):
        return None
    real_path = Path(entry.real_path)
    if not real_path.is_relative_to(root):
        return None
    target = real_path.relative_to(root).as_posix()
    if target not in manifest or not isinstance(manifest[target].content, OnDisk):
        return None
    folder = os.path.dirname(entry.path) or "."
    return Path(os.path.relpath(target, folder)).as_posix()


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
