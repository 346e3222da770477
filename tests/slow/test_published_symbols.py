"""Symbols of published wheels, with the dynamic loader as the judge."""

import json
import os
import re
import struct
import sys
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from support.commands import run, wheelset
from support.downloads import wheel_from_pypi

from wheelset.archive.wheelfile import WheelFile
from wheelset.host.errors import Problems
from wheelset.link.against import open_distributions
from wheelset.link.finished import examine
from wheelset.link.known_libraries import may_define
from wheelset.link.symbols import undefined_symbols
from wheelset.target import Target
from wheelset.wheel.wheel_set import WheelSet

pytestmark = pytest.mark.slow

TORCH = "torch==2.13.0"
WHEELS = [
    *(
        "av==13.1.0",
        "cryptography==44.0.0",
        "cupy-cuda12x==13.3.0",
        "duckdb==1.1.3",
        "faiss-cpu==1.9.0.post1",
    ),
    *(
        "grpcio==1.68.0",
        "h5py==3.12.1",
        "jaxlib==0.4.35",
        "lightgbm==4.5.0",
        "llvmlite==0.43.0",
        "lxml==5.3.0",
    ),
    *("mpi4py==4.1.0", "numpy==2.1.3", "nvidia-cuda-nvrtc-cu12==12.4.127", "onnxruntime==1.22.1"),
    *("opencv-python-headless==4.10.0.84", "pandas==2.2.3", "pillow==11.0.0", "polars==1.17.1"),
    *(
        "psycopg2-binary==2.9.10",
        "pyarrow==18.1.0",
        "pydantic-core==2.27.1",
        "pygame==2.6.1",
        "pyzmq==26.2.0",
    ),
    *("rasterio==1.4.3", "ruff==0.17.8", "scikit-learn==1.5.2", "scipy==1.14.1", "shapely==2.0.6"),
    *("tokenizers==0.21.0", TORCH),
]
TRUE_ERRORS = {
    # Its WHEEL file has another tag than its name.
    "lightgbm==4.5.0": {"identity"},
    # So has this one's, and it expects the CUDA libraries on the user's system.
    "cupy-cuda12x==13.3.0": {"identity", "missing-library"},
    # A test program cannot find its libraries.
    TORCH: {"unreachable-library"},
}


def errors(*arguments):
    result = wheelset("check", "--json", *arguments, status=None)
    (verdict,) = json.loads(result.stdout)["wheels"]
    return [finding for finding in verdict["findings"] if finding["level"] == "error"]


def symbol_errors(*arguments):
    return [finding["message"] for finding in errors(*arguments) if finding["code"] == "undefined-symbol"]


def graph_of(path, against=()):
    wheel = WheelFile.open(path).load()
    target = Target.probe(None, dict(os.environ))
    return examine(WheelSet(wheel), target, Problems(), against=open_distributions(list(against)))


def ldd(file):
    """The symbols that the loader misses, and the libraries. The interpreter is there, as it is for an import."""
    python = Target.probe(None, {}).python
    preload = [python.library] if python.library.endswith(".so") else []
    env = {"LD_PRELOAD": " ".join([*preload, "libm.so.6"])}
    output = run("ldd", "-r", file, env=env, status=None).stdout
    symbols = set(re.findall(r"undefined symbol: ([^\s,]+)", output))
    if not preload:
        symbols = {name for name in symbols if not name.startswith(("Py", "_Py"))}
    return symbols, re.findall(r"(\S+) => not found", output)


def unpacked(wheel, site):
    run(sys.executable, "-m", "installer", "--no-compile-bytecode", "--prefix", site.root, wheel)
    return site.packages


@pytest.mark.parametrize("requirement", WHEELS)
def test_no_false_error_and_the_same_symbols_as_ldd(requirement, site):
    wheel = wheel_from_pypi(requirement)
    assert {finding["code"] for finding in errors(wheel)} == TRUE_ERRORS.get(requirement, set())

    graph = graph_of(wheel)
    ours = {}
    for item in undefined_symbols(graph):
        ours.setdefault(item.root, set()).add(item.name)
    packages = unpacked(wheel, site)
    opened = [node for node in graph.nodes if node.is_entry_point or node in ours]
    for node in opened:
        if node.path.startswith("{"):
            continue
        theirs, absent_libraries = ldd(packages / node.path)
        # What a library that this machine lacks may define is undefined for ldd, and unknown to us.
        theirs = {name for name in theirs if not any(may_define(absent, name) for absent in absent_libraries)}
        assert ours.get(node, set()) == theirs, node.path


def without_symbol(library, name):
    """The library's bytes, with a symbol's name changed in its string table."""
    with library.open("rb") as file:
        elf = ELFFile(file)
        symbols = elf.get_section_by_name(".dynsym")
        (symbol, *_) = symbols.get_symbol_by_name(name)
        position = elf.get_section(symbols["sh_link"])["sh_offset"] + symbol["st_name"]
    data = bytearray(library.read_bytes())
    struct.pack_into("c", data, position + len(name) - 1, b"@")
    return data


@pytest.mark.parametrize(
    ("requirement", "library", "symbol"),
    [
        ("pillow==11.0.0", "pillow.libs/libfreetype-*", "FT_Init_FreeType"),
        ("h5py==3.12.1", "h5py.libs/libhdf5-*", "H5Fopen"),
        ("pyzmq==26.2.0", "pyzmq.libs/libzmq-*", "zmq_bind"),
        ("numpy==2.1.3", "numpy.libs/libscipy_openblas*", "scipy_cblas_dgemm64_"),
        ("pyarrow==18.1.0", "pyarrow/libarrow.so.1801", "_ZN5arrow19default_memory_poolEv"),
    ],
)
def test_a_symbol_that_is_taken_out_is_caught(requirement, library, symbol, tmp_path):
    original = wheel_from_pypi(requirement)
    with zipfile.ZipFile(original) as archive:
        archive.extractall(tmp_path / "tree")
    (file,) = (tmp_path / "tree").glob(library)
    file.write_bytes(without_symbol(file, symbol))
    run(sys.executable, "-m", "wheel", "pack", tmp_path / "tree", "-d", tmp_path)
    (damaged,) = tmp_path.glob("*.whl")
    messages = symbol_errors(damaged)
    assert messages
    assert all(symbol in message for message in messages)


def test_an_extension_against_another_torch():
    torchvision = wheel_from_pypi("torchvision==0.20.1")
    assert symbol_errors(torchvision) == []
    messages = symbol_errors(torchvision, "--against", wheel_from_pypi(TORCH))
    assert any("another torch than 2.13.0" in message and "c10::" in message for message in messages)


@pytest.mark.parametrize("platform", ["win_amd64", "macosx_14_0_arm64"])
@pytest.mark.parametrize("requirement", ["numpy==2.2.6", "pillow==11.3.0", "pyarrow==21.0.0"])
def test_wheels_of_other_systems_have_no_undefined_symbol(requirement, platform):
    wheel = wheel_from_pypi(requirement, "--platform", platform, "--python-version", "3.11")
    assert undefined_symbols(graph_of(wheel)) == []
