"""Translates one Cython, SWIG or cffi source into C or C++, and reports how that is to be compiled.

This script is copied to the build dir and run by the target's Python, in the project's folder:

    translator.py cython FOLDER SOURCE ARGUMENT...
    translator.py swig FOLDER SOURCE PROGRAM ARGUMENT...
    translator.py cffi FOLDER SOURCE VARIABLE MODULE

It writes FOLDER/result.json last. Its "options" are the arguments of setuptools' Extension.
"""

from __future__ import annotations

import glob
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

Result = dict[str, Any]


def translate_cython(folder: Path, source: str, *arguments: str) -> Result:
    from Cython.Build.Dependencies import DependencyTree
    from Cython.Compiler.CmdLine import parse_command_line
    from Cython.Compiler.Main import Context

    # This is how cythonize gathers the directives of every .pxd file, and the folders of their headers.
    parsed, _ = parse_command_line([*arguments, source])
    context = Context(parsed.include_path, parsed.compiler_directives, options=parsed)
    options = DependencyTree(context, quiet=True).distutils_info(source).values

    is_cxx = parsed.cplus or options.get("language") == "c++"
    output = folder / (Path(source).stem + (".cpp" if is_cxx else ".c"))
    sys.argv = ["cython", "-M", *arguments, source, "-o", str(output)]
    if is_cxx:
        sys.argv.append("--cplus")
    runpy.run_module("cython", run_name="__main__")
    os.replace(f"{output}.dep", folder / "result.d")
    # Beside the C file, the header of `cdef public` would hide one of the same name that the source includes.
    (folder / "public").mkdir()
    for header in list(folder.glob("*.h")):
        header.rename(folder / "public" / header.name)
    return {"output": output.name, "options": options}


def translate_swig(folder: Path, source: str, program: str, *arguments: str) -> Result:
    # PyPI's SWIG finds its library only through this variable, which its launcher sets.
    data = Path(program).parent.parent
    if data.name == "data":
        os.environ["SWIG_LIB"] = str(max(data.glob("share/swig/*")))
    output = folder / (Path(source).stem + ("_wrap.cpp" if "-c++" in arguments else "_wrap.c"))
    files = ["-MD", "-MF", str(folder / "result.d"), "-outdir", str(folder), "-o", str(output), source]
    if status := subprocess.call([program, "-python", *arguments, *files]):
        sys.exit(status)
    return {"output": output.name, "options": {}}


def translate_cffi(folder: Path, source: str, variable: str, module: str) -> Result:
    import cffi.recompiler

    reads = Reads()
    sys.argv = [source]
    sys.path.append(os.path.dirname(os.path.abspath(source)))
    # Under the name __main__, most builders would compile in place.
    names: dict[str, Any] = {"__name__": "__cffi__", "__file__": source}
    exec(compile(Path(source).read_bytes(), source, "exec"), names)
    ffi = _find_ffi(source, names, variable, cffi.FFI)
    result = reads.result()

    name, code, suffix, options = ffi._assigned_source
    stem = module.rpartition(".")[2]
    if name.rpartition(".")[2] != stem:
        sys.exit(f"{source} builds the module {name}, but the extension is named {module}")
    if ffi._windows_unicode:
        ffi._apply_windows_unicode(options)
    if options.get("py_limited_api") is False:
        options["define_macros"] = [*options.get("define_macros", ()), ("_CFFI_NO_LIMITED_API", None)]
    if code is None:
        cffi.recompiler.make_py_source(ffi, module, str(folder / f"{stem}.py"))
        return {**result, "output": None, "options": {}}
    cffi.recompiler.make_c_source(ffi, module, code, str(folder / (stem + suffix)))
    return {**result, "output": stem + suffix, "options": options}


def _find_ffi(source: str, names: dict[str, Any], variable: str, kind: type) -> Any:
    if not variable:
        builders = [name for name, value in names.items() if hasattr(value, "_assigned_source")]
        if len({id(names[name]) for name in builders}) != 1:
            sys.exit(
                f'{source} does not have exactly one FFI object: name its variable, as in "{source}:ffi"'
            )
        variable = builders[0]
    if variable not in names:
        sys.exit(f"{source} does not define {variable}")
    ffi = names[variable]
    if callable(ffi):
        ffi = ffi()
    if not isinstance(ffi, kind) or not hasattr(ffi, "_assigned_source"):
        sys.exit(f"{variable} in {source} is not an FFI object on which set_source() was called")
    return ffi


class Reads:
    """Notes the files, globs and variables that this process reads from now on."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._globs: set[str] = set()
        self._variables: set[str] = set()
        sys.addaudithook(self._note_event)
        lookup = type(os.environ).__getitem__

        def noting_lookup(environ: Any, name: str) -> Any:
            self._note_variable(name)
            return lookup(environ, name)

        type(os.environ).__getitem__ = noting_lookup  # type: ignore[method-assign]

    def result(self) -> Result:
        # A module that came from its bytecode was never opened.
        modules = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
        files = self._read.union(os.path.abspath(path) for path in modules if isinstance(path, str))
        read = [path for path in files - self._written if not path.endswith(".pyc") and os.path.isfile(path)]
        return {
            "read": sorted(read),
            "written": sorted(filter(os.path.isfile, self._written)),
            "globs": sorted(self._globs),
            "variables": sorted(self._variables),
        }

    def _note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (self._written if is_written else self._read).add(_absolute(arguments[0]))
        elif event == "glob.glob" and glob.has_magic(arguments[0]):
            self._globs.add(_absolute(arguments[0]))
        elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
            between = "**" if event.endswith("rglob") else ""
            self._globs.add(_absolute(os.path.join(arguments[0], between, arguments[1])))

    def _note_variable(self, name: str) -> None:
        """Only if the project's code asks for it by name. Libraries read many, and a copy reads all."""
        frame = sys._getframe(2)
        while frame.f_back and frame.f_code.co_name in ("get", "getenv", "__contains__"):
            frame = frame.f_back
        file = frame.f_code.co_filename
        if not file.startswith(("<", sys.prefix + os.sep + "lib", os.path.dirname(os.__file__))):
            self._variables.add(name)


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def main() -> None:
    kind, destination, *arguments = sys.argv[1:]
    folder = Path(destination)
    # An earlier run may have written a header or a module that this one does not.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sys.path.append(os.getcwd())
    translators: dict[str, Any] = {"cython": translate_cython, "swig": translate_swig, "cffi": translate_cffi}
    result = translators[kind](folder, *arguments)
    (folder / "result.json").write_text(json.dumps(result, default=_plain))


def _plain(value: Any) -> Any:
    """Builders pass paths, sets and generators where setuptools documents strings and lists."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set):
        return sorted(value)
    return list(value)


if __name__ == "__main__":
    main()
