"""Describes the installed torch. Run as a script in the target's Python, so that we never import torch."""

from __future__ import annotations

import ast
import importlib
import json
import os
import re
from typing import Any


def describe() -> dict[str, Any]:
    torch = importlib.import_module("torch")
    # Read and not imported, because cpp_extension imports setuptools.
    with open(os.path.join(torch.__path__[0], "utils", "cpp_extension.py"), encoding="utf-8") as file:
        source = file.read()
    lists = {
        name: ast.literal_eval(value)
        for name, value in re.findall(r"^(COMMON_\w+_FLAGS|MSVC_\w+_WARNINGS) = (\[[^]]*\])", source, re.M)
    }
    pybind11 = {
        name: getattr(torch._C, f"_PYBIND11_{name}", None)
        for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI")
    }
    return {
        "home": torch.__path__[0],
        "version": str(torch.__version__),
        "cuda": torch.version.cuda,
        "rocm": getattr(torch.version, "rocm", None) or torch.version.hip,
        "cxx11_abi": bool(torch._C._GLIBCXX_USE_CXX11_ABI),
        "standard": max(re.findall(r"-std=(c\+\+\d\d)", source)),
        "flags": lists,
        "defines": {
            f"PYBIND11_{name}": f'"{value}"'
            for name, value in pybind11.items()
            if value and "_PYBIND11_" in source
        },
    }


if __name__ == "__main__":
    print(json.dumps(describe()))
