"""Adds files to an index, in an order that leaves it usable wherever the run is stopped."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from wheelset.commands.index import filenames, nightlies, variants
from wheelset.commands.index.additions import Addition, IndexOptions, add_to_pages
from wheelset.commands.index.folder import Channel, IndexFolder, open_index
from wheelset.commands.index.pages import ProjectPage
from wheelset.commands.index.uploads import Upload, hash_stream, read_uploads
from wheelset.host import storage
from wheelset.host.errors import WheelsetError


class Change(NamedTuple):
    action: str
    """One of "added", "present", "skipped" and "removed"."""
    channel: str
    project: str
    filename: str


class _Update(NamedTuple):
    channel: Channel
    pages: list[ProjectPage]
    """Those to write, with a part's before its main wheel's."""
    expired: dict[str, set[Version]]
    """The nightlies to drop, by project."""


def index_files(paths: list[Path], root: Path, options: IndexOptions) -> list[Change]:
    uploads = read_uploads(paths)
    with open_index(root) as index:
        # Everything that can be refused comes before the first write.
        additions = add_to_pages(index, uploads, options)
        updates = [_plan_update(channel, additions, options) for channel in index.channels]

        changes = []
        for addition in additions:
            if not addition.is_skipped:
                _write_files(index, addition, options)
            changes.append(_change_of(addition))
        for update in updates:
            for page in update.pages:
                _write_project(index, update.channel, page)
            changes += _drop_nightlies(index, update)
            if update.pages:
                index.write_channel(update.channel)
        index.site_url = options.site_url or index.site_url
        index.write_front_page()
    return changes


def _plan_update(channel: Channel, additions: list[Addition], options: IndexOptions) -> _Update:
    given = [addition.upload.project for addition in additions if addition.channel is channel]
    names = dict.fromkeys([*given, *channel.unlisted_projects()])
    expired = {}
    if options.keep_nightlies:
        expired = nightlies.expired_versions(channel, given, options.keep_nightlies)
    return _Update(channel, [channel.project(name) for name in names], expired)


def _change_of(addition: Addition) -> Change:
    action = "present"
    if addition.is_new:
        action = "added"
    elif addition.is_skipped:
        action = "skipped"
    return Change(action, addition.channel.name, addition.upload.project, addition.upload.filename)


def _write_files(index: IndexFolder, addition: Addition, options: IndexOptions) -> None:
    upload = addition.upload
    metadata_name = upload.filename + filenames.METADATA_SUFFIX
    if options.base_url:
        if options.metadata_dir and upload.metadata is not None:
            storage.write_atomically(options.metadata_dir / metadata_name, upload.metadata)
        return
    folder = addition.channel.folder / upload.project
    if not _holds(folder / upload.filename, upload):
        with upload.path.open("rb") as source, index.replacing(folder / upload.filename) as copy:
            if hash_stream(source, copy) != upload.sha256:
                raise WheelsetError(f"{upload.path} changed while it was read", "run the command again")
    if upload.metadata is not None:
        index.write(folder / metadata_name, upload.metadata)


def _holds(path: Path, upload: Upload) -> bool:
    if not path.is_file() or path.stat().st_size != upload.size:
        return False
    with path.open("rb") as file:
        return hash_stream(file) == upload.sha256


def _write_project(index: IndexFolder, channel: Channel, page: ProjectPage) -> None:
    for file in page.files.values():
        if file.variants:
            text = variants.document_text(file.variants)
            index.write(channel.folder / page.name / file.filename, text.encode())
    index.write_project(channel, page)


def _drop_nightlies(index: IndexFolder, update: _Update) -> list[Change]:
    channel = update.channel
    expired = update.expired
    pages = [channel.project(name) for name in expired]
    changes = []
    # A main wheel leaves its page before its parts do, and a file leaves its page before it is deleted.
    for page in sorted(pages, key=lambda page: page.summary().is_part):
        dropped = [file for file in page.files.values() if file.version in expired[page.name]]
        for file in dropped:
            del page.files[file.filename]
            changes.append(Change("removed", channel.name, page.name, file.filename))
        if page.files:
            index.write_project(channel, page)
            for path in nightlies.unlisted_nightlies(channel.folder / page.name, page):
                path.unlink()
    return changes
