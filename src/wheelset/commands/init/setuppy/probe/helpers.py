"""Replacing the helpers whose work wheelset does itself: torch's, Cython's, cffi's and scikit-build's."""

from __future__ import annotations

import importlib
import importlib.machinery
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from wheelset.commands.init.setuppy.probe.journal import Journal


def watch(journal: Journal) -> None:
    patches: dict[str, Callable[[Journal, Any], None]] = {
        "torch.utils.cpp_extension": _patch_torch_helpers,
        "torch": _patch_torch,
        "Cython.Build.Dependencies": _patch_cython,
        "Cython.Build": _patch_cython,
        "Cython.Distutils.old_build_ext": _patch_old_cython,
        "cffi.api": _patch_ffi,
        "cffi.setuptools_ext": _patch_cffi_modules,
        "skbuild": _patch_skbuild,
        "scikit_build_core.setuptools.build_cmake": _patch_skbuild_plugin,
    }
    journal.report["torch_has_gpu"] = False
    # setuptools has imported Cython already, where that is installed.
    for name in patches.keys() & sys.modules.keys():
        patches[name](journal, sys.modules[name])
    sys.meta_path.insert(0, _PatchOnImport(journal, patches))


class _PatchOnImport:
    """A finder that patches modules as they are imported, since importing torch up front takes seconds."""

    def __init__(self, journal: Journal, patches: Mapping[str, Callable[[Journal, Any], None]]) -> None:
        self._journal = journal
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._patches:
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                self._patches[name](self._journal, module)

            spec.loader.exec_module = exec_module
        return spec


def _extension(*arguments: Any, **options: Any) -> Any:
    return importlib.import_module("setuptools").Extension(*arguments, **options)


def _patch_torch(journal: Journal, torch: Any) -> None:
    journal.asked("gpu")
    journal.report["torch_has_gpu"] = bool(torch.version.cuda or torch.version.hip)
    gpu = journal.scenario.gpu
    if gpu == "as-is":
        return
    torch.cuda.is_available = lambda: gpu == "present"
    if gpu == "present" and not torch.version.cuda:
        torch.version.cuda = "13.0"
        torch.cuda.device_count = lambda: 1
        torch.cuda.get_device_capability = lambda *_: (8, 0)


def _patch_torch_helpers(journal: Journal, module: Any) -> None:
    """They add this machine's paths, and need a CUDA toolkit."""

    def make_extension(name: str, sources: Any, *more: Any, **options: Any) -> Any:
        options.pop("dlink", None)
        options.pop("dlink_libraries", None)
        extension = _extension(name, sources, *more, **options)
        extension.wheelset_uses = ["torch"]
        extension.language = "c++"
        return extension

    module.CppExtension = make_extension
    module.CUDAExtension = make_extension
    module.BuildExtension.build_extensions = module.BuildExtension.__mro__[1].build_extensions
    if journal.scenario.gpu == "absent":
        module.CUDA_HOME = None
    elif journal.scenario.gpu == "present" and not module.CUDA_HOME:
        module.CUDA_HOME = os.environ.get("CUDA_HOME") or "/usr/local/cuda"


def _patch_cython(journal: Journal, module: Any) -> None:
    """`cythonize` would swap each .pyx for a .c file that exists only in the copy."""

    def cythonize(modules: Any, exclude: Any = None, **options: Any) -> Any:
        # Cython's build_ext, which setuptools takes as its base, sends every extension here.
        if hasattr(modules, "sources") and not any(map(_is_cython, modules.sources)):
            return [modules]
        cython = importlib.import_module("Cython.Build.Dependencies")
        include_path = [os.fspath(folder) for folder in options.get("include_path") or ()]
        compilation = cython.CompilationOptions(include_path=[*include_path, "."])
        extensions, _ = cython.create_extension_list(
            modules,
            exclude=exclude,
            ctx=cython.Context.from_options(compilation),
            aliases=options.get("aliases"),
            language=options.get("language"),
        )
        for extension in extensions:
            for source in filter(_is_cython, extension.sources):
                # Cython's build_ext calls this once more, with nothing but its defaults.
                flags = journal.report["cython_flags"].setdefault(journal.relative(source), [])
                flags += [flag for flag in _cython_flags(extension, options) if flag not in flags]
            extension.include_dirs += [
                folder for folder in include_path if folder not in extension.include_dirs
            ]
        return extensions

    module.cythonize = cythonize


def _patch_old_cython(journal: Journal, module: Any) -> None:
    def cython_sources(command: Any, sources: Any, extension: Any) -> Any:
        def given(name: str) -> Any:
            return getattr(extension, name, None) or getattr(command, name, None)

        options = {
            "compiler_directives": given("cython_directives"),
            "compile_time_env": given("cython_compile_time_env"),
            "cplus": given("cython_cplus"),
        }
        for source in filter(_is_cython, sources):
            journal.report["cython_flags"][journal.relative(source)] = _cython_flags(extension, options)
        extension.include_dirs += given("cython_include_dirs") or []
        return sources

    module.old_build_ext.cython_sources = cython_sources


def _is_cython(source: Any) -> bool:
    return str(source).endswith((".pyx", ".py"))


def _cython_flags(extension: Any, options: dict[str, Any]) -> list[str]:
    directives = dict(options.get("compiler_directives") or {})
    if options.get("language_level"):
        directives["language_level"] = options["language_level"]
    flags = [f"-X{name}={value}" for name, value in directives.items()]
    flags += [f"-E{name}={value}" for name, value in (options.get("compile_time_env") or {}).items()]
    if extension.language == "c++" or options.get("cplus"):
        flags.append("--cplus")
    return flags


def _patch_ffi(journal: Journal, module: Any) -> None:
    """wheelset runs a builder in every build, so nothing that the builder decides is recorded."""
    distutils_extension = module.FFI.distutils_extension

    def builder_extension(ffi: Any, *arguments: Any, **options: Any) -> Any:
        builder = _builder_of(journal, ffi)
        if builder is None:
            return distutils_extension(ffi, *arguments, **options)
        name = ffi._assigned_source[0]
        journal.report["cffi_builders"][name] = builder
        journal.report["cffi_libraries"] += ffi._assigned_source[3].get("libraries", ())
        return _extension(name, [builder.rpartition(":")[0]])

    module.FFI.distutils_extension = builder_extension


def _builder_of(journal: Journal, ffi: Any) -> str | None:
    """The project's module that holds this object, and the variable, unless that module is setup.py."""
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        file = names.get("__file__")
        if isinstance(file, str) and journal.is_inside(journal.absolute(file)):
            for variable, value in names.items():
                if value is ffi:
                    return f"{journal.relative(journal.absolute(file))}:{variable}"
    return None


def _patch_cffi_modules(journal: Journal, module: Any) -> None:
    add_cffi_module = module.add_cffi_module
    builder = ""

    def adding(distribution: Any, given: str) -> None:
        nonlocal builder
        file, _, variable = given.rpartition(":")
        builder = f"{journal.relative(file)}:{variable}"
        add_cffi_module(distribution, given)

    def add_c_module(distribution: Any, ffi: Any, name: str, *more: Any) -> None:
        journal.report["cffi_builders"][name] = builder
        journal.report["cffi_libraries"] += ffi._assigned_source[3].get("libraries", ())
        extension = _extension(name, [builder.rpartition(":")[0]])
        distribution.ext_modules = [*(distribution.ext_modules or ()), extension]

    def add_python_module(distribution: Any, ffi: Any, name: str) -> None:
        journal.report["cffi_builders"][name] = builder
        journal.report["cffi_python_modules"].append(name)

    module.add_cffi_module = adding
    module._add_c_module = add_c_module
    module._add_py_module = add_python_module


def _patch_skbuild(journal: Journal, module: Any) -> None:
    """Its arguments say all that it would do, so CMake need not run."""

    def setup(**arguments: Any) -> Any:
        journal.report["skbuild"] = "classic"
        return importlib.import_module("setuptools").setup(**arguments)

    module.setup = setup
    # From 1.0 on, setup() is not defined there.
    if "skbuild.setuptools_wrap" in sys.modules:
        sys.modules["skbuild.setuptools_wrap"].__dict__["setup"] = setup


def _patch_skbuild_plugin(journal: Journal, module: Any) -> None:
    def run(command: Any) -> None:
        journal.report["skbuild"] = "plugin"

    module.BuildCMake.run = run
