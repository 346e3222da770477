"""`edit --gpu-archs` and `--gpu-compress`, with cuobjdump as the judge."""

import json
import struct

import pytest
from support import need
from support.commands import run, wheelset, written
from support.cuda import container, cuda_library, extracted, image, image_names
from support.wheels import make_wheel, member, payload

MANY = ["sm_80", "compute_80", "sm_86", "sm_87", "sm_90a", "sm_100f", "compute_100f"]
MAGIC = b"\x50\xed\x55\xba"


def wheel_of(folder, library):
    return make_wheel(folder, {"demo/libk.so": library, "demo/__init__.py": ""}, tag="py3-none-linux_x86_64")


def edit(wheel, *flags):
    (result,) = written(wheelset("edit", wheel, "-o", wheel.parent / "out", *flags))
    return result


def refusal(wheel, *flags, status=1):
    message = wheelset("edit", wheel, "-o", wheel.parent / "out", *flags, status=status).stderr
    assert not list(wheel.parent.glob("out/*"))
    return message


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return cuda_library(tmp_path_factory.mktemp("many"), {"wave": MANY}, "--compress-mode=speed")


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """One kernel is for Hopper alone, and a source without kernels is for another GPU."""
    sources = {"general": ["sm_80", "sm_90"], "hopper": ["sm_90a"], "": ["sm_75"]}
    return cuda_library(tmp_path_factory.mktemp("uneven"), sources, "--compress-mode=size")


@pytest.mark.parametrize(
    ("archs", "kept"),
    [
        ("8.0", ["sm_80.cubin"]),
        ("8.9", ["sm_86.cubin"]),
        ("9.0;10.3", ["sm_90a.cubin", "sm_100.cubin"]),
        ("12.0", ["sm_80.ptx"]),
        ("8.6+PTX", ["sm_86.cubin", "sm_80.ptx"]),
    ],
)
def test_exactly_what_those_gpus_run_is_kept(many, tmp_path, archs, kept):
    pruned = member(edit(wheel_of(tmp_path, many), "--gpu-archs", archs), ".so")
    assert extracted(pruned) == [item for item in extracted(many) if item[0] in kept]
    assert len(extracted(pruned)) == len(kept)
    assert len(pruned) == len(many)


def test_recompressing_changes_no_image(many, tmp_path):
    wheel = wheel_of(tmp_path, many)
    result = wheelset("edit", wheel, "--gpu-compress", "--local=small")
    assert "CUDA 12.4" in result.stderr
    assert "experimental" in result.stderr
    (smaller,) = written(result)
    library = member(smaller, ".so")
    assert extracted(library) == extracted(many)
    assert library.count(b"\x28\xb5\x2f\xfd") == len(MANY)
    assert member(edit(smaller, "--gpu-compress"), ".so") == library


def test_relocatable_code_is_pruned_and_may_be_linked_by_the_driver(tmp_path):
    library = cuda_library(tmp_path / "lib", {"wave": ["sm_80", "sm_90", "compute_90"]}, "-rdc=true")
    wheel = wheel_of(tmp_path, library)
    assert set(image_names(edit(wheel, "--gpu-archs=8.6", "--gpu-compress"))) == {"sm_80.cubin"}
    assert "sm_90.ptx" in image_names(edit(wheel, "--gpu-archs=12.0"))


def test_a_kernel_is_never_left_with_nothing(uneven, tmp_path):
    wheel = wheel_of(tmp_path, uneven)
    message = refusal(wheel, "--gpu-archs=8.0;9.0")
    assert "demo/libk.so" in message
    assert "has sm_90a, and nothing for 8.0" in message
    assert "hopper(float*)" in message
    assert "general" in refusal(wheel, "--gpu-archs=9.0+PTX")
    assert "general" in refusal(wheel, "--gpu-archs=7.5", "--gpu-optional=hopper*")

    assert image_names(edit(wheel, "--gpu-archs=9.0")) == ["sm_90.cubin", "sm_90a.cubin", "sm_75.cubin"]
    assert image_names(edit(wheel, "--gpu-archs=8.0", "--gpu-optional=hopper*"))[0] == "sm_80.cubin"


@pytest.mark.parametrize(
    ("offset", "layout", "value", "words"),
    [
        (0, "<I", 7, "no container at"),
        (4, "<H", 2, "version 2"),
        (8, "<Q", 1 << 40, "does not fit in its section"),
        (16, "<H", 16, "the kind 16"),
        (24, "<Q", 1 << 40, "does not fit in its container"),
        (56, "<Q", 0x1011, "the flags 0x1011"),
        (64, "<Q", 5, "obfuscated"),
        (72, "<Q", 1 << 50, "claims to hold"),
        (72, "<Q", 9, "does not decompress"),
        (80, "<Q", 0, "does not decompress"),
    ],
)
def test_what_is_unknown_or_damaged_is_refused(uneven, tmp_path, offset, layout, value, words):
    library = bytearray(uneven)
    struct.pack_into(layout, library, uneven.index(MAGIC) + offset, value)
    wheel = wheel_of(tmp_path, bytes(library))
    message = refusal(wheel, "--gpu-compress")
    assert words in message
    assert "demo/libk.so" in message
    wheelset("inspect", wheel)


def test_a_dll_is_pruned(tmp_path):
    compiler = "x86_64-w64-mingw32-gcc"
    need(compiler)
    section = container(image(2, 80, b"old code"), image(2, 90, b"new code"))
    code = f'__attribute__((section(".nv_fatb"), used)) const unsigned char code[] = {{{str(list(section))[1:-1]}}};'
    run(compiler, "-shared", "-x", "c", "-", "-o", tmp_path / "k.dll", input=code)
    wheel = make_wheel(tmp_path, {"demo/k.dll": (tmp_path / "k.dll").read_bytes()}, tag="py3-none-win_amd64")
    library = member(edit(wheel, "--gpu-archs=9.0"), ".dll")
    assert container(image(2, 90, b"new code")) in library
    assert b"old code" not in library


def test_mistakes_are_refused(many, tmp_path):
    wheel = wheel_of(tmp_path, many)
    assert "not a GPU architecture" in refusal(wheel, "--gpu-archs=sm_9", status=2)
    assert "names no GPU" in refusal(wheel, "--gpu-archs=", status=2)
    assert "would overwrite" in wheelset("edit", wheel, "--gpu-archs=9.0", "-o", tmp_path, status=2).stderr
    assert "has CUDA code" in refusal(make_wheel(tmp_path, {"pure.py": ""}, name="pure"), "--gpu-archs=9.0")


def test_inspect_diff_and_check_tell_the_sizes(many, tmp_path):
    wheel = wheel_of(tmp_path, many)
    pruned = edit(wheel, "--gpu-archs=8.0")
    assert payload(pruned) == payload(wheel)
    (described,) = json.loads(wheelset("inspect", pruned, "--json").stdout)["wheels"]
    assert described["build"]["gpu-archs"] == ["8.0"]
    assert list(described["gpu"]) == ["sm_80"]
    (described,) = json.loads(wheelset("inspect", wheel, "--json").stdout)["wheels"]
    assert described["savings"]["gpu-archs"]["8.0"] > 0
    assert "wheelset edit --gpu-archs 8.0" in wheelset("inspect", wheel, "--verbose").stdout
    too_large = wheelset("check", wheel, "--max-size=1kB", status=1)
    assert "wheelset edit --gpu-archs 8.0" in too_large.stdout + too_large.stderr

    wheelset("diff", wheel, pruned, "--max-growth=0%")
    wheelset("diff", pruned, wheel, "--max-growth=1 MiB")
    result = wheelset("diff", pruned, wheel, "--max-growth=5%", "--json", status=1)
    assert "--max-growth is 5%" in result.stderr
    growth = json.loads(result.stdout)["growth"]
    assert growth["total"] == {"name": "the download", "a": pruned.stat().st_size, "b": wheel.stat().st_size}
    assert [change["name"] for change in growth["files"]] == ["demo/libk.so"]
    assert "sm_90a" in [change["name"] for change in growth["gpu"]]
    assert "such as 5%" in wheelset("diff", wheel, pruned, "--max-growth=5", status=2).stderr
