"""The build record reads back as it was written, by this release or by the first."""

import json

import pytest

from wheelset.host.errors import WheelsetError
from wheelset.wheel.build_record import BuildRecord, ProvidedLibrary, parse_record

FIRST_RELEASE_PART = {
    "format": 1,
    "build": "0123456789abcdef",
    "part": "core",
    "outputs": {"core/lib/libcore.so": "demo/lib/libcore.so", "core/core.h": "demo/core.h"},
    "copies": {"core/core.h": "native/core.h"},
    "provided": {"libc10.so": ["torch", "torch/lib/libc10.so"]},
    "system": ["libcuda.so.1"],
}
FIRST_RELEASE_SOURCES = {
    "version": "1.0+cu13",
    "version-use": "release",
    "commit": "f" * 40,
    "variant": "cu13",
    "build-type": "Release",
    "options": {"USE_MPI": True, "LEVEL": 3, "BLAS": "mkl"},
    "toolkits": {"cuda": "13.0"},
    "built-against": {"torch": "2.9.0"},
    "torch-cxx11-abi": False,
    "recipe": {"cmake": "0011223344556677"},
    "complete": False,
    "inputs": {"native/core.c": "sha256=abc"},
    "prebuilt": {"vendor/libv.so": "sha256=def"},
    "watched": ["native/*.c"],
    "listing": ["native/core.c"],
}
LATER_SOURCES = {
    "asked-build-type": "Release",
    "machine": {"compiler": "gcc 12.2.0"},
    "optional": {"native/local.h": "abc"},
    "globs": {"native/*.c": ["native/core.c"]},
    "search-dirs": ["native"],
    "search-names": ["extra.h"],
    "found": ["native/extra.h"],
    "incidental": ["native/made.h"],
    "installed": ["include/**/*"],
    "variables": {"CFLAGS": "012345"},
    "compilers": {"CC": "(GCC) 14.2.0"},
}
FIRST_RELEASE_MAIN = {
    **FIRST_RELEASE_PART,
    "part": None,
    **FIRST_RELEASE_SOURCES,
    "parts": {"core": "core-1.0+cu13-py3-none-linux_x86_64.whl"},
}


@pytest.mark.parametrize("data", [FIRST_RELEASE_PART, FIRST_RELEASE_MAIN], ids=["part", "main"])
def test_a_record_of_the_first_release_is_written_again_byte_for_byte(data):
    text = json.dumps(data, indent=0) + "\n"
    assert parse_record(text, "a wheel").to_text() == text


def test_every_key_about_the_sources_reaches_its_field():
    sources = parse_record(json.dumps(FIRST_RELEASE_MAIN | LATER_SOURCES), "a wheel").sources
    read = {name.replace("_", "-"): value for name, value in sources._asdict().items()}
    assert read == FIRST_RELEASE_SOURCES | LATER_SOURCES


def test_only_format_2_leads_above_the_project():
    above = FIRST_RELEASE_MAIN | {"inputs": {"../core/a.c": "abc"}}
    record = parse_record(json.dumps(above | {"format": 2}), "a wheel")
    assert record.to_json()["format"] == 2
    for damaged in (
        above,
        above | {"format": 2, "inputs": {"a/../../b": ""}},
        above | {"format": 2, "watched": ["/*"]},
    ):
        with pytest.raises(WheelsetError, match="damaged"):
            parse_record(json.dumps(damaged), "a wheel")


@pytest.mark.parametrize(
    "record",
    [
        BuildRecord("id"),
        BuildRecord("id", ignore=["demo/**", "!demo/lib"]),
        BuildRecord("id", part="core", parts={"inner": "inner-1.0-py3-none-any.whl"}),
        BuildRecord(
            "id", outputs={"démo/ü.so": "démo/ü.so"}, provided={"a.so": ProvidedLibrary("a", "a/a.so")}
        ),
    ],
)
def test_a_record_reads_back_as_it_was_written(record):
    assert parse_record(record.to_text(), "a wheel") == record
