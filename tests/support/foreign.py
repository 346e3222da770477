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
    files = {
        "demo/__init__.py": "",
        MODULE: built[module],
        "demo/tool": "#!/bin/sh\necho ran\n",
        **(more or {}),
    }
    return make_wheel(
        folder,
        files | ({"demo/lib/libtop.so": built["library"]} if library else {}),
        tag=f"{python}-{platform}",
        **identity,
    )


def findings(*arguments):
    result = wheelset("check", "--json", *arguments, status=None)
    wheels = json.loads(result.stdout)["wheels"]
    assert result.returncode == (not all(wheel["ok"] for wheel in wheels))
    return [f"{item['level']} {item['code']}" for wheel in wheels for item in wheel["findings"]]
