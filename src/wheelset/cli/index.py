"""`wheelset index`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path
from urllib.parse import quote, urlsplit

from wheelset.cli.render import print_json
from wheelset.cli.wheel_arguments import apply_settings, file_paths
from wheelset.commands.index.additions import IndexOptions
from wheelset.commands.index.command import Change, index_files
from wheelset.commands.index.folder import is_channel_name
from wheelset.host import report
from wheelset.host.errors import UsageError

# What may stand in a URL as it is. "%" is among them, so that a URL that is quoted already stays the same.
_URL_PUNCTUATION = "%/:@[]!$&()*,;=~"


def index(arguments: Namespace) -> None:
    apply_settings(arguments)
    options = _options(arguments)
    changes = index_files(_paths(arguments.files), Path(arguments.out_dir), options)
    if arguments.json:
        print_json(files=[change._asdict() for change in changes])
    else:
        for change in changes:
            print(f"{change.action} {change.channel}/{change.project}/{change.filename}")
    _say_what_to_upload(changes, options)


def _options(arguments: Namespace) -> IndexOptions:
    if not arguments.out_dir:
        raise UsageError("-o names no folder", "write -o . for the current one")
    if arguments.channel is not None and not is_channel_name(arguments.channel):
        raise UsageError(
            f'"{arguments.channel}" cannot be the name of a channel',
            'use letters, digits, ".", "_" and "-"; for a deeper folder, extend -o',
        )
    if arguments.keep_nightlies is not None and arguments.keep_nightlies < 1:
        raise UsageError(f"--keep-nightlies is {arguments.keep_nightlies}", "keep at least 1")
    if arguments.metadata_dir and not arguments.base_url:
        raise UsageError(
            "--metadata-dir is for files that are hosted elsewhere", "add --base-url, or leave it out"
        )
    return IndexOptions(
        channel=arguments.channel,
        base_url=_folder_url(arguments.base_url, "--base-url"),
        metadata_dir=Path(arguments.metadata_dir) if arguments.metadata_dir else None,
        site_url=_folder_url(arguments.site_url, "--site-url"),
        keep_nightlies=arguments.keep_nightlies,
        skip_existing=arguments.skip_existing,
    )


def _folder_url(text: str | None, flag: str) -> str | None:
    if text is None:
        return None
    example = "write it as https://example.org/folder/"
    try:
        url = urlsplit(text.strip())
        _ = url.port
    except ValueError as error:
        raise UsageError(f"{flag} is not a URL: {error}", example) from None
    is_web_address = url.scheme in ("http", "https") and url.hostname
    if not (is_web_address or (url.scheme == "file" and url.path.startswith("/"))):
        raise UsageError(f'{flag} is "{text}", which is not an http, https or file URL', example)
    if "@" in url.netloc:
        raise UsageError(
            f"{flag} has credentials, which the pages would publish",
            "leave them out; installers take them from .netrc or a keyring",
        )
    if "?" in text or "#" in text:
        raise UsageError(f'{flag} has a "?" or a "#", after which no file name can follow', example)
    address = quote(url.geturl(), safe=_URL_PUNCTUATION, errors="surrogateescape")
    return address.rstrip("/") + "/"


def _paths(words: list[str]) -> list[Path]:
    paths: list[Path] = []
    for word in words:
        if os.path.isdir(word):
            found = sorted([*Path(word).glob("*.whl"), *Path(word).glob("*.tar.gz")])
            if not found:
                raise UsageError(f"{word} holds no wheel and no sdist", "check the path's spelling")
            paths += found
        else:
            paths += file_paths([word])
    return list(dict.fromkeys(paths))


def _say_what_to_upload(changes: list[Change], options: IndexOptions) -> None:
    if not options.base_url or not any(change.action == "added" for change in changes):
        return
    if options.metadata_dir:
        report.note(
            f"before you publish the pages, upload the files and the .metadata files in {options.metadata_dir} "
            f"to {options.base_url}"
        )
    else:
        report.note(
            f"before you publish the pages, upload the files to {options.base_url}; "
            "with --metadata-dir, resolvers need not open them"
        )
