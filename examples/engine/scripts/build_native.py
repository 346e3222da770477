"""Stands in for a native build that knows nothing of wheels. It sets no run path."""

import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def compile_to(output, *arguments):
    (ROOT / "out" / output).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O2", "-fPIC", *arguments, "-o", f"out/{output}"], cwd=ROOT, check=True)


engine = ["-Lout/libs", "-lengine"]
compile_to("libs/libengine.so", "-shared", "native/engine.c", "-Wl,-soname,libengine.so")
compile_to("bin/worker", "native/worker.c", *engine)
module = "bindings" + sysconfig.get_config_var("EXT_SUFFIX")
compile_to(module, "-shared", "native/bindings.c", "-I" + sysconfig.get_path("include"), *engine)
