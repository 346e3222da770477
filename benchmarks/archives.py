"""Packing PyTorch's CPU wheel, and the commands for finished wheels."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from measure import (
    PYTHON,
    WHEELSET,
    Row,
    Sample,
    bytes_in,
    compare,
    emptied,
    environment,
    hook,
    in_turn,
    median,
    timed,
    write_project,
)

PACKAGES = ["torch", "torchgen", "functorch"]
OURS = f"[tool.wheelset]\npackages = {PACKAGES}"
SCIKIT_BUILD = f"[tool.scikit-build]\nwheel.cmake = false\nwheel.platlib = true\nwheel.packages = {PACKAGES}"
UV = f'[tool.uv.build-backend]\nmodule-root = ""\nmodule-name = {PACKAGES}'


@cache
def torch_wheel(work: Path) -> Path:
    timed(PYTHON, "-m", "pip", "download", "--no-deps", "-d", work / "download", "torch==2.13.0")
    return next((work / "download").glob("torch-*.whl"))


@cache
def torch_tree(work: Path) -> Path:
    timed("unzip", "-q", torch_wheel(work), *(f"{name}/*" for name in PACKAGES), "-d", work / "tree")
    return work / "tree"


def torch_project(work: Path, backend: str, table: str) -> Path:
    root = work / f"torch-{backend}"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(torch_tree(work), root, copy_function=os.link)
    return write_project(root, backend, "torch", table)


def cold(project: Path, preset: str = "release") -> Sample:
    shutil.rmtree(project / "build", ignore_errors=True)
    return hook("wheelset", project, {"compression": preset})


def edit_a_module(project: Path) -> None:
    """Not in place: the file is a hard link to the tree that every project shares."""
    module = project / "torch/nn/__init__.py"
    text = module.read_text()
    module.unlink()
    module.write_text(text + "# edited\n")


def limit(work: Path) -> Sample:
    """Only the time that the script prints counts: reading the files into memory does not."""
    sample = timed(PYTHON, Path(__file__).with_name("limit.py"), torch_tree(work))
    return replace(sample, seconds=float(sample.output))


def pack(work: Path) -> Iterator[Row]:
    ours = torch_project(work, "wheelset", OURS)
    peer = torch_project(work, "scikit-build-core", SCIKIT_BUILD)
    uv = torch_project(work, "uv_build", UV)
    sizes = {}

    def packed(preset: str) -> Sample:
        sample = cold(ours, preset)
        sizes[preset] = bytes_in(ours / "dist")
        return sample

    presets = ("release", "fast", "small")
    *samples, at_least, theirs, by_uv = in_turn(
        *(partial(packed, preset) for preset in presets),
        lambda: limit(work),
        lambda: hook("scikit-build-core", peer),
        lambda: timed(WHEELSET.with_name("uv"), "build", "--wheel", cwd=uv),
    )
    reference = bytes_in(peer / "dist")
    for preset, sample in zip(presets, samples, strict=True):
        note = f"{sizes[preset] / 1e6:.1f} MB against {reference / 1e6:.1f} MB, {sizes[preset] / reference - 1:+.1%}"
        yield Row(f"pack, `{preset}`", sample, "scikit-build-core", theirs, note)
    release = samples[0]
    yield Row(
        "pack, `release`", release, "`uv build`", by_uv, f"against {bytes_in(uv / 'dist') / 1e6:.1f} MB"
    )
    note = f"{release.seconds / at_least.seconds:.2f} times the limit's time"
    yield Row("pack, `release`", release, "the limit: libdeflate, SHA-256 and CRC in memory", at_least, note)


def repack(work: Path) -> Iterator[Row]:
    ours = torch_project(work, "wheelset", OURS)
    peer = torch_project(work, "scikit-build-core", SCIKIT_BUILD)
    cold(ours)

    def again(backend: str, project: Path, **settings: str) -> Sample:
        edit_a_module(project)
        return hook(backend, project, settings)

    row = compare(
        "pack again after editing one `.py` file",
        lambda: again("wheelset", ours),
        "scikit-build-core",
        lambda: again("scikit-build-core", peer),
    )
    yield row
    again("wheelset", ours, release="true")
    sample = median(lambda: again("wheelset", ours, release="true"))
    yield Row(
        "the same, as a release build",
        sample,
        row.peer,
        row.theirs,
        "which hashes every file, and repairs the wheel too",
    )


def audit(work: Path) -> Iterator[Row]:
    wheel = torch_wheel(work)
    # It exits with 1, since one of torch's test programs cannot find its libraries.
    check = partial(timed, WHEELSET, "check", wheel, allow_failure=True)
    row = compare(
        "`check`", check, "`auditwheel show`", lambda: timed(PYTHON, "-m", "auditwheel", "show", wheel)
    )
    assert "tag: manylinux_2_28_x86_64" in row.ours.output, row.ours.output
    yield row
    yield compare(
        "`inspect --html`",
        lambda: timed(WHEELSET, "inspect", wheel, "--html", work / "page.html"),
        "`unzip -t`",
        lambda: timed("unzip", "-tq", wheel),
    )


def repair(work: Path) -> Iterator[Row]:
    wheel = torch_wheel(work)
    out = work / "out"
    own = [f"--exclude={path.name}" for path in (torch_tree(work) / "torch/lib").glob("*.so*")]
    yield compare(
        "`repair`",
        lambda: timed(WHEELSET, "repair", wheel, "-w", emptied(out)),
        "`auditwheel repair`",
        lambda: timed(PYTHON, "-m", "auditwheel", "repair", wheel, "-w", emptied(out), *own),
        "torch's own libraries are excluded for the peer",
    )


def edit(work: Path) -> Iterator[Row]:
    wheel = torch_wheel(work)
    out = work / "out"
    yield compare(
        "`edit`",
        lambda: timed(WHEELSET, "edit", wheel, "--build-tag=1", "-o", emptied(out)),
        "`wheel tags`",
        lambda: timed(PYTHON, "-m", "wheel", "tags", "--build=1", shutil.copy(wheel, emptied(out))),
    )


def split(work: Path) -> Iterator[Row]:
    wheel = torch_wheel(work)
    out = work / "out"

    def unpack_and_pack() -> Sample:
        unpacking = timed(PYTHON, "-m", "wheel", "unpack", wheel, "-d", emptied(out))
        return unpacking + timed(PYTHON, "-m", "wheel", "pack", next(out.iterdir()), "-d", out)

    part = "--part=libtorch=torch/lib/libtorch_cpu.so,torch/lib/libc10.so,torch/include/**"
    yield compare(
        "`split`",
        lambda: timed(WHEELSET, "split", wheel, part, "-o", emptied(out)),
        "`wheel unpack`, `wheel pack`",
        unpack_and_pack,
    )


def python_checkout(work: Path) -> Path:
    """PyTorch's Python files alone."""
    checkout = torch_project(work, "wheelset", OURS)
    for path in [path for path in checkout.glob("*/**/*") if path.is_file() and path.suffix != ".py"]:
        path.unlink()
    return checkout


def editable(work: Path) -> Iterator[Row]:
    theirs = environment(work / "env-theirs", PYTHON, torch_wheel(work))
    ours = environment(work / "env-ours", PYTHON, torch_wheel(work))
    timed(WHEELSET, "develop", python_checkout(work), "--python", ours, "--precompiled", torch_wheel(work))

    def import_torch(python: Path) -> Sample:
        return timed(python, "-c", "import torch", cwd=work, PYTHONDONTWRITEBYTECODE="")

    import_torch(ours)
    yield compare(
        "`import torch` from an editable install",
        lambda: import_torch(ours),
        "a normal install",
        lambda: import_torch(theirs),
    )


def precompiled(work: Path) -> Iterator[Row]:
    checkout = python_checkout(work)
    edit_a_module(checkout)

    def from_binaries() -> Sample:
        return hook("wheelset", checkout, {"precompiled": str(torch_wheel(work)), "fresh": "true"})

    def unzip_and_pack() -> Sample:
        peer = write_project(emptied(work / "out"), "scikit-build-core", "torch", SCIKIT_BUILD)
        return timed("unzip", "-q", torch_wheel(work), "-d", peer) + hook("scikit-build-core", peer)

    yield compare(
        "a wheel from precompiled binaries",
        from_binaries,
        "`unzip`, scikit-build-core",
        unzip_and_pack,
    )
