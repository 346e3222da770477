"""An index on disk: its pages, read when they are asked for, and files that are replaced whole."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from wheelset.commands.index import pages
from wheelset.commands.index.front_page import front_html
from wheelset.commands.index.html_pages import channel_html, project_html
from wheelset.commands.index.pages import ChannelPage, ProjectPage
from wheelset.host import report, storage
from wheelset.host.errors import WheelsetError
from wheelset.wheel.index_files import HTML_PAGE, JSON_PAGE, SITE_FILE, has_index_page, mentions
from wheelset.wheel.names import is_valid_name, normalize

_LOCK_FILE = ".wheelset-index-lock"
# Only the run that holds the lock writes, so one name serves, and what a killed run left does not pile up.
_PARTIAL_FILE = ".wheelset-index-partial"


def is_channel_name(name: str) -> bool:
    is_reserved = name.lower() in (HTML_PAGE, JSON_PAGE, SITE_FILE)
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name)) and not is_reserved


class Channel:
    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.folder = folder
        self._projects: dict[str, ProjectPage] = {}
        self.page = ChannelPage()
        if (folder / JSON_PAGE).exists():
            self.page = ChannelPage.read(folder / JSON_PAGE)
        elif _is_foreign(folder / HTML_PAGE):
            raise WheelsetError(
                f"{folder / HTML_PAGE} was not written by wheelset", "choose another folder or channel"
            )

    def project(self, name: str) -> ProjectPage:
        """An empty page for a project that is new here."""
        if name not in self._projects:
            self._projects[name] = self._read_project(name)
        return self._projects[name]

    def project_names(self) -> list[str]:
        return sorted({*self.page.projects, *self._projects, *self.unlisted_projects()})

    def unlisted_projects(self) -> list[str]:
        """Those that have a page and are not on the channel's, as a killed run leaves them."""
        if not self.folder.is_dir():
            return []
        names = [name for name in os.listdir(self.folder) if name not in self.page.projects]
        names = [name for name in names if is_valid_name(name) and normalize(name) == name]
        return [name for name in names if (self.folder / name / JSON_PAGE).is_file()]

    def _read_project(self, name: str) -> ProjectPage:
        path = self.folder / name / JSON_PAGE
        if path.exists():
            return ProjectPage.read(path)
        if _is_foreign(path.with_name(HTML_PAGE)):
            raise WheelsetError(
                f"{path.with_name(HTML_PAGE)} was not written by wheelset",
                "index all of its files into another folder or channel",
            )
        if name in self.page.projects or path.with_name(HTML_PAGE).exists():
            raise WheelsetError(
                f"{path} is missing, so the files that {name} has published are not known",
                f"restore it from the published index; to start {name} afresh, "
                f"delete its folder and {self.folder / JSON_PAGE}",
            )
        return ProjectPage(name)


class IndexFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._channels: dict[str, Channel] = {}
        self.site_url: str | None = None
        if (root / SITE_FILE).exists():
            self.site_url = pages.read_site_url(root / SITE_FILE)
        for name in sorted(os.listdir(root)):
            if is_channel_name(name) and _is_channel(root / name):
                self.channel(name)

    @property
    def channels(self) -> list[Channel]:
        return list(self._channels.values())

    def channel(self, name: str) -> Channel:
        """An empty channel, if it is new."""
        for other in self._channels:
            if other != name and other.lower() == name.lower():
                raise WheelsetError(
                    f"the channels {name} and {other} would be one folder on Windows and macOS",
                    f"write --channel {other}",
                )
        if name not in self._channels:
            self._channels[name] = Channel(self.root / name)
        return self._channels[name]

    @contextmanager
    def replacing(self, path: Path) -> Iterator[BinaryIO]:
        """A file that takes the place of `path` once it is complete and on the disk."""
        partial = self.root / _PARTIAL_FILE
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        storage.replace(partial, path)

    def write(self, path: Path, data: bytes) -> None:
        """An unchanged file keeps its date, by which tools decide what to upload."""
        if not path.is_file() or path.read_bytes() != data:
            with self.replacing(path) as file:
                file.write(data)

    def write_project(self, channel: Channel, page: ProjectPage) -> None:
        # The JSON page comes first: no installer may see a file that the next run would not know of.
        folder = channel.folder / page.name
        self.write(folder / JSON_PAGE, page.to_text().encode())
        self.write(folder / HTML_PAGE, project_html(page).encode(errors="replace"))
        channel.page.projects[page.name] = page.summary()

    def write_channel(self, channel: Channel) -> None:
        self.write(channel.folder / JSON_PAGE, channel.page.to_text().encode())
        self.write(channel.folder / HTML_PAGE, channel_html(channel.name, channel.page).encode())

    def write_front_page(self) -> None:
        if self.site_url:
            self.write(self.root / SITE_FILE, pages.site_text(self.site_url).encode())
        path = self.root / HTML_PAGE
        if _is_foreign(path):
            report.warn(
                f"{path} was not written by wheelset, so it stays, and the index has no front page",
                "move it away, or give the index a folder of its own",
            )
            return
        listed = {channel.name: channel.page for channel in self.channels if channel.page.projects}
        self.write(path, front_html(listed, self.site_url).encode(errors="replace"))


@contextmanager
def open_index(root: Path) -> Iterator[IndexFolder]:
    """The index, which no other run reads or changes meanwhile."""
    if root.exists() and not root.is_dir():
        raise WheelsetError(f"{root} is not a folder", "choose another folder with -o")
    is_new = not root.exists()
    with storage.locked(root / _LOCK_FILE, str(root)):
        try:
            yield IndexFolder(root)
        finally:
            (root / _PARTIAL_FILE).unlink(missing_ok=True)
            # The folder is published as it is. Windows cannot remove an open file, and there it stays.
            with suppress(OSError):
                (root / _LOCK_FILE).unlink()
                if is_new:
                    # This succeeds only after a refusal, which has left it empty.
                    root.rmdir()


def _is_channel(folder: Path) -> bool:
    return mentions(folder / JSON_PAGE, pages.FORMAT_KEY) or has_index_page(folder)


def _is_foreign(html_page: Path) -> bool:
    return html_page.exists() and not has_index_page(html_page.parent)
