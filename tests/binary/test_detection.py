"""Which files are opened to see whether they are binaries."""

import pytest

from wheelset.binary import looks_binary, may_be_binary
from wheelset.wheel.content import Generated

ELF = Generated(b"\x7fELF\2\1\1")


@pytest.mark.parametrize(
    "name", ["solver.s", "solver.m", "solver.f", "update.inc", "bench.hip", "bench.sycl"]
)
def test_a_program_with_an_ambiguous_suffix_is_not_taken_for_text(name):
    assert looks_binary(name, ELF)


@pytest.mark.parametrize("name", ["a.py", "a.c", "a.cpp", "a.h", "a.hxx", "a.cuh", "a.pxi"])
def test_common_sources_and_headers_are_not_opened(name):
    assert not may_be_binary(name, ELF)
