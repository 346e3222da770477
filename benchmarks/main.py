"""Runs wheelset and its peers in turn on the same input, and prints a Markdown table."""

import argparse
import compileall
import os
import platform
import sysconfig
import tempfile
from importlib.metadata import version
from pathlib import Path

import archives
import compiling
import gpu
import growth
import native
import publishing
import scale
from measure import HEADER

import wheelset

GROUPS = {
    group.__name__: group
    for group in (
        *(archives.pack, archives.repack, archives.audit, archives.repair, archives.edit, archives.split),
        *(archives.precompiled, archives.editable),
        *(native.unchanged, native.start, native.pythons, native.imports),
        *(compiling.torch, compiling.shared, compiling.shards),
        *(scale.tenfold, scale.cores),
        *(growth.namesakes, growth.ignored, growth.changed),
        publishing.index,
        gpu.prune,
    )
}
VERSIONED = ("scikit-build-core", "uv", "auditwheel", "wheel", "setuptools", "deflate", "zlib-ng", "isal")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; all by default"
    )
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - GROUPS.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(GROUPS)}")
    # The peers were compiled when they were installed.
    compileall.compile_dir(Path(wheelset.__file__).parent, quiet=1)
    print(
        f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, Python {platform.python_version()},",
        end=" ",
    )
    print(", ".join(f"{name} {version(name)}" for name in VERSIONED), HEADER, sep="\n\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="wheelset-benchmarks-") as folder:
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        os.environ |= {"WHEELSET_CACHE_DIR": f"{folder}/cache", "WHEELSET_LAUNCHER": "none"}
        # cpp_extension would use any ccache that it finds.
        os.environ["TORCH_NO_COMPILER_WRAPPER"] = "1"
        for name in chosen:
            for row in GROUPS[name](Path(folder)):
                print(row, flush=True)


if __name__ == "__main__":
    main()
