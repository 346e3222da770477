"""Adds files to an index, in an order that leaves it usable wherever the run is stopped."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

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


def index_files(paths: list[Path], root: Path, options: IndexOptions) -> list[Change]:
    uploads = read_uploads(paths)
    with open_index(root) as index:
        additions = add_to_pages(index, uploads, options)
        # Each channel that changes, with the names of its projects that do, parts first.
        touched: dict[Channel, dict[str, None]] = {}
        for addition in additions:
            touched.setdefault(addition.channel, {})[addition.upload.project] = None
        for channel in index.channels:
            for name in channel.unlisted_projects():
                touched.setdefault(channel, {})[name] = None
                channel.project(name)

        for addition in additions:
            if not addition.is_skipped:
                _write_files(index, addition, options)
        changes = [_change_of(addition) for addition in additions]
        for channel, names in touched.items():
            for name in names:
                _write_project(index, channel, channel.project(name))
            given = {addition.upload.project for addition in additions if addition.channel is channel}
            if options.keep_nightlies:
                changes += _drop_nightlies(index, channel, given, options.keep_nightlies)
            index.write_channel(channel)
        index.site_url = options.site_url or index.site_url
        index.write_front_page()
    return changes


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


def _drop_nightlies(index: IndexFolder, channel: Channel, projects: set[str], keep: int) -> list[Change]:
    expired = nightlies.expired_versions(channel, projects, keep)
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
