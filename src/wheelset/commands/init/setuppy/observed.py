"""The format of the report that the probe writes as JSON.

Paths are relative to the project, with slashes, except in command lines.
"""

from __future__ import annotations

from typing import Literal, TypedDict

from wheelset.commands.init.setuppy.command_lines import PKG_CONFIG, program_name


class ObservedMetadata(TypedDict):
    """What the project gave setuptools, so most values may be None."""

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


class ObservedFile(TypedDict):
    source: str
    """Its path in the project."""
    path: str
    """Its path in the wheel."""


class Declared(TypedDict):
    """What was passed to `setup()`, together with setup.cfg and pyproject.toml."""

    opened: list[str]
    """The files of the project that had been opened by then."""
    commands: dict[str, str]
    """The qualified name of each class in `cmdclass`."""
    scm: bool | dict[str, object]
    """Whether it uses setuptools-scm, or the options that it gives it."""
    metadata: ObservedMetadata
    python_requires: str
    install_requires: list[str]
    setup_requires: list[str]
    extras: dict[str, list[str]]
    entry_points: dict[str, dict[str, str]]
    extension_names: list[str]
    scripts: list[str] | None
    headers: list[str] | None
    data_files: list[str | tuple[str, list[str]]] | None


class ObservedExtension(TypedDict):
    """What a command line does not show of an extension."""

    name: str
    optional: bool
    uses: list[str]
    swig_flags: list[str]


Role = Literal["compiler", "cmake-configure", "cmake-build", "editor", "other"]
"""An editor changes a binary that is already linked, as strip and patchelf do."""


class Process(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    """The variables that the script set for it."""
    role: Role
    status: int | None
    """None if it was not waited for, or was a step of the build that was stood in for."""
    extension: ObservedExtension | None
    """The one that setuptools was building."""
    wrote: list[str]


class Member(TypedDict):
    """A file of the wheel, outside its metadata and data folders."""

    path: str
    sources: list[str]
    """The files outside setuptools' `build_lib` that have its content, the likeliest first."""
    is_binary: bool
    is_module: bool
    """Whether it is a native module."""


class Observed(Declared):
    """What the old build did. The fields of `Declared` are missing if it never came to `setup()`."""

    root: str
    """The copy of the project in which it ran."""
    python_dirs: dict[str, str]
    """The interpreter's own files and folders, by sysconfig's names for them."""
    site_dirs: list[str]
    ext_suffix: str
    default_flags: list[str]
    """The words that setuptools gives to every compiler and linker."""
    build_lib: str
    build_temp: str
    torch_has_gpu: bool
    questions: list[str]
    """What the project's code asked about the machine."""
    variables: dict[str, list[str]]
    """The variables that it read, each with the strings that stand near that place in its code."""
    scripts_run: list[str]
    """The project's Python files that ran."""
    processes: list[Process]
    cython_flags: dict[str, list[str]]
    """By source."""
    cffi_builders: dict[str, str]
    """By module, each as `file:variable`."""
    cffi_libraries: list[str]
    """Those that the builders ask for."""
    cffi_python_modules: list[str]
    skbuild: Literal["classic", "plugin"] | None
    skbuild_arguments: dict[str, object]
    package_dirs: dict[str, str]
    generated: dict[str, str]
    """The files that appeared or changed, each with the phase: `backend`, `script`, `build_py`, `build` or `later`."""
    texts: dict[str, str]
    """The content of the short ones among the generated files."""
    other_build: str
    """A program such as cargo, at whose call the probe stopped."""
    downloads: bool
    script_writes: bool
    """Whether the project's own Python code wrote files or made folders."""
    lists_cmake_outputs: bool
    """Whether that code listed a folder after CMake's build."""
    files: list[ObservedFile]
    """The modules and package data that `build_py` copies."""
    wheel: str
    """The wheel's file name, or nothing if the build did not get that far."""
    members: list[Member]


def builder_files(observed: Observed) -> list[str]:
    return [builder.rpartition(":")[0] for builder in observed["cffi_builders"].values()]


def is_feature_probe(process: Process) -> bool:
    if process["role"] == "compiler":
        return process["status"] is not None
    return program_name(process["argv"][0]) in PKG_CONFIG
