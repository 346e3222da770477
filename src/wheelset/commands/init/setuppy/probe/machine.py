"""Noting what the project's code asks about the machine, and answering as the scenario's machine would.

All other code gets the true answers, so that Python and setuptools keep working.
"""

from __future__ import annotations

import importlib
import os
import platform
import shutil
import sys
import sysconfig
from collections import namedtuple
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from wheelset.commands.init.setuppy.probe.journal import Journal

# This helper chooses flags by platform on the project's behalf.
_COUNTS_AS_PROJECT = ("pybind11.setup_helpers",)
_SYS_PLATFORMS = {"linux": "linux", "macos": "darwin", "windows": "win32"}
_SYSTEMS = {"linux": "Linux", "macos": "Darwin", "windows": "Windows"}
_MACHINES = {("macos", "aarch64"): "arm64", ("windows", "aarch64"): "ARM64", ("windows", "x86_64"): "AMD64"}
_PLATFORM_PREFIXES = {"linux": "linux", "macos": "macosx-11.0", "windows": "win"}
_PLATFORM_AND_ARCH = ("platform", "arch")

_VersionInfo = namedtuple("_VersionInfo", "major minor micro releaselevel serial")
_Uname = namedtuple("_Uname", "sysname nodename release version machine")
_PlatformUname = namedtuple("_PlatformUname", "system node release version machine processor")
_WindowsVersion = namedtuple("_WindowsVersion", "major minor build platform service_pack")


def pretend(journal: Journal) -> None:
    machine = _Machine(journal)
    machine.answer_for_platform()
    machine.answer_for_compiler()
    machine.answer_for_python()
    machine.answer_for_gpu()
    machine.note_other_questions()


class _Machine:
    """An answer of None stands for the true one."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._scenario = journal.scenario
        self._system = journal.scenario.platform

    def answer_for_platform(self) -> None:
        system = self._system
        name = _SYSTEMS.get(system)
        machine = _MACHINES.get((system, self._scenario.arch), self._scenario.arch) or None
        self._attribute(sys, "platform", ["platform"], _SYS_PLATFORMS.get(system))
        self._attribute(os, "name", ["platform"], self._pretended("nt" if system == "windows" else "posix"))
        self._function(platform, "system", ["platform"], name)
        self._function(platform, "machine", ["arch"], machine)
        self._function(platform, "processor", ["arch"], machine)
        self._function(platform, "platform", _PLATFORM_AND_ARCH, self._described_platform(machine))
        self._function(
            os, "uname", _PLATFORM_AND_ARCH, self._pretended(_Uname(name, "", "20.1.0", "", machine))
        )
        uname = _PlatformUname(name, "", "20.1.0", "", machine, machine)
        self._function(platform, "uname", _PLATFORM_AND_ARCH, self._pretended(uname))
        for module in (sysconfig, importlib.import_module("distutils.util")):
            self._function(module, "get_platform", _PLATFORM_AND_ARCH, self._platform_name(machine))
        command = importlib.import_module("distutils.cmd").Command
        self._instance_attribute(command, "plat_name", _PLATFORM_AND_ARCH, self._platform_name(machine))
        if system == "macos":
            self._function(platform, "mac_ver", ["platform"], ("11.0", ("", "", ""), machine))
        if system == "windows":
            vars(sys)["getwindowsversion"] = lambda: _WindowsVersion(10, 0, 19041, 2, "")

    def _pretended(self, answer: object) -> object:
        return answer if self._system else None

    def _platform_name(self, machine: str | None) -> str | None:
        if not machine:
            return None
        return f"{_PLATFORM_PREFIXES[self._system]}-{machine.lower()}"

    def _described_platform(self, machine: str | None) -> object:
        name = "macOS" if self._system == "macos" else _SYSTEMS.get(self._system)
        return self._pretended(f"{name}-11.0-{machine}")

    def answer_for_compiler(self) -> None:
        kind = self._pretended("msvc" if self._system == "windows" else "unix")
        ccompiler = importlib.import_module("distutils.ccompiler")
        compiler = type(ccompiler.new_compiler())
        self._instance_attribute(compiler, "compiler_type", ["platform"], kind)
        self._function(ccompiler, "get_default_compiler", ["platform"], kind)
        if self._system == "windows" and not hasattr(compiler, "initialize"):
            compiler.initialize = lambda *_: None
            compiler.initialized = True
            compiler.compile_options = []
            compiler.ldflags_shared = []

    def answer_for_python(self) -> None:
        dotted = self._scenario.python
        version = None
        text = None
        if dotted:
            version = _VersionInfo(3, int(dotted.removeprefix("3.")), 0, "final", 0)
            text = f"{dotted}.0"
        self._attribute(sys, "version_info", ["python"], version)
        self._attribute(sys, "hexversion", ["python"], version and 0x030000F0 + (version.minor << 16))
        self._function(platform, "python_version", ["python"], text)
        self._function(platform, "python_version_tuple", ["python"], text and tuple(text.split(".")))
        self._function(sysconfig, "get_python_version", ["python"], dotted or None)

        free_threaded = self._scenario.free_threaded
        is_pretended = free_threaded is not None
        self._function(
            sysconfig, "get_config_var", ["free-threaded"], free_threaded, only_for="Py_GIL_DISABLED"
        )
        if hasattr(sys, "abiflags"):
            self._attribute(sys, "abiflags", ["free-threaded"], "t" if free_threaded else None)
        if is_pretended:
            vars(sys)["_is_gil_enabled"] = lambda: not free_threaded

    def answer_for_gpu(self) -> None:
        real = shutil.which

        def which(program: Any, *more: Any, **options: Any) -> Any:
            if program == "nvcc" and self._is_asking(sys._getframe(1), ["gpu"]):
                if self._scenario.gpu == "absent":
                    return None
                if self._scenario.gpu == "present":
                    return real(program) or program
            return real(program, *more, **options)

        vars(shutil)["which"] = which

    def note_other_questions(self) -> None:
        self._attribute(sys, "maxsize", ["32-bit systems"], None)
        self._attribute(sys, "byteorder", ["big-endian systems"], None)
        self._attribute(sys, "implementation", ["other Pythons than CPython"], None)
        self._function(platform, "python_implementation", ["other Pythons than CPython"], None)
        self._function(platform, "architecture", ["32-bit systems"], None)
        self._function(platform, "libc_ver", ["other C libraries"], None)

    def _is_asking(self, caller: FrameType, questions: Any) -> bool:
        is_project = self._journal.is_project_code(caller)
        if (
            is_project
            and self._journal.relative(caller.f_globals["__file__"]) in self._journal.request.builders
        ):
            return False
        if not is_project and caller.f_globals.get("__name__") not in _COUNTS_AS_PROJECT:
            return False
        for question in questions:
            self._journal.asked(question)
        return True

    def _function(self, module: Any, name: str, questions: Any, answer: object, only_for: str = "") -> None:
        real: Callable[..., Any] | None = getattr(module, name, None)
        if real is None:
            return

        def function(*arguments: Any, **options: Any) -> Any:
            applies = not only_for or arguments == (only_for,)
            if applies and self._is_asking(sys._getframe(1), questions) and answer is not None:
                return answer
            return real(*arguments, **options)

        setattr(module, name, function)

    def _attribute(self, module: ModuleType, name: str, questions: Any, answer: object) -> None:
        """Only a module's class can tell who reads an attribute."""
        if type(module) is ModuleType:
            module.__class__ = type("module", (_WatchedModule,), {})
        self._instance_attribute(type(module), name, questions, answer)

    def _instance_attribute(self, owner: type, name: str, questions: Any, answer: object) -> None:
        default = getattr(owner, name, _MISSING)

        def read(instance: Any) -> Any:
            value = vars(instance).get(name, default)
            if value is _MISSING:
                raise AttributeError(name)
            # A value of None is yet to be computed.
            if self._is_asking(sys._getframe(2), questions) and answer is not None and value is not None:
                return answer
            return value

        def write(instance: Any, value: Any) -> None:
            vars(instance)[name] = value

        setattr(owner, name, _Attribute(read, write, default))


_MISSING = object()


class _Attribute:
    """Like a property, but its class still shows the plain value, by which setuptools finds compilers."""

    def __init__(
        self, read: Callable[[Any], Any], write: Callable[[Any, Any], None], default: object
    ) -> None:
        self._read = read
        self._write = write
        self._default = default

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self._default
        return self._read(instance)

    def __set__(self, instance: Any, value: Any) -> None:
        self._write(instance, value)


class _WatchedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        # Without this method, newer interpreters read a module's attributes past its class.
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
