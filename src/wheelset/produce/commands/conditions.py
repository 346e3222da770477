"""All but its input files that decides what a command makes. Nothing made under other conditions is kept."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from wheelset.host import process
from wheelset.produce.commands.job import CommandJob
from wheelset.produce.commands.scan import prefixes
from wheelset.produce.commands.scripts import Scripts
from wheelset.produce.toolchain.identity import describe_compiler, toolchain_identity
from wheelset.target.python import is_temporary
from wheelset.wheel.build_record import short_hash
from wheelset.wheel.names import normalize

_TOOL_VARIABLES = (
    "CC", "CXX", "CPP", "FC", "F77", "AS", "AR", "LD", "NVCC", "CUDACXX", "CUDAHOSTCXX", "HIPCC", "MPICC", "MPICXX",
    "RUSTC",
)  # fmt: skip
_FLAG_VARIABLES = (
    "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "LIBS", "ASFLAGS", "ARFLAGS", "FFLAGS", "FCFLAGS",
    "CUDAFLAGS", "NVCCFLAGS", "HIPFLAGS", "ARCHFLAGS", "TARGET_ARCH", "PKG_CONFIG_PATH", "SOURCE_DATE_EPOCH",
    "CUDA_HOME", "CUDA_PATH", "ROCM_HOME", "ROCM_PATH", "TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH",
    "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "RUSTUP_TOOLCHAIN",
    "GOFLAGS", "GOOS", "GOARCH", "CGO_ENABLED", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS",
)  # fmt: skip
# Scripts read these, but they differ from one shell or isolated build to the next, and change no result.
_INCIDENTAL = re.compile(
    r"_|PATH|(OLD)?PWD|HOME|USER|LOGNAME|SHELL|SHLVL|TERM|DISPLAY|COLUMNS|LINES|TE?MP(DIR)?|LANG(UAGE)?|LC_\w+|PS\d"
    r"|MAKE(LEVEL|FLAGS)?|MFLAGS|MAX_JOBS|PYTHONPATH|VIRTUAL_ENV|WHEELSET_(RE)?BUILDING\w*"
)
_TOOLS = re.compile(
    r"(\w+-)*(gcc|g\+\+|clang|clang\+\+|gfortran|flang)(-\d+)?|nvcc|hipcc|icp?x|ifx|mpi(cc|cxx|c\+\+|fort)|zig|go"
    r"|cargo|rustc|nasm|yasm|protoc|flatc|swig|cython|bison|flex|cmake|meson|bazel"
)
_PYTHON = re.compile(r"python|pyo3|pybind|nanobind|\bPY_", re.IGNORECASE)


def read_variables(job: CommandJob, scripts: Scripts) -> set[str]:
    """The variables of the environment that steer it, whether or not they are set."""
    read = {name for name in scripts.variables if not _INCIDENTAL.fullmatch(name)}
    return {*read, *job.command.env_inputs} - job.variables.keys()


def conditions_of(job: CommandJob, scripts: Scripts) -> dict[str, str]:
    """A hash for each condition, under a name for messages. A variable's value may be a secret."""
    build = job.build
    plan = build.plan
    env = {**build.toolchain.env, **job.variables}
    values: dict[str, object] = {
        "the command line": job.words,
        "the variant": plan.variant,
        "the build type": plan.settings.build_type,
        "the target": [plan.settings.target, plan.target.platform.tag],
    }
    for name in {*_TOOL_VARIABLES, *_FLAG_VARIABLES, *read_variables(job, scripts), *job.variables}:
        if name in env:
            values[name] = env[name]
    # make takes definitions from here, besides the number of jobs.
    if definitions := [word for word in env.get("MAKEFLAGS", "").split() if "=" in word and word[0] != "-"]:
        values["MAKEFLAGS"] = definitions
    values |= toolchain_identity(_compilers(job, env), env)
    for name in {job.command.run[0], *filter(_TOOLS.fullmatch, scripts.words)} - values.keys():
        if identity := _program_identity(job, name, env):
            values[name] = identity
    if not scripts.words.isdisjoint(("cargo", "rustc")):
        # rustup's stand-in stays the same when the compiler is updated.
        values["rustc"] = describe_compiler("rustc", env)
    if _PYTHON.search(scripts.text) or job.command.stage == "after":
        python = plan.target.python
        values["the Python"] = [python.implementation, python.version, python.ext_suffix, python.base_prefix]
        values["a build dependency"] = _distributions(job, scripts)
    return {name: short_hash(value) for name, value in sorted(values.items())}


def _compilers(job: CommandJob, env: dict[str, str]) -> list[str]:
    names = []
    for variable in ("CC", "CXX"):
        if not env.get(variable):
            names.append(job.build.toolchain.default(variable)[0])
    for variable in _TOOL_VARIABLES:
        value = env.get(variable, "")
        if os.path.isfile(value):
            names.append(value)
        else:
            names += [word for word in value.split() if not word.startswith("-")]
    return names


def _program_identity(job: CommandJob, name: str, env: dict[str, str]) -> object:
    """Unlike a compiler, it is never run to ask for its version: a project's script may take that for a build."""
    if name == "{python}":
        return None
    name = job.build.expand(name)
    if os.path.dirname(name):
        name = str(job.cwd / name)
        if os.path.normpath(name).startswith(prefixes([*job.roots, str(job.build.build_dir.root)])):
            # It is an input, or an earlier step's product.
            return None
    path = process.which(name, env)
    if path is None:
        return None
    path = os.path.realpath(path)
    if is_temporary(path):
        # Each isolated build installs it anew. Its version is among the build dependencies'.
        return _distributions(job, Scripts(words={name}))
    status = os.stat(path)
    return [path, status.st_size, status.st_mtime_ns]


def _distributions(job: CommandJob, scripts: Scripts) -> list[str]:
    """The installed versions of those that the build requires or the scripts name."""
    plan = job.build.plan
    wanted = {normalize(re.split(r"[^\w.-]", text)[0]) for text in plan.project.build_requires}
    wanted.update(normalize(word.partition(".")[0]) for word in scripts.words)
    wanted -= {"wheelset", normalize(plan.project.name), *(normalize(wheel.name) for wheel in plan.wheels)}
    found: set[str] = set()
    for folder in plan.target.python.site_dirs:
        with suppress(OSError):
            found.update(name for name in os.listdir(folder) if name.endswith(".dist-info"))
    return sorted(name for name in found if normalize(name.partition("-")[0]) in wanted)
