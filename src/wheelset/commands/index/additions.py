"""Puts files on the pages in memory, and refuses those that would break the index."""

from __future__ import annotations

import hashlib
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from wheelset.commands.index import filenames, variants
from wheelset.commands.index.channels import channels_of
from wheelset.commands.index.folder import Channel, IndexFolder
from wheelset.commands.index.pages import ListedFile, ProjectPage
from wheelset.commands.index.uploads import Upload
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.wheel.names import escape, normalize
from wheelset.wheel.wheel import WheelName


class IndexOptions(NamedTuple):
    channel: str | None = None
    base_url: str | None = None
    """Where the files are hosted, ending in a slash. None copies them into the index."""
    metadata_dir: Path | None = None
    """Where to write the metadata files that are to be uploaded to `base_url`."""
    site_url: str | None = None
    keep_nightlies: int | None = None
    skip_existing: bool = False


class Addition(NamedTuple):
    upload: Upload
    channel: Channel
    is_new: bool
    is_skipped: bool = False
    """Whether another file has its name, and stays."""

    @property
    def page(self) -> ProjectPage:
        return self.channel.project(self.upload.project)


def add_to_pages(index: IndexFolder, uploads: list[Upload], options: IndexOptions) -> list[Addition]:
    """Nothing is written. The additions of parts come before those of their main wheels."""
    upload_time = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    problems = Problems()
    additions = []
    for upload in sorted(uploads, key=lambda upload: upload.part_build is None):
        with problems.collect():
            names = [options.channel] if options.channel else channels_of(upload, uploads)
            for name in names:
                additions.append(_add(upload, index.channel(name), options, upload_time))
    problems.raise_any()
    for addition in additions:
        if addition.is_skipped:
            continue
        for part in addition.upload.parts:
            with problems.collect():
                _check_part(addition, part)
        if options.base_url:
            with problems.collect():
                _check_address(addition, index)
    problems.raise_any()
    return additions


def _add(upload: Upload, channel: Channel, options: IndexOptions, upload_time: str) -> Addition:
    page = channel.project(upload.project)
    entry = _entry(upload, options, upload_time)
    published = _namesake(page, upload.filename)
    if published is None:
        page.files[entry.filename] = entry
    elif (published.filename, published.sha256) == (entry.filename, entry.sha256):
        page.files[entry.filename] = _updated(published, entry)
    elif options.skip_existing:
        report.note(
            f"{upload.path} is skipped, since the channel {channel.name} already has {published.filename}"
        )
        return Addition(upload, channel, is_new=False, is_skipped=True)
    elif published.upload_time == upload_time:
        raise WheelsetError(
            f"{upload.path} and another of the files would both be {published.filename} in {channel.name}",
            "name only one of them, or pass --skip-existing to take the first",
        )
    else:
        raise WheelsetError(
            f"{upload.path} differs from the {published.filename} that {channel.name} has published, "
            "and replacing it would break the lock files and caches that hold its hash",
            "raise the version, build with --build-number, "
            "or pass --skip-existing to keep the published file",
        )
    if upload.variant_document:
        _list_variant(page, upload, upload_time)
    return Addition(upload, channel, is_new=published is None)


def _entry(upload: Upload, options: IndexOptions, upload_time: str) -> ListedFile:
    metadata_sha256 = None
    # pip fails if the metadata that a page promises is not beside the wheel.
    if upload.metadata is not None and (options.metadata_dir or not options.base_url):
        metadata_sha256 = hashlib.sha256(upload.metadata).hexdigest()
    return ListedFile(
        filename=upload.filename,
        url=(options.base_url or "") + quote(upload.filename),
        sha256=upload.sha256,
        size=upload.size,
        upload_time=upload_time,
        requires_python=upload.requires_python,
        metadata_sha256=metadata_sha256,
        build=upload.part_build,
        parts=tuple(part.filename for part in upload.parts),
    )


def _namesake(page: ProjectPage, filename: str) -> ListedFile | None:
    version = filenames.version_of(filename)
    identity = filenames.identity(filename)
    for file in page.files.values():
        if file.version == version and filenames.identity(file.filename) == identity:
            return file
    return None


def _updated(published: ListedFile, entry: ListedFile) -> ListedFile:
    """The same file again, which may have moved or have gained its metadata."""
    if entry.url == published.url and not entry.metadata_sha256:
        return published
    return published._replace(url=entry.url, metadata_sha256=entry.metadata_sha256)


def _list_variant(page: ProjectPage, upload: Upload, upload_time: str) -> None:
    document = upload.variant_document
    assert document
    version = filenames.version_of(upload.filename)
    filename = f"{escape(page.name)}-{version}{filenames.VARIANTS_SUFFIX}"
    if published := page.files.get(filename):
        assert published.variants
        document = variants.merge(published.variants, document, upload.filename)
        # A later time would hide the earlier variants from `--exclude-newer`.
        upload_time = published.upload_time
    size = len(variants.document_text(document))
    # It stays with the pages wherever the wheels are, because it changes as they do.
    page.files[filename] = ListedFile(filename, quote(filename), None, size, upload_time, variants=document)


def _check_part(main: Addition, part: WheelName) -> None:
    files = main.channel.project(normalize(part.name)).files.values()
    found = [file for file in files if filenames.can_stand_for(file.filename, part)]
    if not found:
        raise WheelsetError(
            f"{main.upload.filename} needs its part {part.filename}, "
            f"which is neither among the files nor in {main.channel.name}",
            "index the wheels of a build together",
        )
    named = [file for file in found if file.filename == part.filename]
    for file in named or found:
        if not main.upload.loads_part_of(file.build):
            raise WheelsetError(
                f"{main.upload.filename} and {file.filename} in {main.channel.name} are of different builds, "
                "so the import would fail",
                "build both from one commit with the same options, or raise the version",
            )


def _check_address(addition: Addition, index: IndexFolder) -> None:
    """Channels have folders of their own, but may share the place where their files are hosted."""
    entry = addition.page.files[addition.upload.filename]
    for channel in index.channels:
        other = channel.project(addition.upload.project).files.get(entry.filename)
        if other and other.url == entry.url and other.sha256 != entry.sha256:
            first, second = sorted((addition.channel.name, channel.name))
            raise WheelsetError(
                f"{first} and {second} would have different files at {entry.url}",
                "give each variant a local label, or each channel a --base-url of its own",
            )
