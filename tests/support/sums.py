"""Projects whose module returns the sum of what many small sources return."""

import json

from support.compiling import module_source

CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(demo {languages})
find_package(Python REQUIRED COMPONENTS Development.Module)
file(GLOB sources CONFIGURE_DEPENDS src/*)
python_add_library(_m MODULE WITH_SOABI module.c ${{sources}})
target_include_directories(_m PRIVATE include)
install(TARGETS _m DESTINATION demo)
"""


def term(number, expression=None, before=""):
    """A source in C, C++ or CUDA. It holds its own path, as sources with assertions do."""
    return f"""{before}
#ifdef __cplusplus
extern "C" {{
#endif
const char *path{number}(void) {{ return __FILE__; }}
int term{number}(void) {{ return {expression or number}; }}
#ifdef __cplusplus
}}
#endif
"""


def sum_project(project, kind, count, keys="", suffix=".c", tool=""):
    """Its value is 1 + 2 + ... + count. `keys` go in the table of the extension or of CMake."""
    numbers = range(1, count + 1)
    declarations = "".join(f"int term{number}(void);" for number in numbers)
    total = " + ".join(f"term{number}()" for number in numbers)
    project.write({f"src/s{number}{suffix}": term(number) for number in numbers})
    project.write(
        {"module.c": module_source("_m", total, declarations), "demo/__init__.py": "", "include/.keep": ""}
    )
    tool = f'packages = ["demo"]\n{tool}\n'
    if kind == "cmake":
        languages = {".c": "C", ".cpp": "C CXX", ".cu": "C CUDA"}[suffix]
        project.write({"CMakeLists.txt": CMAKE.format(languages=languages)})
        return project.configure(f"{tool}[tool.wheelset.cmake]\n{keys}")
    table = f'name = "demo._m"\nsources = {json.dumps(["module.c", "src/*"])}\ninclude-dirs = ["include"]'
    return project.configure(f"{tool}[[tool.wheelset.extensions]]\n{table}\n{keys}")
