"""Parsing CMAKE_ARGS."""

import pytest

from wheelset.config.cmake_args import CMakeArgument, parse_cmake_args


@pytest.mark.parametrize("line", ["-DUSE_X=a=b", "-D USE_X=a=b", "-DUSE_X:BOOL=a=b", "-D USE_X:BOOL=a=b"])
def test_every_spelling_of_a_define_is_one_argument(line):
    assert parse_cmake_args(line.split()) == [CMakeArgument(line.split(), "USE_X", "a=b")]


def test_other_words_are_kept_in_order():
    assert parse_cmake_args(["-G", "Ninja", "-DA=", "-DB", "-D"]) == [
        CMakeArgument(["-G"]),
        CMakeArgument(["Ninja"]),
        CMakeArgument(["-DA="], "A", ""),
        CMakeArgument(["-DB"]),
        CMakeArgument(["-D"]),
    ]
