"""Stands in for the tool that builds the binaries beforehand. With --cuda it builds that provider too."""

import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def run(*command):
    subprocess.run(command, cwd=ROOT, check=True)


(ROOT / "out").mkdir(exist_ok=True)
shared = ["cc", "-O2", "-shared", "-fPIC"]
run(*shared, "native/runtime.c", "-Wl,-soname,libruntime.so.1", "-o", "out/libruntime.so.1")
include = "-I" + sysconfig.get_path("include")
run(*shared, "native/state.c", include, "out/libruntime.so.1", "-o", "out/runtime_state.so")
if "--cuda" in sys.argv:
    run(
        "nvcc",
        "-shared",
        "-Xcompiler=-fPIC",
        "-cudart=shared",
        "-arch=sm_90",
        "native/cuda.cu",
        "-o",
        "out/libruntime_cuda.so",
    )
