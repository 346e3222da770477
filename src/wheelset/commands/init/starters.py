"""Starters: the files and configuration of new projects."""

from __future__ import annotations

import keyword
import os
import re
import sys
import unicodedata
from pathlib import Path

from wheelset.commands.init.draft import Draft, TomlTable, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.cmake_files import cmake_text
from wheelset.commands.init.tree import text_of
from wheelset.host.errors import WheelsetError, listing
from wheelset.produce.references import cmake_language
from wheelset.wheel.names import escape

CUDA_ARCHS = ["7.5", "8.0", "9.0+PTX"]

_TEMPLATES = Path(__file__).with_name("templates")
# Each template's files, by their paths in the project.
_FILES = {
    "cmake": {
        "CMakeLists.txt": "CMakeLists.txt",
        "native/core.c": "core.c",
        "native/core.h": "core.h",
        "native/module.c": "module.c",
        "src/@package@/__init__.py": "cmake.py",
    },
    "torch": {"native/ops.cpp": "ops.cpp", "src/@package@/__init__.py": "torch.py"},
    "cuda": {
        "native/kernels.cu": "kernels.cu",
        "native/kernels.h": "kernels.h",
        "native/module.cpp": "module.cpp",
        "src/@package@/__init__.py": "cuda.py",
    },
}
_EXAMPLES = {
    "cmake": "import @package@; print(@package@.add(2, 3))",
    "torch": "import torch, @package@; print(@package@.add(torch.ones(2), torch.ones(2)))",
    "cuda": "import @package@; print(@package@.add([1, 2], [3, 4]) if @package@.device_count() else 'no GPU')",
}
# As find_package spells them. NumPy is a component of Python.
_FOUND_IN_SITE_PACKAGES = ("nanobind", "NumPy", "pybind11")
# A fresh repository often has these already.
_UNLESS_PRESENT = {"README.md": "README.md", ".gitignore": "gitignore"}


def starter(root: Path, template: str) -> Draft:
    """A new project, named after its folder."""
    name = _project_name(root)
    files = _render_files(root, template, name)
    if taken := [path for path in files if os.path.lexists(root / path)]:
        raise WheelsetError(
            f"the starter would overwrite these files:{listing(taken)}",
            "move them away, or name a new folder",
        )
    return Draft(
        project={"name": name, "version": "0.1.0", "readme": "README.md", "requires-python": ">=3.10"},
        dynamic=["dependencies"],
        tool=_tool_table(template, escape(name)),
        files=files,
    )


def around_cmake(existing: Existing) -> Draft:
    """The least configuration that builds an existing CMakeLists.txt."""
    name = lookup(existing.data, "project.name") or _project_name(existing.root)
    return Draft(
        project={"name": name, "version": _cmake_version(existing.root) or "0.1.0"},
        build_requires=_python_packages_sought(existing.root),
        by_hand=[
            "The wheel holds what CMake installs, and the package in src/NAME, NAME or python/NAME. "
            "Check the install() rules, and the name and version in [project]."
        ],
    )


def _cmake_version(root: Path) -> str | None:
    """The version in the top project() call, if it is written out there."""
    for command in cmake_language.parse(text_of(root / "CMakeLists.txt")):
        if command.name == "project":
            match = re.search(r" VERSION (\d+(\.\d+)*)( |$)", " ".join(command.arguments))
            return match[1] if match else None
    return None


def _python_packages_sought(root: Path) -> list[str]:
    """The build requirements that CMake's files cannot do without, and that a build finds in site-packages."""
    words = set()
    for command in cmake_language.parse(cmake_text(root)):
        if command.name == "find_package" and "REQUIRED" in command.arguments:
            words.update(command.arguments)
    return [word.lower() for word in _FOUND_IN_SITE_PACKAGES if word in words]


def _render_files(root: Path, template: str, name: str) -> dict[str, str]:
    sources = dict(_FILES[template])
    for path, source in _UNLESS_PRESENT.items():
        if not os.path.lexists(root / path):
            sources[path] = source

    # The example comes first, because it holds another placeholder.
    placeholders = {
        "@example@": _EXAMPLES[template],
        "@install@": "--no-build-isolation " if template == "torch" else "",
        "@name@": name,
        "@package@": escape(name),
    }
    files = {}
    for path, source in sources.items():
        text = (_TEMPLATES / f"{source}.in").read_text(encoding="utf-8")
        files[_fill(path, placeholders)] = _fill(text, placeholders)
    return files


def _fill(text: str, placeholders: dict[str, str]) -> str:
    for placeholder, value in placeholders.items():
        text = text.replace(placeholder, value)
    return text


def _tool_table(template: str, package: str) -> TomlTable:
    if template == "cmake":
        return {"require": [f"{package}/_native.*"]}

    module = f"{package}._native"
    if template == "torch":
        extension = {
            "name": module,
            "sources": ["native/*.cpp"],
            "uses": ["torch-stable"],
            "torch-minimum": "2.10",
        }
        return {"python-tag": "cp310-abi3", "extensions": [extension]}

    extension = {
        "name": module,
        "sources": ["native/*.cpp", "native/*.cu"],
        "cuda-archs": CUDA_ARCHS,
        # The static runtime leaves the driver as the only thing that a user needs.
        "libraries": ["cudart_static"],
    }
    # glibc before 2.34 keeps what the static runtime calls in libraries of their own.
    on_linux = {"name": module, "libraries": ["dl", "rt", "pthread"]}
    return {
        "python-tag": "cp310-abi3",
        "extensions": [extension],
        "when": [{"if": {"platform": "linux"}, "extensions": [on_linux]}],
    }


def _project_name(root: Path) -> str:
    """A name for the distribution that also serves for the import package."""
    ascii_name = unicodedata.normalize("NFKD", root.name).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "-", ascii_name.lower()).strip("-")
    package = escape(name)
    is_importable = package.isidentifier() and not keyword.iskeyword(package)
    is_taken = package in sys.stdlib_module_names or package == "torch"
    if is_importable and not is_taken:
        return name
    return f"my-{name or 'project'}"
