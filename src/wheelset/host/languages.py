"""The compiled languages, and the file names that belong to each."""

from __future__ import annotations

from typing import NamedTuple


class Language(NamedTuple):
    name: str
    """As an extension's `flags` table spells it."""
    sources: tuple[str, ...]
    headers: tuple[str, ...] = ()
    in_extensions: bool = True
    """False if only CMake or a command can compile it."""
    toolkit: str | None = None
    """The GPU toolkit that holds its compiler."""
    requirement: str | None = None
    """The distribution that holds its compiler."""


# The C and C++ compilers also take assembly and Objective-C.
C = Language("c", (".c", ".s", ".S", ".m"), (".h", ".inc"))
CXX = Language("cxx", (".cc", ".cpp", ".cxx", ".c++", ".C", ".mm"), (".hh", ".hpp", ".hxx", ".inl"))
CUDA = Language("cuda", (".cu",), (".cuh",), toolkit="cuda")
HIP = Language("hip", (".hip",), toolkit="rocm")
CYTHON = Language("cython", (".pyx",), (".pxd", ".pxi"), requirement="cython")
SWIG = Language("swig", (".i",), (".swg",))
# A builder is a Python file, which its name does not tell from any other.
CFFI = Language("cffi", (), requirement="cffi")
FORTRAN = Language("fortran", (".f", ".f90", ".F90"), in_extensions=False)
SYCL = Language("sycl", (".sycl",), in_extensions=False)

LANGUAGES = (C, CXX, CUDA, HIP, CYTHON, SWIG, CFFI, FORTRAN, SYCL)
SOURCE_SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.sources)
HEADER_SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.headers)


def language_of(source: str) -> Language | None:
    """The language of a source file or of a glob, going by its suffix."""
    for language in LANGUAGES:
        if source.endswith(language.sources):
            return language
    return None
