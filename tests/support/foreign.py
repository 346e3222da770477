"""Wheels with binaries, as another tool would have made them."""

import json
import sys
import sysconfig

from support.commands import wheelset
from support.wheels import (
    make_wheel,
)

PY = f"cp3{sys.version_info[1]}"
MODULE = "demo/_m" + sysconfig.get_config_var("EXT_SUFFIX")
VALUE = "import demo._m as m; print(m.value())"


def wheel_with(
    folder,
    built,
    module="relative",
    more=None,
    platform="manylinux_2_17_x86_64",
    python=f"{PY}-{PY}",
    library=True,
    **identity,
):
    """A wheel with one of the modules of the `built` fixture."""
    files = {
        "demo/__init__.py": "",
        MODULE: built[module],
        "demo/tool": "#!/bin/sh\necho ran\n",
        **(more or {}),
    }
    if library:
        files["demo/lib/libtop.so"] = built["library"]
    return make_wheel(folder, files, tag=f"{python}-{platform}", **identity)


def findings(*arguments):
    """The level and code of everything that `wheelset check` finds."""
    result = wheelset("check", "--json", *arguments, status=None)
    wheels = json.loads(result.stdout)["wheels"]
    has_failed = not all(wheel["ok"] for wheel in wheels)
    assert result.returncode == int(has_failed)
    return [f"{item['level']} {item['code']}" for wheel in wheels for item in wheel["findings"]]
