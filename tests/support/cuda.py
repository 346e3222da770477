"""Libraries with CUDA code, and what NVIDIA's cuobjdump finds in them."""

import re
import struct
import sysconfig
import tempfile
from pathlib import Path

from support import missing, need
from support.commands import run
from support.wheels import member
from wheelset.binary import Binary
from wheelset.link.graph import Node
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

KERNEL = "__global__ void NAME(float *x) { for (int i = 0; i < 32; i++) x[i * threadIdx.x] = sinf(x[i]); }"


def gencode(*codes):
    """nvcc's flags for codes such as sm_90a and compute_80."""
    return [f"-gencode=arch=compute_{code.partition('_')[2]},code={code}" for code in codes]


def cuda_library(folder, sources, *flags, nvcc="nvcc"):
    """The bytes of a library. `sources` has the codes for each kernel's name, or for "" a source without kernels."""
    need("nvcc")
    folder.mkdir(parents=True, exist_ok=True)
    for name, codes in sources.items():
        (folder / f"s{name}.cu").write_text(
            KERNEL.replace("NAME", name) if name else "int host() { return 1; }"
        )
        run(nvcc, "-c", "-Xcompiler=-fPIC", *gencode(*codes), *flags, f"s{name}.cu", cwd=folder)
    objects = [f"s{name}.o" for name in sources]
    if "-rdc=true" in flags:
        codes = next(iter(sources.values()))
        run(nvcc, "-dlink", "-Xcompiler=-fPIC", *gencode(*codes), *objects, "-o", "dlink.o", cwd=folder)
        objects.append("dlink.o")
    run("g++", "-shared", *objects, "-o", "libk.so", cwd=folder)
    return (folder / "libk.so").read_bytes()


def cuobjdump():
    found = list(Path(sysconfig.get_path("platlib")).glob("nvidia/cu*/bin/cuobjdump"))
    if not found:
        missing("nvidia-cuda-cuobjdump is not installed")
    return found[0]


def extracted(binary, program=None):
    """Each image as cuobjdump extracts it, as a name such as sm_90.cubin and its bytes. Cubins come first."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lib.so").write_bytes(binary)
        images = []
        for flag in ("-xelf", "-xptx"):
            output = run(program or cuobjdump(), "-all", flag, "all", "lib.so", cwd=folder).stdout
            for file in re.findall(r"(?m)^Extracting .*?: (\S+)", output):
                images.append((".".join(file.split(".")[-2:]), (folder / file).read_bytes()))
        return images


def image_names(wheel, suffix=".so"):
    return [name for name, _ in extracted(member(wheel, suffix))]


def image(kind, number, payload, flags=0, plain_size=0):
    """An image's bytes, written from the layout in the manual."""
    padded = payload + bytes(-len(payload) % 8)
    compressed = len(payload) if plain_size else 0
    header = struct.pack(
        "<HHIQIIIIQQQQ",
        kind,
        0x101,
        64,
        len(padded),
        compressed,
        0,
        0,
        number,
        0,
        0x11 | flags,
        0,
        plain_size,
    )
    return header + padded


def container(*images):
    body = b"".join(images)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def fatbin_node(section):
    """A binary that is only this section, between a few other bytes."""
    entry = Entry("libk.so", Generated(b"<before>" + section + b"<after.>"), "a test")
    binary = Binary("elf", ("x86_64",), sections={".nv_fatbin": (8, len(section))})
    return Node(Wheel(WheelName("demo", "1.0"), Manifest([entry])), entry, binary)
