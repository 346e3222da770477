"""The format of the report that `probe.py` writes as JSON and `run.py` reads.

The values are what the project gave setuptools, so most of them may be None.
"""

from __future__ import annotations

import posixpath
from pathlib import Path
from typing import TypedDict


class ObservedMetadata(TypedDict):
    name: str | None
    version: str | None
    description: str | None
    long_description: str | None
    long_description_content_type: str | None
    author: str | None
    author_email: str | None
    maintainer: str | None
    maintainer_email: str | None
    url: str | None
    download_url: str | None
    project_urls: dict[str, str] | None
    license: str | None
    license_expression: str | None
    license_files: list[str] | None
    keywords: str | list[str] | None
    classifiers: list[str] | None


class ObservedExtension(TypedDict):
    name: str
    sources: list[str]
    include_dirs: list[str] | None
    define_macros: list[tuple[str, object]] | None
    undef_macros: list[str] | None
    library_dirs: list[str] | None
    libraries: list[str] | None
    runtime_library_dirs: list[str] | None
    extra_objects: list[str] | None
    extra_compile_args: list[str] | dict[str, list[str]] | None
    """torch also accepts a list for each compiler, under "cxx" and "nvcc"."""
    extra_link_args: list[str] | None
    language: str | None
    optional: bool | None
    py_limited_api: bool | None
    swig_opts: list[str] | None
    wheelset_uses: list[str] | None
    """Set by the probe on an extension that torch's helpers made."""
    wheelset_cython: list[str] | None
    """Cython's flags, set by the probe on an extension that went through `cythonize`."""


class ObservedFile(TypedDict):
    source: str
    """Its path in the project."""
    path: str
    """Its path in the wheel."""


class Observed(TypedDict):
    """What a setup.py did, and what it passed to `setup()`."""

    root: str
    """The copy of the project in which it ran."""
    python_dirs: list[str]
    """The interpreter's own site and include folders."""
    torch_has_gpu: bool
    opened: list[str]
    """The files of the project that it opened."""
    env_read: list[str]
    env_set: list[str]
    arguments: list[str]
    """The names of the arguments of `setup()`."""
    commands: dict[str, str]
    """The qualified name of each class in `cmdclass`."""
    options: dict[str, dict[str, object]]
    """The options of each command."""
    scm: bool | dict[str, object]
    """Whether it uses setuptools-scm, or the options that it gives it."""
    metadata: ObservedMetadata
    python_requires: str
    install_requires: list[str]
    setup_requires: list[str]
    extras: dict[str, list[str]]
    entry_points: dict[str, dict[str, str]]
    extensions: list[ObservedExtension]
    ext_package: str | None
    scripts: list[str] | None
    headers: list[str] | None
    data_files: list[str | tuple[str, list[str]]] | None
    files: list[ObservedFile]
    """The modules and package data that `build_py` would copy."""


def project_path(observed: Observed, text: str) -> str:
    """A path that setup.py gave, made relative again if it is an absolute path into the copy."""
    path = Path(text)
    if path.is_relative_to(observed["root"]):
        path = path.relative_to(observed["root"])
    return posixpath.normpath(path.as_posix())
