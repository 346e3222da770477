"""New projects."""

from __future__ import annotations

import keyword
import os
import re
import sys
import unicodedata
from pathlib import Path

from wheelset.commands.init.change import Existing
from wheelset.commands.init.draft import Data, Draft, lookup
from wheelset.host.errors import WheelsetError, listing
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
# A fresh repository often has these already.
_UNLESS_PRESENT = {"README.md": "README.md", ".gitignore": "gitignore"}


def starter(root: Path, template: str) -> Draft:
    name = _name(root)
    package = escape(name)
    wanted = _FILES[template] | {
        path: source for path, source in _UNLESS_PRESENT.items() if not os.path.lexists(root / path)
    }
    words = {
        "@example@": _EXAMPLES[template],
        "@install@": "--no-build-isolation " * (template == "torch"),
        "@name@": name,
        "@package@": package,
    }
    files = {
        _fill(path, words): _fill((_TEMPLATES / f"{source}.in").read_text(encoding="utf-8"), words)
        for path, source in wanted.items()
    }
    if taken := [path for path in files if os.path.lexists(root / path)]:
        raise WheelsetError(
            f"the starter would overwrite these files:{listing(taken)}",
            "move them away, or name a new folder",
        )
    project = {"name": name, "version": "0.1.0", "readme": "README.md", "requires-python": ">=3.10"}
    return Draft(project, ["dependencies"], _tool(template, package), files=files)


def around_cmake(existing: Existing) -> Draft:
    """The least that an existing CMakeLists.txt needs."""
    name = lookup(existing.data, "project.name") or _name(existing.root)
    return Draft(
        {"name": name, "version": "0.1.0"},
        by_hand=[
            "The wheel holds what CMake installs, and the package in src/NAME, NAME or python/NAME. "
            "Check the install() rules, and the name and version in [project]."
        ],
    )


def _tool(template: str, package: str) -> Data:
    if template == "cmake":
        return {"require": [f"{package}/_native.*"]}
    extension: Data = {"name": f"{package}._native"}
    if template == "torch":
        extension |= {"sources": ["native/*.cpp"], "uses": ["torch-stable"], "torch-minimum": "2.10"}
    else:
        # The static runtime leaves the driver as the only thing that a user needs.
        extension |= {
            "sources": ["native/*.cpp", "native/*.cu"],
            "cuda-archs": CUDA_ARCHS,
            "libraries": ["cudart_static"],
        }
    draft: Data = {"python-tag": "cp310-abi3", "extensions": [extension]}
    if template == "cuda":
        # glibc before 2.34 keeps what the static runtime calls in libraries of their own.
        linux = {"name": extension["name"], "libraries": ["dl", "rt", "pthread"]}
        draft["when"] = [{"if": {"platform": "linux"}, "extensions": [linux]}]
    return draft


def _name(root: Path) -> str:
    """A name for the distribution that also serves for the import package."""
    plain = unicodedata.normalize("NFKD", root.name).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
    package = escape(name)
    if (
        not package.isidentifier()
        or keyword.iskeyword(package)
        or package in (*sys.stdlib_module_names, "torch")
    ):
        return f"my-{name or 'project'}"
    return name


def _fill(text: str, words: dict[str, str]) -> str:
    for mark, word in words.items():
        text = text.replace(mark, word)
    return text
