"""The manylinux and musllinux policies: which libraries, and how new a symbol, each tag allows.

A test compares this table with auditwheel's, version by version.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

ALIASES = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}

_GLIBC_MINORS = (5, 12, 17, 24, 26, 27, 28, 31, 34, 35, 36, 37, 38, 39, 40, 41)
# PEP 600 defines a tag for every glibc, so later ones continue with the last known limits.
_FUTURE_GLIBC_MINORS = range(_GLIBC_MINORS[-1] + 1, 60)
_DEFAULT_FIRST_MINOR = 17
_FIRST_MINOR = {"x86_64": 5, "i686": 5, "riscv64": 31, "loongarch64": 36}

_MANYLINUX1_LIBRARIES = (
    "libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libanl.so.1", "libnsl.so.1",
    "libutil.so.1", "libresolv.so.2", "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1", "libz.so.1",
    "libX11.so.6", "libXext.so.6", "libXrender.so.1", "libICE.so.6", "libSM.so.6", "libGL.so.1",
    "libglib-2.0.so.0", "libgobject-2.0.so.0", "libgthread-2.0.so.0",
)  # fmt: skip
# In these tables, a policy is named by the minor version of its glibc.
# library: the first policy that allows it
_LIBRARIES = {**dict.fromkeys(_MANYLINUX1_LIBRARIES, 5), "libexpat.so.1": 12, "libmvec.so.1": 24}
_LOADER = re.compile(r"ld-linux.*|ld64\.so\.\d|ld-musl-.*")
_C_LIBRARY = re.compile(r"lib(c|m|mvec|dl|rt|pthread|anl|util|resolv)\.so\.\d|libc\.so|libc\.musl-.*")
_MUSL = re.compile(r"libc\.so|libc\.musl-.*|libz\.so\.1")

# family: {first policy: newest version}. GLIBC itself follows the tag.
_NEWEST = {
    "CXXABI": {5: "1.3.1", 12: "1.3.3", 17: "1.3.7", 24: "1.3.10", 26: "1.3.11", 31: "1.3.12", 34: "1.3.13", 39: "1.3.15"},
    "GLIBCXX": {5: "3.4.8", 12: "3.4.13", 17: "3.4.19", 24: "3.4.22", 26: "3.4.24", 31: "3.4.28", 34: "3.4.29",
                35: "3.4.30", 39: "3.4.33"},
    "GCC": {17: "4.7.0", 26: "7.0.0", 39: "14.0.0"},
    "LIBATOMIC": {17: "1.0", 24: "1.2"},
    "ZLIB": {12: "1.2.2.4", 17: "1.2.5.2", 26: "1.2.9", 37: "1.2.12"},
}  # fmt: skip
_NEWEST_BY_ARCH: dict[str, dict[str, dict[int, str | None]]] = {
    "x86_64": {
        "CXXABI": {26: "1.3.10", 27: "1.3.11"},
        "GLIBCXX": {26: "3.4.22", 27: "3.4.24"},
        "GCC": {5: "4.2.0", 12: "4.3.0", 17: "4.8.0", 26: "4.8.0", 27: "7.0.0", 35: "12.0.0"},
        "LIBATOMIC": {17: None},
        "ZLIB": {26: "1.2.5.2", 27: "1.2.9"},
    },
    "i686": {"GCC": {5: "4.2.0", 12: "4.5.0", 17: "4.8.0", 35: "12.0.0"}, "ZLIB": {36: "1.2.12"}},
    # RHEL 7 for Arm, the base of manylinux2014, carries symbols of glibc 2.18.
    "aarch64": {"GCC": {34: "11.0"}, "GLIBC": {17: "2.18", 24: None}, "ZLIB": {26: "1.2.5.2", 27: "1.2.9"}},
    "s390x": {"LIBATOMIC": {17: None}},
    "ppc64": {"GCC": {17: "4.8.0"}},
    "loongarch64": {"GLIBCXX": {39: "3.4.32", 40: "3.4.33"}},
}
# version without a number: the first policy that allows it
_NAMED_VERSIONS = {"CXXABI_TM_1": 17, "CXXABI_FLOAT128": 24, "GLIBC_ABI_DT_RELR": 36}
_LATE_NAMED_VERSIONS = {("GLIBC_ABI_DT_RELR", "riscv64"): 38}

# Symbols that old systems lack although their version, or the lack of one, says otherwise.
_SIGNALING = ("__issignaling", "__issignalingf", "__issignalingl")
_DEFAULT_ATTRIBUTES = ("pthread_getattr_default_np", "pthread_setattr_default_np")
_CRC32_COMBINE = ("crc32_combine_gen", "crc32_combine_gen64", "crc32_combine_op")
# zlib's internals, which the builds of only some distributions export.
_ZLIB_INTERNALS = (
    "_dist_code", "_length_code", "_tr_align", "_tr_flush_block", "_tr_init", "_tr_stored_block", "_tr_tally",
    "crc32_vpmsum", "deflate_copyright", "gzflags", "inflate_copyright", "inflate_fast", "inflate_table",
    "z_errmsg", "zcalloc", "zcfree",
)  # fmt: skip
# What distributions' patches for speed have added. The policies name the first group only up to glibc 2.35.
_ZLIB_OLD_PATCHES = (
    "bi_windup", "crc_fold_512to32", "crc_fold_copy", "crc_fold_init", "deflate_medium", "fill_window",
    "flush_pending", "longest_match", "slide_hash_sse", "static_ltree", "x86_check_features",
    "x86_cpu_has_pclmul", "x86_cpu_has_sse2", "x86_cpu_has_sse42",
)  # fmt: skip
_ZLIB_PATCHES = (
    "adler32_default", "crc32_acle", "crc32_le_vgfm_16", "crc32_neon", "crc32_z_default", "sse2_slide_hash",
    "z_vstring",
)  # fmt: skip
_NEVER = math.inf
# C library: {library: {symbol: the first policy that allows it}}
_FORBIDDEN_SYMBOLS: dict[str, dict[str, Mapping[str, float]]] = {
    "glibc": {
        "libc.so.6": dict.fromkeys(("__cxa_thread_atexit_impl", *_SIGNALING, *_DEFAULT_ATTRIBUTES), 24),
        "libm.so.6": dict.fromkeys(_SIGNALING, 24),
        "libpthread.so.0": dict.fromkeys(_DEFAULT_ATTRIBUTES, 24),
        "libz.so.1": {
            "uncompress2": 34,
            **dict.fromkeys(_ZLIB_OLD_PATCHES, 36),
            **dict.fromkeys(_CRC32_COMBINE, 37),
            **dict.fromkeys((*_ZLIB_INTERNALS, *_ZLIB_PATCHES), _NEVER),
        },
    },
    "musl": {"libz.so.1": dict.fromkeys(("uncompress2", *_ZLIB_INTERNALS, *_ZLIB_OLD_PATCHES), _NEVER)},
}


class Policy(NamedTuple):
    """What one platform tag promises."""

    libc: str
    version: tuple[int, int]
    arch: str

    @classmethod
    def parse(cls, tag: str) -> Policy | None:
        """The policy of a manylinux or musllinux tag. None for any other tag."""
        for alias, name in ALIASES.items():
            tag = tag.replace(f"{alias}_", f"{name}_")
        match = re.fullmatch(r"(manylinux|musllinux)_(\d+)_(\d+)_(\w+)", tag)
        if match is None:
            return None
        family, major, minor, arch = match.groups()
        libc = "glibc" if family == "manylinux" else "musl"
        return cls(libc, (int(major), int(minor)), arch)

    def __str__(self) -> str:
        family = "manylinux" if self.libc == "glibc" else "musllinux"
        major, minor = self.version
        return f"{family}_{major}_{minor}_{self.arch}"

    @property
    def _minor(self) -> int:
        return self.version[1]

    @property
    def spellings(self) -> list[str]:
        """The tag, and its legacy alias if it has one."""
        tag = str(self)
        spellings = [tag]
        for alias, name in ALIASES.items():
            if tag == f"{name}_{self.arch}":
                spellings.append(f"{alias}_{self.arch}")
        return spellings

    def allows_library(self, name: str) -> bool:
        if _LOADER.fullmatch(name):
            return True
        if self.libc == "musl":
            return _MUSL.fullmatch(name) is not None
        return name in _LIBRARIES and _LIBRARIES[name] <= self._minor

    def allows_version(self, name: str) -> bool:
        """Whether a binary may require a symbol version, such as GLIBCXX_3.4.21."""
        return _allows_version(self, name)

    def _judge_version(self, name: str) -> bool:
        if self.libc == "musl":
            return True
        family, _, number = name.partition("_")
        if family != "GLIBC" and family not in _NEWEST:
            return True
        if name in _NAMED_VERSIONS:
            first = _LATE_NAMED_VERSIONS.get((name, self.arch), _NAMED_VERSIONS[name])
            return first <= self._minor
        number = re.sub(r"^(LDBL|IEEE128|ARM)_", "", number)
        if not re.fullmatch(r"\d{1,9}(\.\d{1,9})*", number):
            return False
        newest = self._newest(family)
        return newest is not None and _numbers(number) <= _numbers(newest)

    def forbidden_symbols(self, library: str) -> list[str]:
        """The symbols that the library lacks on some system of this policy."""
        first_policies = _FORBIDDEN_SYMBOLS[self.libc].get(library, {})
        return [name for name, first in first_policies.items() if first > self._minor]

    def _newest(self, family: str) -> str | None:
        """The newest version of a family that is allowed, if any is."""
        for_arch = _NEWEST_BY_ARCH.get(self.arch, {})
        steps = {**_NEWEST.get(family, {}), **for_arch.get(family, {})}
        newest = None
        for first in sorted(steps):
            if first <= self._minor:
                newest = steps[first]
        if newest is None and family == "GLIBC":
            return f"2.{self._minor}"
        return newest


# A hundred binaries ask each policy about the same few versions.
_allows_version = lru_cache(4096)(Policy._judge_version)


def is_c_library(name: str) -> bool:
    """Whether a library is part of glibc or musl."""
    return bool(_C_LIBRARY.fullmatch(name) or _LOADER.fullmatch(name))


@cache
def policies(libc: str, arch: str) -> list[Policy]:
    """Every policy for a C library and a processor, the most portable first."""
    if libc == "musl":
        # musl has no symbol versions, and 1.1 has reached its end of life.
        return [Policy(libc, (1, 2), arch)]
    first = _FIRST_MINOR.get(arch, _DEFAULT_FIRST_MINOR)
    minors = (*_GLIBC_MINORS, *_FUTURE_GLIBC_MINORS)
    return [Policy(libc, (2, minor), arch) for minor in minors if minor >= first]


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
