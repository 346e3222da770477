"""Fixtures for the commands that take finished wheels."""

import sysconfig

import pytest
from support.compiling import module_source, shared_library


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, include = tmp_path_factory.mktemp("built"), "-I" + sysconfig.get_path("include")
    library = shared_library(folder / "libtop.so", "int top(void) { return 42; }")

    def module(*flags, expression="top()"):
        return shared_library(
            folder / "m.so", module_source("_m", expression, "int top(void);"), include, *flags
        ).read_bytes()

    return {
        "folder": folder,
        "library": library.read_bytes(),
        "relative": module(library, "-Wl,-rpath,$ORIGIN/lib"),
        "absolute": module(library, f"-Wl,-rpath,{folder}"),
        "bare": module(library),
        "recent": module(expression="gettid()"),
        "stack": module("-Wl,-z,execstack", expression="1"),
    }
