"""Runs a setup.py and reports what it passes to `setup()`, in the format of `observed.py`.

This is a script, which imports nothing of wheelset's when it runs.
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
from collections.abc import Callable, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from wheelset.commands.init.setuppy.observed import (
        Observed,
        ObservedExtension,
        ObservedFile,
        ObservedMetadata,
    )

_METADATA_FIELDS = (
    "name", "version", "description", "long_description", "long_description_content_type", "author", "author_email",
    "maintainer", "maintainer_email", "url", "download_url", "project_urls", "license", "license_expression",
    "license_files", "keywords", "classifiers",
)  # fmt: skip
_EXTENSION_FIELDS = (
    "name", "sources", "include_dirs", "define_macros", "undef_macros", "library_dirs", "libraries",
    "runtime_library_dirs", "extra_objects", "extra_compile_args", "extra_link_args", "language", "optional",
    "py_limited_api", "swig_opts", "wheelset_uses", "wheelset_cython",
)  # fmt: skip
# The standard library's functions that look up one variable on behalf of their caller.
_LOOKUP_FUNCTIONS = ("get", "getenv", "__contains__", "setdefault", "pop")
_LOOKUP_MODULES = ("os", "collections.abc")

ROOT = os.getcwd()
opened: list[str] = []
env_read: list[str] = []
env_set: list[str] = []


def main(output: str, script: str | None = None) -> None:
    def setup(**arguments: Any) -> None:
        os.chdir(ROOT)
        text = json.dumps(_observe(arguments))
        with open(output, "w", encoding="utf-8") as file:
            file.write(text)
        # An exception could be caught by a setup.py that tries again without its extensions.
        os._exit(0)

    sys.path[:1] = [ROOT]
    sys.argv = ["setup.py", "bdist_wheel"]
    for name in ("setuptools", "distutils.core"):
        vars(importlib.import_module(name))["setup"] = setup
    patches = {"torch.utils.cpp_extension": _patch_torch, "Cython.Build": _patch_cython}
    sys.meta_path.insert(0, _PatchOnImport(patches))
    sys.addaudithook(_record_open)
    _watch_environment("__getitem__", env_read)
    _watch_environment("__setitem__", env_set)
    if script:
        runpy.run_path(os.path.join(ROOT, script), run_name="__main__")
    else:
        setup()


def _is_in_project(path: str) -> bool:
    return os.path.abspath(path).startswith(ROOT + os.sep)


def _with_slashes(path: str) -> str:
    return path.replace(os.sep, "/")


def _record_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open":
        return
    path = arguments[0]
    if isinstance(path, str) and _is_in_project(path):
        opened.append(_with_slashes(os.path.relpath(os.path.abspath(path), ROOT)))


def _watch_environment(method: str, names: list[str]) -> None:
    """Record the variables that the project's own code uses by name.

    Those that its libraries use are left out, and so is a copy of the whole environment.
    """
    original = getattr(type(os.environ), method)

    def watched(self: Any, name: Any, *more: Any) -> Any:
        frame = sys._getframe(1)
        while _is_lookup(frame) and frame.f_back:
            frame = frame.f_back
        file = frame.f_code.co_filename
        if not file.startswith("<") and _is_in_project(file):
            names.append(os.fsdecode(name))
        return original(self, name, *more)

    setattr(type(os.environ), method, watched)


def _is_lookup(frame: FrameType) -> bool:
    return frame.f_code.co_name in _LOOKUP_FUNCTIONS and frame.f_globals.get("__name__") in _LOOKUP_MODULES


class _PatchOnImport:
    """A finder that patches modules as they are imported, since importing torch up front takes seconds."""

    def __init__(self, patches: Mapping[str, Callable[[Any], None]]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._patches:
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                self._patches[name](module)

            spec.loader.exec_module = exec_module
        return spec


def _patch_torch(module: Any) -> None:
    """Replace torch's extension helpers, which add this machine's paths and need a CUDA toolkit."""

    def make_extension(name: str, sources: Any, *more: Any, **options: Any) -> Any:
        extension = importlib.import_module("setuptools").Extension(name, sources, *more, **options)
        extension.wheelset_uses = ["torch"]
        extension.language = "c++"
        return extension

    module.CppExtension = make_extension
    module.CUDAExtension = make_extension


def _patch_cython(module: Any) -> None:
    """Replace `cythonize`, which would swap each .pyx for a .c file that exists only in the copy."""

    def cythonize(modules: Any, exclude: Any = None, **options: Any) -> Any:
        cython = importlib.import_module("Cython.Build.Dependencies")
        include_path = options.get("include_path", ())
        compilation = cython.CompilationOptions(include_path=[*include_path, "."])
        extensions, _ = cython.create_extension_list(
            modules,
            exclude=exclude,
            ctx=cython.Context.from_options(compilation),
            aliases=options.get("aliases"),
            language=options.get("language"),
        )
        directives = dict(options.get("compiler_directives") or {})
        if "language_level" in options:
            directives["language_level"] = options["language_level"]
        for extension in extensions:
            extension.wheelset_cython = [f"-X{name}={value}" for name, value in directives.items()]
            extension.include_dirs = [*extension.include_dirs, *include_path]
        return extensions

    module.cythonize = cythonize


def _observe(arguments: dict[str, object]) -> Observed:
    distribution = _distribution(arguments)
    # What is opened or read after this point is the probe's doing, not the project's.
    opened_by_project = list(dict.fromkeys(opened))
    read_by_project = list(dict.fromkeys(env_read))
    set_by_project = list(dict.fromkeys(env_set))
    commands = {name: _qualified_name(command) for name, command in distribution.cmdclass.items()}
    # A custom command could start the real build.
    distribution.cmdclass = {}
    distribution.set_defaults()

    observed: Observed = {
        "root": ROOT,
        "python_dirs": [
            sysconfig.get_path(name) for name in ("purelib", "platlib", "include", "platinclude")
        ],
        "torch_has_gpu": _torch_has_gpu(),
        "opened": opened_by_project,
        "env_read": read_by_project,
        "env_set": set_by_project,
        "arguments": sorted(arguments),
        "commands": commands,
        "options": _command_options(distribution),
        "scm": _scm_options(arguments.get("use_scm_version")),
        "metadata": _metadata(distribution.metadata),
        "python_requires": str(distribution.python_requires or ""),
        "install_requires": _lines(distribution.install_requires),
        "setup_requires": _lines(distribution.setup_requires),
        "extras": {name: _lines(lines) for name, lines in (distribution.extras_require or {}).items()},
        "entry_points": _entry_points(distribution.entry_points or {}),
        "extensions": [_extension(extension) for extension in distribution.ext_modules or ()],
        "ext_package": distribution.ext_package,
        "scripts": distribution.scripts,
        "headers": distribution.headers,
        "data_files": distribution.data_files,
        "files": [],
    }
    # Listing the files writes the egg-info, which changes the metadata, so a copy is taken first.
    snapshot: Observed = json.loads(json.dumps(observed, default=_as_json))
    snapshot["files"] = _files(distribution)
    return snapshot


def _distribution(arguments: dict[str, object]) -> Any:
    """setuptools' view of these arguments, together with setup.cfg and pyproject.toml."""
    attributes = {**arguments, "script_name": "setup.py", "script_args": []}
    attributes.pop("distclass", None)
    # setuptools-scm may be absent, and fails in a folder without tags.
    attributes.pop("use_scm_version", None)
    commands: Any = attributes.pop("cmdclass", None) or {}
    distribution = importlib.import_module("setuptools").Distribution(attributes)
    # This drops the commands that installed plug-ins add to every project.
    distribution.cmdclass = dict(commands)
    distribution.parse_config_files()
    return distribution


def _as_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    return str(value)


def _qualified_name(command: object) -> str:
    module = getattr(command, "__module__", "")
    name = getattr(command, "__name__", command)
    return f"{module}.{name}"


def _torch_has_gpu() -> bool:
    version = sys.modules.get("torch.version")
    return bool(getattr(version, "cuda", None) or getattr(version, "hip", None))


def _command_options(distribution: Any) -> dict[str, dict[str, object]]:
    found = {}
    for command, options in distribution.command_options.items():
        found[command] = {name: value for name, (_origin, value) in options.items()}
    return found


def _scm_options(use_scm_version: object) -> bool | dict[str, object]:
    if use_scm_version and isinstance(use_scm_version, dict):
        return use_scm_version
    return bool(use_scm_version)


def _metadata(metadata: object) -> ObservedMetadata:
    return cast("ObservedMetadata", {name: getattr(metadata, name, None) for name in _METADATA_FIELDS})


def _extension(extension: object) -> ObservedExtension:
    return cast("ObservedExtension", {name: getattr(extension, name, None) for name in _EXTENSION_FIELDS})


def _lines(value: Any) -> list[str]:
    """The lines of a string or the items of a list, without blank lines and comments."""
    if isinstance(value, str):
        value = value.splitlines()
    lines = [str(line).strip() for line in value or ()]
    return [line for line in lines if line and not line.startswith("#")]


def _entry_points(declared: Any) -> dict[str, dict[str, str]]:
    """Each group's entries, from the text of an INI file or from a dict of lines."""
    if not isinstance(declared, str):
        declared = _entry_points_as_ini(declared)
    groups: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    for line in _lines(declared):
        if line.startswith("["):
            entries = groups.setdefault(line.strip("[] "), {})
        else:
            name, _, target = line.partition("=")
            entries[name.strip()] = target.strip()
    return groups


def _entry_points_as_ini(groups: dict[str, str | list[object]]) -> str:
    lines = []
    for group, entries in groups.items():
        lines.append(f"[{group}]")
        if isinstance(entries, str):
            lines.append(entries)
        else:
            lines += map(str, entries)
    return "\n".join(lines)


def _files(distribution: Any) -> list[ObservedFile]:
    command = distribution.get_command_obj("build_py")
    command.build_lib = "lib"
    command.ensure_finalized()
    files = []
    for package, module, source in command.find_all_modules():
        files.append(_file(source, package, f"{module}.py"))
    if distribution.packages:
        for package, folder, _, names in command.data_files:
            files += [_file(os.path.join(folder, name), package, name) for name in names]
    return files


def _file(source: str, package: str, name: str) -> ObservedFile:
    path = os.path.normpath(os.path.join(*package.split("."), name))
    return {"source": _with_slashes(os.path.relpath(source)), "path": _with_slashes(path)}


if __name__ == "__main__":
    main(*sys.argv[1:])
