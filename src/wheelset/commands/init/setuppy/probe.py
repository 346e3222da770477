"""Runs a setup.py and reports what it passes to `setup()`. This is a script: it imports nothing of ours.

Its arguments are the file for the report and, if the project has one, the setup.py.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import json
import os
import runpy
import sys
import sysconfig
from collections.abc import Callable
from typing import Any

_METADATA = (
    "name", "version", "description", "long_description", "long_description_content_type", "author", "author_email",
    "maintainer", "maintainer_email", "url", "download_url", "project_urls", "license", "license_expression",
    "license_files", "keywords", "classifiers",
)  # fmt: skip
_EXTENSION = (
    "name", "sources", "include_dirs", "define_macros", "undef_macros", "library_dirs", "libraries",
    "runtime_library_dirs", "extra_objects", "extra_compile_args", "extra_link_args", "language", "optional",
    "py_limited_api", "swig_opts", "wheelset_uses", "wheelset_cython",
)  # fmt: skip
_LOOKUPS = ("get", "getenv", "__contains__", "setdefault", "pop")

ROOT = os.getcwd()
seen: dict[str, list[str]] = {"opened": [], "env_read": [], "env_set": []}


def _inside(path: str) -> str | None:
    path = os.path.abspath(path)
    return os.path.relpath(path, ROOT).replace(os.sep, "/") if path.startswith(ROOT + os.sep) else None


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(arguments[0], str) and (path := _inside(arguments[0])):
        seen["opened"].append(path)


def _watch_environment(method: str, kind: str) -> None:
    """Only what the project's own code asks for by name: not its libraries, and not a copy of all."""
    original = getattr(type(os.environ), method)

    def watched(self: Any, name: Any, *more: Any) -> Any:
        frame: Any = sys._getframe(1)
        while frame.f_code.co_name in _LOOKUPS and frame.f_globals.get("__name__") in (
            "os",
            "collections.abc",
        ):
            frame = frame.f_back
        file = frame.f_code.co_filename
        if not file.startswith("<") and _inside(file):
            seen[kind].append(os.fsdecode(name))
        return original(self, name, *more)

    setattr(type(os.environ), method, watched)


class _AfterImport:
    """Patches a module once it is imported, since importing torch ahead of need would take seconds."""

    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name in self._patches else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                self._patches[name](module)

            spec.loader.exec_module = exec_module
        return spec


def _patch_torch(module: Any) -> None:
    """The real ones add this machine's paths, and CUDAExtension fails without a toolkit."""

    def extension(name: str, sources: Any, *more: Any, **options: Any) -> Any:
        made = importlib.import_module("setuptools").Extension(name, sources, *more, **options)
        made.wheelset_uses, made.language = ["torch"], "c++"
        return made

    module.CppExtension = module.CUDAExtension = extension


def _patch_cython(module: Any) -> None:
    """The real one would replace each .pyx with a .c file that exists only in the copy."""

    def cythonize(modules: Any, exclude: Any = None, **options: Any) -> Any:
        cython: Any = importlib.import_module("Cython.Build.Dependencies")
        search = cython.CompilationOptions(include_path=[*options.get("include_path", ()), "."])
        listed, _ = cython.create_extension_list(
            modules,
            exclude=exclude,
            ctx=cython.Context.from_options(search),
            aliases=options.get("aliases"),
            language=options.get("language"),
        )
        directives = dict(options.get("compiler_directives") or {})
        if "language_level" in options:
            directives["language_level"] = options["language_level"]
        for extension in listed:
            extension.wheelset_cython = [f"-X{name}={value}" for name, value in directives.items()]
            extension.include_dirs = [*extension.include_dirs, *options.get("include_path", ())]
        return listed

    module.cythonize = cythonize


def _plain(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else str(value)


def _files(distribution: Any) -> list[tuple[str, str]]:
    """Each file that `build_py` would copy, and its path in the wheel."""
    command = distribution.get_command_obj("build_py")
    command.build_lib = "lib"
    command.ensure_finalized()
    found = [
        (source, "/".join([*filter(None, package.split(".")), f"{module}.py"]))
        for package, module, source in command.find_all_modules()
    ]
    for package, folder, _, names in command.data_files if distribution.packages else ():
        found += [(os.path.join(folder, name), os.path.join(*package.split("."), name)) for name in names]
    return [
        (os.path.relpath(source).replace(os.sep, "/"), os.path.normpath(path).replace(os.sep, "/"))
        for source, path in found
    ]


def _entry_points(distribution: Any) -> dict[str, dict[str, str]]:
    declared = distribution.entry_points or {}
    if not isinstance(declared, str):
        declared = "\n".join(
            f"[{group}]\n" + (lines if isinstance(lines, str) else "\n".join(map(str, lines)))
            for group, lines in declared.items()
        )
    groups: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    for line in map(str.strip, declared.splitlines()):
        if line.startswith("["):
            entries = groups.setdefault(line.strip("[] "), {})
        elif line and not line.startswith("#"):
            name, _, value = line.partition("=")
            entries[name.strip()] = value.strip()
    return groups


def _lines(value: Any) -> list[str]:
    lines = value.splitlines() if isinstance(value, str) else map(str, value or ())
    return [line.strip() for line in lines if line.strip() and not line.strip().startswith("#")]


def _describe(arguments: dict[str, Any]) -> dict[str, Any]:
    report: dict[str, Any] = {"keywords": sorted(arguments)}
    arguments.pop("distclass", None)
    # setuptools-scm may be absent, and fails in a folder without tags.
    scm = arguments.pop("use_scm_version", None)
    commands = arguments.pop("cmdclass", None) or {}
    distribution = importlib.import_module("setuptools").Distribution(
        {**arguments, "script_name": "setup.py", "script_args": []}
    )
    # Installed plug-ins add commands to every project, whether it wants them or not.
    distribution.cmdclass = dict(commands)
    distribution.parse_config_files()
    report |= {kind: list(dict.fromkeys(names)) for kind, names in seen.items()}
    report["commands"] = {
        name: f"{getattr(kind, '__module__', '')}.{getattr(kind, '__name__', kind)}"
        for name, kind in distribution.cmdclass.items()
    }
    # A custom command could start the real build.
    distribution.cmdclass = {}
    distribution.set_defaults()
    report |= {
        "scm": scm if isinstance(scm, dict) and scm else bool(scm),
        "options": {
            command: {name: value for name, (_, value) in options.items()}
            for command, options in distribution.command_options.items()
        },
        "metadata": {name: getattr(distribution.metadata, name, None) for name in _METADATA},
        "python_requires": str(distribution.python_requires or ""),
        "install_requires": _lines(distribution.install_requires),
        "setup_requires": _lines(distribution.setup_requires),
        "extras": {name: _lines(lines) for name, lines in (distribution.extras_require or {}).items()},
        "entry_points": _entry_points(distribution),
        "extensions": [
            {name: getattr(extension, name, None) for name in _EXTENSION}
            for extension in distribution.ext_modules or ()
        ],
        "torch_has_gpu": any(
            getattr(sys.modules.get("torch.version"), kind, None) for kind in ("cuda", "hip")
        ),
        "root": ROOT,
        "sites": [sysconfig.get_path(name) for name in ("purelib", "platlib", "include", "platinclude")],
    }
    report |= {
        name: getattr(distribution, name, None)
        for name in ("scripts", "data_files", "headers", "ext_package")
    }
    # Listing files writes the egg-info, which changes the metadata, so a copy is taken first.
    return {**json.loads(json.dumps(report, default=_plain)), "files": _files(distribution)}


def main(output: str, script: str | None = None) -> None:
    def setup(**arguments: Any) -> None:
        os.chdir(ROOT)
        text = json.dumps(_describe(arguments))
        with open(output, "w", encoding="utf-8") as file:
            file.write(text)
        # An exception could be caught by a setup.py that tries again without its extensions.
        os._exit(0)

    sys.path[:1], sys.argv = [ROOT], ["setup.py", "bdist_wheel"]
    for name in ("setuptools", "distutils.core"):
        vars(importlib.import_module(name))["setup"] = setup
    sys.meta_path.insert(
        0, _AfterImport({"torch.utils.cpp_extension": _patch_torch, "Cython.Build": _patch_cython})
    )
    sys.addaudithook(_note_open)
    _watch_environment("__getitem__", "env_read")
    _watch_environment("__setitem__", "env_set")
    if script:
        runpy.run_path(os.path.join(ROOT, script), run_name="__main__")
    else:
        setup()


if __name__ == "__main__":
    main(*sys.argv[1:])
