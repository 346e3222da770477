"""The flags and compilers that a build takes from its environment, in a form that two machines can compare."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from wheelset.host import process
from wheelset.produce.toolchain.identity import describe_compiler
from wheelset.resolve.plan import Plan
from wheelset.target.toolkits import split_launcher
from wheelset.wheel.build_record import short_hash

FLAG_VARIABLES = (
    "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "FFLAGS", "CUDAFLAGS", "HIPFLAGS", "RUSTFLAGS", "ARCHFLAGS",
    "CMAKE_ARGS", "CMAKE_BUILD_TYPE", "CMAKE_TOOLCHAIN_FILE",
    "TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "PYTORCH_ROCM_ARCH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CL", "_CL_", "LINK", "_LINK_",
)  # fmt: skip
# These say who builds, and not what. A secret must not be published even as a hash.
_PERSONAL = re.compile(r"HOME|USER(NAME)?|LOGNAME|HOSTNAME|SHELL|TERM|LANG|.*(TOKEN|SECRET|PASSWORD|KEY).*")
# Enough to tell two values apart, and too little to find out what one was.
_DIGITS = 6
_DEFAULT_COMPILERS = {"CC": "cc", "CXX": "c++"}


def hash_variables(env: Mapping[str, str], root: Path, names: Iterable[str]) -> dict[str, str]:
    """For the flag variables that are set, and for these others, which have an empty hash if they are not."""
    hashes = {name: "" for name in names if not _PERSONAL.fullmatch(name) and name not in _DEFAULT_COMPILERS}
    for name in {*FLAG_VARIABLES, *hashes}:
        value = process.variable(name, env) or ""
        if words := value.replace(str(root), ".").split():
            hashes[name] = short_hash(words)[:_DIGITS]
    return dict(sorted(hashes.items()))


def describe_compilers(plan: Plan) -> dict[str, str]:
    """What CC and CXX stand for, where they are installed."""
    # Elsewhere, even asking for the default compiler may start an installer or a download.
    has_defaults = plan.target.host.os == "linux" and not plan.target.cross
    described = {}
    for variable, default in _DEFAULT_COMPILERS.items():
        value = plan.env.get(variable, "").strip()
        if not value and not has_defaults:
            continue
        words = [value] if os.path.isfile(value) else process.split(value or default, variable)
        _, (program, *flags) = split_launcher(words)
        if description := describe_compiler(program, plan.env):
            described[variable] = description
            if flags:
                described[variable] += f" with the flags {short_hash(flags)[:_DIGITS]}"
    return described
