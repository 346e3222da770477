"""Settings: what whoever starts a build may choose, by flag, config setting or variable."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from wheelset.config import values
from wheelset.config.table import Affects, Key, Purpose, Table, key
from wheelset.host.errors import UsageError, suggest
from wheelset.host.text import BOOLEAN_WORDS, as_boolean

BUILD_TYPES = ("Release", "Debug", "RelWithDebInfo", "MinSizeRel")

# Variables of other tools that wheelset honours, and that [tool.wheelset.env] may therefore set.
HONOURED = (
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CUDAFLAGS", "HIPFLAGS", "CMAKE_ARGS", "CMAKE_GENERATOR",
    "CMAKE_BUILD_PARALLEL_LEVEL", "MAX_JOBS", "CUDA_HOME", "CUDA_PATH", "CUDACXX", "CUDAHOSTCXX", "ROCM_HOME",
    "ROCM_PATH", "TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH", "MPICC", "MPICXX", "AUDITWHEEL_PLAT", "ARCHFLAGS",
    "MACOSX_DEPLOYMENT_TARGET", "SOURCE_DATE_EPOCH",
)  # fmt: skip


_DEFAULT_EPOCH = 946684800  # 2000-01-01
PREFER = "prefer"
_DATE_DIGITS = 8

# The commands to which a setting may be limited.
_BUILDING = ("build", "develop", "install")
_RELEASING = ("build", "plan", "install")
_PACKING = ("build", "install", "repair", "split", "edit")


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _positive(number: int) -> int:
    if number < 1:
        raise ValueError("must be at least 1")
    return number


def _nightly_run(text: str) -> str:
    if _is_number(text) and len(text) > _DATE_DIGITS:
        # Azure Pipelines numbers a day's runs so.
        text = f"{text[:_DATE_DIGITS]}.{text[_DATE_DIGITS:]}"
    date, _, run = text.rpartition(".")
    is_run = _is_number(run) and int(run) <= 999
    is_date = len(date) == _DATE_DIGITS and _is_number(date)
    if not is_run or (date and not is_date):
        raise ValueError('must be a run from 0 to 999, alone or after a date, such as "3" or "20270105.3"')
    return text


def _precompiled_source(text: str) -> str | None:
    """True means `same`, which is what such a switch means in projects' own build scripts."""
    switch = as_boolean(text)
    if switch is None:
        return text
    return "same" if switch else None


def _names_wheel(text: str) -> bool:
    return text.endswith(".whl") and os.path.exists(text)


def _names_precompiled_file(text: str) -> bool:
    return text not in ("same", "auto", PREFER) and os.path.exists(text)


class Shard(NamedTuple):
    number: int
    """Counted from 1."""
    total: int


def parse_shard(text: str) -> Shard:
    number, _, total = text.partition("/")
    if not (_is_number(number) and _is_number(total) and 1 <= int(number) <= int(total)):
        raise ValueError('must be a share and the number of shares, from "1/4" to "4/4", say')
    return Shard(int(number), int(total))


def _shard(text: str) -> str:
    parse_shard(text)
    return text


def parse_duration(text: str) -> float:
    """In seconds."""
    number = r"([0-9]{1,9}(?:\.[0-9]+)?)"
    match = re.fullmatch(f"(?:{number}h)?(?:{number}m)?(?:{number}s?)?", text)
    if match:
        hours, minutes, seconds = map(float, match.groups("0"))
        if total := 3600 * hours + 60 * minutes + seconds:
            return total
    raise ValueError('must be a time above 0, such as "5h30m", "90m" or "45s"')


def _duration(text: str) -> str:
    parse_duration(text)
    return text


def _toolkit_version(text: str) -> str:
    if "." not in text:
        text += ".0"
    return values.major_minor(text)


class Settings(Table):
    """Each is a flag `--NAME`, a config setting `-C NAME=VALUE` and a variable `WHEELSET_NAME`."""

    release: bool = key(False, "Make a release build from a hook.", purpose=Purpose.CHOOSING, commands=())
    variant: str | None = key(
        None,
        "The variant to build, or `auto` to pick by the toolkit and torch that are present.",
        purpose=Purpose.CHOOSING,
        metavar="NAME",
    )
    part: str | None = key(
        None,
        "Build only this part. Implies `release`.",
        purpose=Purpose.CHOOSING,
        metavar="NAME",
        commands=_RELEASING,
    )
    name: str | None = key(
        None,
        "The name of a release build.",
        release_only=True,
        purpose=Purpose.NAMING,
        metavar="NAME",
        commands=_RELEASING,
    )
    name_suffix: str | None = key(
        None,
        "Joined to the name with a hyphen.",
        release_only=True,
        purpose=Purpose.NAMING,
        metavar="SUFFIX",
        commands=_RELEASING,
    )
    version: str | None = key(
        None,
        "The version, in place of the project's.",
        affects=Affects.METADATA | Affects.VERSION,
        purpose=Purpose.NAMING,
        metavar="VERSION",
    )
    exact_version: str | None = key(
        None,
        "The whole version, with or without a label. Only `build-number` adds to it.",
        affects=Affects.METADATA | Affects.VERSION,
        purpose=Purpose.NAMING,
        metavar="VERSION",
    )
    local: str | None = key(
        None,
        "The local version label of a release build; `none` drops it.",
        release_only=True,
        purpose=Purpose.NAMING,
        metavar="LABEL",
        commands=_RELEASING,
    )
    build_number: int = key(
        1,
        "A number above 1 makes a post release.",
        affects=Affects.METADATA | Affects.VERSION,
        purpose=Purpose.NAMING,
        metavar="N",
    )
    nightly: bool = key(
        False,
        "Make a dated development version.",
        affects=Affects.METADATA | Affects.VERSION,
        purpose=Purpose.NAMING,
    )
    nightly_run: str | None = key(
        None,
        "The nightly's run, 0 to 999, alone or after its date, with or without a dot.",
        convert=_nightly_run,
        purpose=Purpose.NAMING,
        metavar="[DATE.]RUN",
    )
    extra_requires: str | None = key(
        None,
        "More requirements, separated by `|`.",
        separator="|",
        purpose=Purpose.NAMING,
        metavar="REQUIREMENT",
    )
    cuda_toolkit: str = key(
        "auto",
        "Where CUDA comes from. `auto` takes NVIDIA's wheels from PyPI if the machine lacks what `toolkit` asks for.",
        choices=("auto", "system", "pypi"),
        purpose=Purpose.TARGETING,
    )
    cuda_version: str | None = key(
        None,
        "The CUDA version of prebuilt files, where no toolkit is present.",
        convert=_toolkit_version,
        purpose=Purpose.TARGETING,
        metavar="X.Y",
    )
    rocm_version: str | None = key(
        None,
        "The ROCm version of prebuilt files, where no toolkit is present.",
        convert=_toolkit_version,
        purpose=Purpose.TARGETING,
        metavar="X.Y",
    )
    build_type: str = key(
        "Release", "The native build's type.", choices=BUILD_TYPES, purpose=Purpose.COMPILING
    )
    build_dir: str | None = key(
        None,
        "Where build dirs are kept. The default is `build/wheelset`.",
        is_path=bool,
        purpose=Purpose.COMPILING,
        metavar="DIR",
        commands=(*_BUILDING, "plan", "clean"),
    )
    jobs: int | None = key(
        None,
        "How many compilers run at once. The default follows the CPU and memory limits.",
        convert=_positive,
        short="-j",
        purpose=Purpose.COMPILING,
        metavar="N",
    )
    fresh: bool = key(
        False, "Discard the native build first.", one_time=True, purpose=Purpose.COMPILING, commands=_BUILDING
    )
    configure_only: bool = key(
        False, "Configure CMake and stop.", one_time=True, purpose=Purpose.COMPILING, commands=_BUILDING
    )
    launcher: str | None = key(
        None,
        "A compiler launcher, or `none`. The default is ccache or sccache, if present.",
        purpose=Purpose.CACHING,
        metavar="PROGRAM",
    )
    objects: str | None = key(
        None,
        "A folder that carries compiled objects from one build to another, through ccache or sccache.",
        is_path=bool,
        one_time=True,
        purpose=Purpose.CACHING,
        metavar="DIR",
        commands=_BUILDING,
    )
    shard: str | None = key(
        None,
        "Compile one share of the sources, such as `2/4`, into `objects`, and write no wheel.",
        convert=_shard,
        one_time=True,
        purpose=Purpose.CACHING,
        metavar="K/N",
        commands=("build",),
    )
    time_limit: str | None = key(
        None,
        "Stop compiling after a time such as `5h30m`, keep the objects, and exit with status 75.",
        convert=_duration,
        one_time=True,
        purpose=Purpose.CACHING,
        metavar="DURATION",
        commands=_BUILDING,
    )
    profile: bool = key(
        False,
        "Report where the compilers' time and memory went, and write a trace.",
        one_time=True,
        purpose=Purpose.REPORTING,
        commands=_BUILDING,
    )
    debug_files: str | None = key(
        None,
        "Sources that get debug info in an otherwise unchanged build, separated by `;`.",
        separator=";",
        purpose=Purpose.COMPILING,
        metavar="SOURCES",
    )
    precompiled: str | None = key(
        None,
        "Compile nothing, and take the binaries from a precompiled wheel. Name a wheel, an archive, a folder, a URL, a version, `same` or `auto`. `prefer` compiles if no wheel in `precompiled.stores` matches.",
        convert=_precompiled_source,
        is_path=_names_precompiled_file,
        purpose=Purpose.REUSING,
        metavar="SOURCE",
    )
    precompiled_check: bool = key(
        True, "Refuse a precompiled wheel that was built from other sources.", purpose=Purpose.REUSING
    )
    prebuilt_part: str | None = key(
        None,
        "A part's wheel, or the name of an installed part: build only the rest.",
        separator=";",
        is_path=_names_wheel,
        purpose=Purpose.REUSING,
        metavar="WHEEL|NAME",
    )
    repair: bool = key(
        True, "Bundle outside libraries in a release build.", purpose=Purpose.PACKING, commands=_RELEASING
    )
    platform_tag: str | None = key(
        None,
        "The platform tag that a release build must meet.",
        purpose=Purpose.TARGETING,
        metavar="TAG",
        commands=_RELEASING,
    )
    target: str | None = key(
        None,
        "A cross target, such as `linux_aarch64` or `manylinux_2_17_x86_64`. `build` and `plan` take several.",
        separator=",",
        purpose=Purpose.TARGETING,
        metavar="PLATFORM",
        commands=("build", "plan"),
    )
    target_python: str | None = key(
        None,
        "The folder of the cross target's Python installation.",
        is_path=os.path.exists,
        purpose=Purpose.TARGETING,
        metavar="DIR",
        commands=("build", "plan"),
    )
    strip: bool = key(False, "Strip symbols from binaries.", purpose=Purpose.PACKING)
    debug_symbols: bool = key(
        False,
        "Strip, and write the symbols to an archive beside the wheel.",
        purpose=Purpose.PACKING,
        commands=("build", "plan"),
    )
    verify: bool = key(
        False,
        "After a release build, install the set in a clean environment and import every extension.",
        purpose=Purpose.PACKING,
        commands=("build", "install"),
    )
    compression: str = key(
        "release",
        "The balance of speed and size.",
        choices=("release", "fast", "small", "none"),
        purpose=Purpose.PACKING,
        commands=_PACKING,
    )
    codec: str | None = key(
        None,
        "Pin the compressors, such as `zlib` or `libdeflate==0.9.0,zlib-ng==1.1.0`.",
        purpose=Purpose.PACKING,
        metavar="CODECS",
        commands=_PACKING,
    )
    rebuild: bool = key(
        False,
        "In an editable install, compile on import when a native input has changed.",
        purpose=Purpose.COMPILING,
        commands=("develop",),
    )
    verbose: bool = key(
        False,
        "Show every command and decision.",
        short="-v",
        one_time=True,
        purpose=Purpose.REPORTING,
        commands=(*_PACKING, "plan", "develop", "clean"),
    )
    quiet: bool = key(
        False,
        "Show only warnings and errors.",
        short="-q",
        one_time=True,
        purpose=Purpose.REPORTING,
        commands=(*_PACKING, "plan", "develop", "clean", "check", "index"),
    )


def settings_of(command: str) -> list[str]:
    return [name for name, declared in Settings.keys.items() if command in declared.commands]


WHEEL_SETTINGS = settings_of("repair")
"""Those that the commands for finished wheels obey."""


def variable_of(name: str) -> str:
    return "WHEELSET_" + name.upper().replace("-", "_")


def combine_repeated(name: str, given: list[str]) -> str:
    """The value of a setting or option that was given several times: the last, unless it is a list."""
    declared = Settings.keys.get(name)
    if declared and declared.separator:
        return declared.separator.join(given)
    # These are scikit-build-core's.
    if name.endswith((".args", ".targets", ".components")):
        return ";".join(given)
    if not given:
        return ""
    return given[-1]


def parse_switch(text: str, source: str) -> bool:
    value = as_boolean(text)
    if value is None:
        hint = suggest(text.strip(), BOOLEAN_WORDS - {""}) or "use 1 or 0, true or false, on or off"
        raise UsageError(f'{source} is "{text}", which is neither true nor false', hint)
    return value


def parse_number(text: str, source: str) -> int:
    if not _is_number(text.strip()) or len(text) >= 20:
        raise UsageError(f'{source} is "{text}", which is not a whole number', "use digits only")
    return int(text)


def parse_choice(text: str, choices: tuple[str, ...] | list[str], source: str) -> str:
    for choice in choices:
        if choice.lower() == text.strip().lower():
            return choice
    raise UsageError(f'{source} cannot be "{text}"', suggest(text, choices))


def parse_setting(declared: Key, text: str, source: str) -> Any:
    if declared.type is bool:
        return parse_switch(text, source)
    if declared.choices:
        return parse_choice(text, declared.choices, source)
    if not text.strip():
        return declared.default
    value: int | str = text.strip()
    if declared.type in (int, int | None):
        value = parse_number(text, source)
    try:
        return declared.normalize(value)
    except ValueError as error:
        raise UsageError(f"{source} {error}") from None


def source_date(env: Mapping[str, str]) -> int | None:
    text = env.get("SOURCE_DATE_EPOCH", "").strip()
    if not text:
        return None
    if not _is_number(text) or len(text) > 11:
        raise UsageError(f'SOURCE_DATE_EPOCH is "{text}"', "set it to a whole number of seconds since 1970")
    return int(text)


def epoch_from(env: Mapping[str, str]) -> int:
    """The date of every file in an archive: 2000-01-01, unless SOURCE_DATE_EPOCH gives another."""
    stated = source_date(env)
    if stated is None:
        return _DEFAULT_EPOCH
    return stated
