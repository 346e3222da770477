"""Parsing CMAKE_ARGS."""

import pytest

from wheelset.config.cmake_args import CMakeArgument, parse_cmake_args


@pytest.mark.parametrize("line", ["-DUSE_X=a=b", "-D USE_X=a=b", "-DUSE_X:BOOL=a=b", "-D USE_X:BOOL=a=b"])
def test_every_spelling_of_a_define_is_one_argument(line):
    assert parse_cmake_args(line.split()) == [CMakeArgument(line.split(), "USE_X", "a=b")]


def test_other_words_are_kept_in_order():
    assert parse_cmake_args(["-T", "host", "-DA=", "-DB", "-D"]) == [
        CMakeArgument(["-T"]),
        CMakeArgument(["host"]),
        CMakeArgument(["-DA="], "A", ""),
        CMakeArgument(["-DB"]),
        CMakeArgument(["-D"]),
    ]


@pytest.mark.parametrize(
    ("line", "define"),
    [("-G x", "CMAKE_GENERATOR"), ("-Gx", "CMAKE_GENERATOR"), ("--install-prefix=x", "CMAKE_INSTALL_PREFIX")],
)
def test_a_flag_that_sets_a_variable_counts_as_its_define(line, define):
    assert parse_cmake_args(line.split()) == [CMakeArgument(line.split(), define, "x")]
