"""Projects with one extension module."""

import json
import os

from support.compiling import module_source

DYNAMIC = 'version = "1.0"\ndynamic = ["dependencies"]'
VALUE = "import demo._m as m; print(m.value())"
# Links to torch's C++ libraries, and compiles in a moment.
LIGHT = {"m.cpp": module_source("_m", "at::get_num_threads() > 0", "namespace at { int get_num_threads(); }")}


def extension(project, files, keys="", tool=""):
    """Write the files, and configure demo._m from them. `keys` go in its table, `tool` in [tool.wheelset]."""
    sources = json.dumps([name for name in files if not name.endswith((".h", ".pxd"))])
    table = f'[[tool.wheelset.extensions]]\nname = "demo._m"\nsources = {sources}\n{keys}'
    return project.write(files).configure(f"{tool}\n{table}", DYNAMIC)


def commands(project):
    """The compiler's arguments, by the name of each source."""
    (path,) = project.root.glob("build/wheelset/*/extensions/*/compile_commands.json")
    return {os.path.basename(item["file"]): item["arguments"] for item in json.loads(path.read_text())}


def with_two_include_dirs(project):
    """Configure demo._m, whose value comes from second/n.h unless a header in first/ hides it."""
    files = {
        "demo/__init__.py": "",
        "first/other.h": "",
        "second/n.h": "#define N 1",
        "src/m.c": module_source("_m", "N", "#include <n.h>"),
    }
    table = '{ name = "demo._m", sources = ["src/*.c"], include-dirs = ["first", "second"] }'
    return project.write(files).configure(f'extensions = [{table}]\npackages = ["demo"]')


def value_of(site, wheel):
    return site.install(wheel).execute(VALUE)
