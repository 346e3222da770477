"""Compiling less: batches, a precompiled header, objects that Pythons share, and shards."""

import itertools
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import WHEELSET, Row, Sample, compare, emptied, hook, timed, write_project
from native import HEAVY, MODULE, VERSIONS

PEER = "setuptools, `cpp_extension`"
OPERATORS = 8
SHARDS = 4
OPERATOR = """
    #include <torch/extension.h>
    static torch::Tensor scaleINDEX(torch::Tensor x) {
        TORCH_CHECK(x.is_contiguous(), "x must be contiguous");
        auto out = torch::empty_like(x);
        AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "scaleINDEX", [&] {
            for (int64_t i = 0; i < x.numel(); i++) out.data_ptr<scalar_t>()[i] = INDEX * x.data_ptr<scalar_t>()[i];
        });
        return out;
    }
    void bindINDEX(pybind11::module &m) { m.def("scaleINDEX", &scaleINDEX); }
"""
# The last flags win, and these are the ones that wheelset's Release passes.
SETUP = """
    from glob import glob
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension
    ops = CppExtension("demo._ops", sorted(glob("csrc/*.cpp")), extra_compile_args=["-O3", "-g0"])
    setup(packages=["demo"], ext_modules=[ops], cmdclass={"build_ext": BuildExtension})
"""
KERNEL = """
    #include <cub/block/block_reduce.cuh>
    __global__ void sumINDEX(const float *in, float *out) {
        __shared__ cub::BlockReduce<float, 128>::TempStorage storage;
        out[blockIdx.x] = cub::BlockReduce<float, 128>(storage).Sum(in[threadIdx.x]);
    }
"""


def operator_sources() -> dict[str, str]:
    files = {f"csrc/op{index}.cpp": OPERATOR.replace("INDEX", str(index)) for index in range(OPERATORS)}
    declarations = "".join(f"void bind{index}(pybind11::module &); " for index in range(OPERATORS))
    calls = "".join(f"bind{index}(m); " for index in range(OPERATORS))
    files["csrc/op0.cpp"] += f"    {declarations}PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ {calls}}}\n"
    return {"demo/__init__.py": "", **files}


def extension_project(folder: Path, name: str, files: dict[str, str], keys: str = "") -> Path:
    table = f'dynamic = ["dependencies"]\n[[tool.wheelset.extensions]]\nname = "demo.{name}"\nsources = ["csrc/*"]\n'
    return write_project(emptied(folder), "wheelset", "demo", table + keys, files)


def first_build(backend: str, project: Path) -> Sample:
    emptied(project / "build")
    return hook(backend, project)


def torch(work: Path) -> Iterator[Row]:
    files = operator_sources()
    peer = write_project(emptied(work / "ops-theirs"), "setuptools", "demo", "", files | {"setup.py": SETUP})
    ours = extension_project(work / "ops-unity", "_ops", files, 'uses = ["torch"]\nunity = true')
    yield compare(
        f"a torch extension of {OPERATORS} sources with `unity`, first build",
        partial(first_build, "wheelset", ours),
        PEER,
        partial(first_build, "setuptools", peer),
        "both with `-O3` and no `-g`",
    )

    ours = extension_project(work / "ops-pch", "_ops", files, 'uses = ["torch"]\npch = ["torch/extension.h"]')
    first = hook("wheelset", ours)
    numbers = itertools.count()

    def after_edit(backend: str, project: Path) -> Sample:
        with (project / "csrc/op3.cpp").open("a") as source:
            source.write(f"int edit{next(numbers)}() {{ return 1; }}\n")
        return hook(backend, project)

    yield compare(
        "the same with `pch`, after editing one source",
        partial(after_edit, "wheelset", ours),
        PEER,
        partial(after_edit, "setuptools", peer),
        f"its first build took {first.seconds:.0f} s",
    )
    yield compare(
        "the same, nothing changed", partial(hook, "wheelset", ours), PEER, partial(hook, "setuptools", peer)
    )


def heavy_sources(count: int) -> dict[str, str]:
    files = {f"csrc/{index}.cpp": HEAVY.replace("INDEX", str(index)) for index in range(count)}
    return {"demo/__init__.py": "", "csrc/module.c": MODULE, **files}


def clean_build(project: Path, *flags: str) -> Sample:
    shutil.rmtree(project / "build", ignore_errors=True)
    return timed(WHEELSET, "build", *flags, cwd=project)


def shared(work: Path) -> Iterator[Row]:
    kernels = {f"csrc/kernel{index}.cu": KERNEL.replace("INDEX", str(index)) for index in range(2)}
    project = extension_project(
        work / "shared", "_m", heavy_sources(6) | kernels, 'cuda-archs = ["8.0", "9.0"]'
    )
    flags = [f"--python={version}" for version in VERSIONS]
    # This makes the environments.
    clean_build(project, *flags)

    def four_builds() -> Sample:
        return sum((clean_build(project, flag) for flag in flags), Sample(0, 0, 0))

    yield compare(
        "an extension for four Pythons, of which 6 C++ and 2 CUDA sources are free of Python",
        partial(clean_build, project, *flags),
        "four builds of its own",
        four_builds,
    )


def shards(work: Path) -> Iterator[Row]:
    """Each shard has the whole machine, as on a runner of its own, and so they run one after another."""
    project = extension_project(work / "sharded", "_m", heavy_sources(31))
    wheels = set()

    def build(*flags: str) -> Sample:
        sample = clean_build(project, *flags)
        wheels.update(wheel.read_bytes() for wheel in project.glob("dist/*.whl"))
        return sample

    def sharded() -> Sample:
        objects = f"--objects={emptied(work / 'objects')}"
        samples = [
            clean_build(project, f"--shard={number + 1}/{SHARDS}", objects) for number in range(SHARDS)
        ]
        return max(samples, key=lambda sample: sample.seconds) + build(objects)

    row = compare(
        "the slowest of four shards of 32 sources, and the joining build",
        sharded,
        "one build of its own",
        build,
    )
    assert len(wheels) == 1, "the joined wheel differs from the plain one"
    yield row
