"""Projects with one extension module."""

import json
import os

from support.compiling import module_source

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies"]'
VALUE = "import demo._m as m; print(m.value())"
# Links to torch's C++ libraries, and compiles in a moment.
LIGHT = {"m.cpp": module_source("_m", "at::get_num_threads() > 0", "namespace at { int get_num_threads(); }")}


def extension(project, files, keys="", tool=""):
    sources = json.dumps([name for name in files if not name.endswith((".h", ".pxd"))])
    return project.write(files).configure(
        f'{tool}\n[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = {sources}\n{keys}', DYNAMIC
    )


def commands(project):
    (path,) = project.root.glob("build/wheelset/*/extensions/*/compile_commands.json")
    return {os.path.basename(item["file"]): item["arguments"] for item in json.loads(path.read_text())}
