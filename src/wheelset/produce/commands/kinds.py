"""What sort of file a path is."""

from __future__ import annotations

import os
import re

from wheelset.binary import looks_binary
from wheelset.host.languages import HEADER_SUFFIXES, SOURCE_SUFFIXES
from wheelset.wheel.content import OnDisk

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_SOURCES = (*SOURCE_SUFFIXES, ".rs", ".go", ".zig")
_OBJECTS = (".o", ".obj", ".lo", ".gch", ".pch", ".rlib", ".rmeta")
_LIBRARY = re.compile(r"\.(a|la|lib|so|dylib|dll|pyd|exe|so(\.\d+)+)\Z")
_DEPFILES = (".d", ".Po", ".Plo")
_SCRIPTS = (".py", ".sh", ".bash", ".pl", ".bat", ".cmd", ".ps1", ".mk", ".mak", ".make", ".cmake")
_ARCHIVES = (".whl", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")
_PROSE = (".md", ".rst", ".log")
_DATA = (".txt", ".toml", ".json", ".yaml", ".yml", ".ini", ".cfg", ".csv", ".pyi", ".ipynb", ".in", ".proto")
_AUTOTOOLS = (".ac", ".am", ".m4", "Makefile.in", "config.h.in", "configure")


def is_source(path: str) -> bool:
    """Whether a compiler is given it."""
    return path.endswith(_SOURCES)


def is_header(path: str) -> bool:
    return path.endswith(HEADER_SUFFIXES)


def is_code(path: str) -> bool:
    return is_source(path) or is_header(path)


def is_object(path: str) -> bool:
    return path.endswith(_OBJECTS)


def is_native(path: str) -> bool:
    """Whether a compiler or a linker made it."""
    if is_object(path) or _LIBRARY.search(path):
        return True
    if "." in os.path.basename(path) or not os.path.isfile(path):
        return False
    content = OnDisk(path)
    try:
        return looks_binary(path, content)
    except OSError:
        return False
    finally:
        content.release()


def is_depfile(path: str) -> bool:
    return path.endswith(_DEPFILES)


def is_makefile(path: str) -> bool:
    return os.path.basename(path).startswith(MAKEFILES) or path.endswith((".mk", ".mak", ".make"))


def is_script(path: str) -> bool:
    return is_makefile(path) or path.endswith(_SCRIPTS)


def is_archive(path: str) -> bool:
    return path.endswith(_ARCHIVES)


def is_prose(path: str) -> bool:
    return path.endswith(_PROSE)


def is_written_by_people(path: str) -> bool:
    return is_code(path) or is_script(path) or path.endswith((*_PROSE, *_DATA))


def is_read_by_autotools(path: str) -> bool:
    """Given a new date, these make a Makefile run autoconf and automake, which the machine may lack."""
    return path.endswith(_AUTOTOOLS)


def stem_of(path: str) -> str:
    """A file's name without any of its suffixes."""
    return os.path.basename(path).lstrip(".").partition(".")[0]


def words_of(text: str) -> set[str]:
    """A generator may turn FooBar into foo_bar, so the parts of such a word count too."""
    parts = re.findall("[A-Z]?[a-z]+", text)
    return {*re.findall("[a-z]+", text.lower()), *map(str.lower, parts)}


def is_named_after(path: str, other: str) -> bool:
    """Whether `path` looks made from `other`, as b_pb2.py and libb.so do from b.proto."""
    stem = re.escape(stem_of(other))
    return re.search(rf"(^|^lib|[_-]){stem}($|[_-])", stem_of(path)) is not None


def read_text(path: str) -> str:
    """The start of a text file, and nothing of any other."""
    try:
        with open(path, "rb") as file:
            data = file.read(4 << 20)
    except OSError:
        return ""
    if b"\0" in data:
        return ""
    return data.decode(errors="surrogateescape")
