"""State files whose JSON is valid, but not what wheelset wrote."""

import json
from types import SimpleNamespace

import pytest

from wheelset.produce.cmake.state import CMakeState
from wheelset.produce.ninja.state import NinjaState
from wheelset.produce.toolchain.isolation import MirrorIndex

FILES = {"/p/a.c": [[1, 2, 3], "digest"], "/p/b.h": [None, "digest"]}
SEARCH = {"names": ["c.h"], "listings": {"/p": [{"/p": [1, 2, 3]}, ["/p/c.h"]]}}
CMAKE = {
    "staged": {"built": {}, "configured": ["/b/stage/a.py"], "is_traced": True, "targets": ["all"]},
    "written": {"/p/b.h": "digest"},
    "rewritten": ["/p/b.h"],
    "search": SEARCH,
    "surroundings": {
        "globs": {"/p/*.c": ["/p/a.c"]},
        "installed": ["/p/*.h"],
        "copied_modules": {"/b/a.py": "/p/a.py"},
        "search": SEARCH,
        "languages": ["C"],
        "toolchain": {"cc": "/bin/cc 1 2"},
        "programs": {"protoc": None},
        "commit": None,
        "descriptions": {'["git", "describe"]': "v1"},
        "runs_programs": False,
        "own_variables": ["UNSET"],
        "period": [1, 2],
    },
    "edits": {"A": "edited"},
    "watched": ["*.c"],
    "external": FILES,
    "wanted": {
        "cmake": ["/bin/cmake", "3.30.0", "/p", None],
        "defaults": {"CMAKE_BUILD_TYPE": "Release"},
        "defines": {"WHEELSET": True},
        "arguments": ["-Wdev"],
        "variables": {"CC": "gcc"},
        "edits": {"A": "edited"},
    },
    "version": {"SKBUILD_PROJECT_VERSION": "1.0"},
    "read_variables": {"UNSET": None},
    "compilers": {"/bin/cc": [1, 2]},
    "library_dirs": ["/lib"],
    "version_use": "full",
    "listing": ["a.c"],
    "dirty": False,
    "cache": {"A": "edited"},
    "inputs": FILES,
    "sources": FILES,
    "built_at": 1.5,
}
NINJA = {
    "format": 2,
    "log_stamp": [1, 2, 3],
    "manifest_stamp": [4, 5, 6],
    "targets": ["all"],
    "files": FILES,
    "generated": ["/p/b.h"],
    "changes": {},
    "unchecked": ["/p/build/b.o"],
    "probes": {"/p/a.c": ["c.h"]},
    "search": SEARCH,
    "toolchain": {"cc": "/bin/cc 1 2"},
    "epoch": "",
}
MIRROR = {"/b/env/site/a.h": "sha256=x"}


def cmake(folder):
    return CMakeState, SimpleNamespace(root=folder), folder / "cmake.json", CMAKE


def ninja(folder):
    return NinjaState, folder, folder / "wheelset-inputs.json", NINJA


def mirror(folder):
    return MirrorIndex, folder, folder / "mirror.json", MIRROR


def damaged_copies(table):
    """Copies in which one value, at any depth of tables, is a number."""
    for name, value in table.items():
        yield table | {name: 7}
        if isinstance(value, dict):
            for damaged in damaged_copies(value):
                yield table | {name: damaged}


@pytest.mark.parametrize("describe", [cmake, ninja, mirror])
def test_state_is_written_as_it_was_read(describe, tmp_path):
    kind, place, file, data = describe(tmp_path)
    file.write_text(json.dumps({"format": 1, **data}))
    state = kind.read(place)
    file.unlink()
    state.write(place)
    assert json.loads(file.read_text()) == {"format": 1, **data}


@pytest.mark.parametrize(
    ("describe", "is_empty"),
    [
        (cmake, lambda state: state.configured is None),
        (ninja, lambda state: not state.log_stamp),
        (mirror, lambda state: not state.digests),
    ],
)
def test_a_field_of_the_wrong_type_reads_as_no_state(describe, is_empty, tmp_path):
    kind, place, file, data = describe(tmp_path)
    for damaged in [{}, *damaged_copies(data)]:
        file.write_text(json.dumps({"format": 1, **damaged}))
        assert is_empty(kind.read(place)), damaged


def test_the_first_format_of_ninjas_state_gives_its_inputs(tmp_path):
    first = {"format": 1, "listing": [], "log": [], "direct": ["a.c"], "watched": [], "inputs": FILES}
    (tmp_path / "wheelset-inputs.json").write_text(json.dumps(first))
    assert NinjaState.read(tmp_path).files.saved == FILES
