"""The files that `wheelset index` writes, by which a build knows them too."""

from __future__ import annotations

from pathlib import Path

from wheelset.host.errors import WheelsetError
from wheelset.host.text import decode

HTML_PAGE = "index.html"
JSON_PAGE = "index.json"
SITE_FILE = "wheelset-index.json"
GENERATOR = '<meta name="generator" content="wheelset index">'


def has_index_page(folder: Path) -> bool:
    return mentions(folder / HTML_PAGE, GENERATOR)


def mentions(path: Path, words: str) -> bool:
    """Other things may be published from the same folder, and need not even be text."""
    if not path.is_file():
        return False
    try:
        return words in decode(path.read_bytes(), str(path))
    except WheelsetError:
        return False
