"""Valid inputs for the fuzzer to start from. They are made here, so the repository holds no binary."""

import io
import json
import shutil
import struct
import subprocess
import tempfile
import zipfile
from pathlib import Path

import lz4.block
from support.cuda import container, image

from wheelset import runtime
from wheelset.archive import codecs
from wheelset.archive.item import Item
from wheelset.archive.writer import Packing, ZipWriter
from wheelset.binary import zstd
from wheelset.host import report
from wheelset.wheel.content import Generated

INFO = "demo-1.0.dist-info"
SEPARATOR = b"\n----\n"

RECORD = {
    "format": 1, "build": "0123456789abcdef", "part": None, "version": "1.0", "commit": "a" * 40, "variant": "cpu",
    "build-type": "Release", "version-use": "", "ignore": ["demo/dsp/*"], "complete": True, "torch-cxx11-abi": True,
    "outputs": {"demo/a.so": "demo/lib/a.so"}, "copies": {"demo/a.so": "src/a.so"},
    "provided": {"libx.so": ["x", "x/libx.so"]}, "parts": {"core": "core-1.0-py3-none-any.whl"},
    "inputs": {"a.c": "sha256=x"}, "prebuilt": {}, "watched": ["./*.c"], "listing": ["a.c"],
    "options": {"USE_X": True}, "toolkits": {"cuda": "13.0"}, "built-against": {"torch": "2.13"},
    "recipe": {"cmake": "0"}, "system": ["libmpi.so*"],
}  # fmt: skip

METADATA = """Metadata-Version: 2.4
Name: demo
Version: 1.0
Author-email: "A, B" <a@example.org>
Requires-Python: >=3.10,<4
Project-URL: Home, https://example.org
License-File: LICENSE
Requires-Dist: core==1.0
Requires-Dist: x[a]~=1.0; (os_name == "nt" or python_version < "3") and extra == "y"
Requires-Dist: z @ https://example.org/z.zip

Text.
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: wheelset 1\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n"
PLAN = {"libraries": [{"name": "libx.so", "paths": ["x/libx.so"], "install": "x==1"}]}

_C = """
int puts(const char *);
int PyInit_m(void) { return puts("x"); }
__asm__(".pushsection .nv_fatbin,\\"a\\"\\n.incbin \\"cuda\\"\\n.popsection");
__asm__(".pushsection .hip_fatbin,\\"a\\"\\n.incbin \\"hip\\"\\n.popsection");
"""
_SMALL = ["-shared", "-fPIC", "-s", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,--build-id,-soname,m.so"]
_LINKS = (
    ["-Wl,-rpath,$ORIGIN/../lib:/build,--version-script=map", "-lc"],
    ["-Wl,--disable-new-dtags,-rpath,/a/m.so,--hash-style=sysv,-z,execstack,--no-as-needed", "-lm", "-lc"],
    ["-m32", "-Wl,-rpath,$ORIGIN"],
)


class _Pipe(io.BytesIO):
    """A stream that cannot seek makes zipfile write data descriptors."""

    def seek(self, *_):
        raise OSError


def zip_archives():
    members = {"demo/a.py": b"x = 1\n" * 40, "demo/é": b"", f"{INFO}/METADATA": b"Name: demo\n"}
    for limit in (0xFFFFFFFF, 1):
        for preset in ("release", "none"):
            with tempfile.TemporaryFile() as file:
                writer = ZipWriter(
                    file, Packing(codecs.compressor(preset), 1, 0, limit), report.Progress("", 0)
                )
                writer.write([Item(name, Generated(data)) for name, data in members.items()])
                writer.finish()
                file.seek(0)
                yield file.read()
    stream = _Pipe()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"comment"
        archive.writestr("demo/", b"")
        archive.writestr("demo/a.py", members["demo/a.py"])
    yield stream.getvalue()


def wheels():
    """The text files of a wheel, which the target packs: a mutated zip would nearly always fail its checksums."""
    texts = [
        "demo-1.0-py3-none-linux_x86_64.whl",
        METADATA,
        WHEEL,
        "[console_scripts]\na = demo:main\n",
        runtime.with_plan("\nPLAN = {}\n", {"wheelset": runtime.PLAN_FORMAT, **PLAN}),
        "demo-1.0.data/scripts/tool",
    ]
    for extra_rows in ("", "demo/,,\n", '"demo-1.0.data/scripts/tool",sha512=AAAA,0\n'):
        yield SEPARATOR.join(text.encode() for text in [*texts, extra_rows])


def binaries():
    target = b"hipv4-amdgcn-amd-amdhsa--gfx90a"
    bundle = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 88, 8, len(target)) + target
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "m.c").write_text(_C)
        (folder / "map").write_text("V1 { global: *; };")
        (folder / "cuda").write_bytes(
            struct.pack("<IHHQHHIQ12xI8xQ24x", 0xBA55ED50, 1, 16, 72, 2, 0, 64, 8, 90, 0)
        )
        (folder / "hip").write_bytes(bundle.ljust(96, b"\0"))
        for flags in _LINKS:
            built = subprocess.run(
                ["gcc", "m.c", *_SMALL, *flags, "-o", "m.so"], cwd=folder, capture_output=True
            )
            # Not every gcc can make 32-bit code.
            assert built.returncode == 0 or "-m32" in flags, built.stderr
            if built.returncode == 0:
                data = (folder / "m.so").read_bytes()
                yield data
                yield _without_sections(data)
        yield from _other_systems(folder)


def _without_sections(elf):
    at, size = (40, 8) if elf[4] == 2 else (32, 4)
    return elf[:at] + bytes(size) + elf[at + size :]


def _other_systems(folder):
    """Mach-O and PE, where clang and lld are at hand."""
    clang = next(filter(shutil.which, ["clang", *(f"clang-{n}" for n in range(22, 13, -1))]), None)
    (folder / "a.c").write_text("EXPORT int a(void) { return 1; }")
    (folder / "b.c").write_text("int a(void); EXPORT int PyInit_b(void) { return a(); }")
    systems = (
        (
            "arm64-apple-macos11",
            "-DEXPORT=",
            "-Wl,-rpath,@loader_path/lib,-undefined,dynamic_lookup",
            "a.dylib",
            "a.dylib",
            "b.dylib",
        ),
        (
            "x86_64-apple-macos10.9",
            "-DEXPORT=",
            "-Wl,-headerpad,64,-undefined,dynamic_lookup",
            "a.dylib",
            "a.dylib",
            "b.dylib",
        ),
        (
            "x86_64-pc-windows-msvc",
            "-DEXPORT=__declspec(dllexport)",
            "-Wl,-noentry",
            "a.dll",
            "a.lib",
            "b.dll",
        ),
    )
    for target, define, flag, first, link, second in systems if clang else ():
        command = [clang, f"--target={target}", "-fuse-ld=lld", "-shared", "-nostdlib", define, flag]
        steps = (["a.c", "-o", first], ["b.c", link, "-o", second])
        if not any(
            subprocess.run([*command, *step], cwd=folder, capture_output=True).returncode for step in steps
        ):
            data = (folder / second).read_bytes()
            yield data
            if target.startswith("arm64"):
                yield _with_chained_fixups(data)


def _with_chained_fixups(macho):
    """lld writes these only from version 16 on, so they take the place of the bind opcodes here."""
    table = struct.pack("<8I", 0, 0, 28, 32, 1, 1, 0, 1) + b"_a\0"
    start = macho.index(struct.pack("<II", 0x80000022, 48))
    command = struct.pack("<4I", 0x80000034, 48, len(macho), len(table))
    return macho[:start] + command + macho[start + len(command) :] + table


def fat_binaries():
    ptx = b".visible .entry _Z5sparev() { ret; }\n" * 8
    names = b"\0_Z5sparev\0".ljust(16, b"\0")
    symbol = struct.pack("<IBBH16x", 1, 0x12, 0x10, 1)
    sections = struct.pack("<4xI16xQQI20x", 3, 64, 16, 0) + struct.pack("<4xI16xQQI20x", 2, 80, 24, 0)
    cubin = struct.pack("<6s34xQ10xHH2x", b"\x7fELF\2\1", 104, 64, 2) + names + symbol + sections
    packed = lz4.block.compress(ptx, store_size=False)
    yield container(image(2, 80, cubin), image(1, 80, packed, 0x2000, len(ptx)), image(2, 90, cubin, 1 << 20))
    yield container(image(1, 90, packed, 0x2000, len(ptx))) + bytes(8) + container(image(2, 75, cubin))
    yield container(image(2, 86, zstd.find().compress(cubin), 0x8000, len(cubin))) + container()


def requirements():
    yield from (
        b"numpy>=1.0,<3  # why\nsix[a,b] ; python_version < '3' and (os_name == 'nt')\n-r other.txt\n-c other.txt\n",
        b"-i https://example.org/simple\n--no-index\n--find-links='a b'\nx==1 \\\n  --hash=sha256:00\n",
        b"-e git+https://example.org/a.git@v1#egg=a[x]&subdirectory=b\nb @ https://${TOKEN}@example.org/b.zip\n",
        b"https://example.org/c-1.0-py3-none-any.whl ; os_name == 'nt'\n--requirement=requirements.txt\n",
        "\ufeffx===1\r\n".encode("utf-16-le"),
    )


def records():
    yield json.dumps(RECORD).encode()
    yield b'{"format": 1, "build": ""}'
