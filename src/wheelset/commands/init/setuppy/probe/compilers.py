"""Standing in for the compiler where it builds the project, and letting it answer feature probes."""

from __future__ import annotations

import importlib
import os
import platform
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from wheelset.commands.init.setuppy.command_lines import ALIAS, CommandLine, Flag, as_flags, parse
from wheelset.commands.init.setuppy.observed import ObservedExtension, Process
from wheelset.commands.init.setuppy.probe.journal import Journal
from wheelset.host.languages import CUDA, language_of

_DEFAULT_COMMANDS = (
    "compiler_so", "compiler_so_cxx", "linker_so", "linker_so_cxx", "compile_options", "ldflags_shared",
)  # fmt: skip
_ARCH_MARKS = {
    "x86_64": re.compile(r"-m(s+e|avx|aes|pclmul|fma|bmi|f16c|popcnt|sha|mmx)|/arch:|\w*intrin\.h|cpuid\.h"),
    "aarch64": re.compile(r"-march=arm|-mfpu=|arm_(neon|acle|sve)\.h"),
    "ppc64le": re.compile(r"-m(altivec|vsx)|altivec\.h"),
}
_APPLE_FLAG = re.compile(r"-(stdlib=|mmacosx|arch$|framework$|Xpreprocessor$|Xclang$)")


class CompilerWatcher:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._scenario = journal.scenario
        self._current = threading.local()
        compiler = importlib.import_module("distutils.ccompiler").new_compiler()
        journal.report["default_flags"] = _default_flags(compiler)
        self._accept_every_source(type(compiler))
        self._watch_build_ext(importlib.import_module("distutils.command.build_ext").build_ext)
        self._watch_build_clib()

    @property
    def extension(self) -> ObservedExtension | None:
        """The one that this thread is building."""
        return getattr(self._current, "extension", None)

    def stand_in(self, process: Process) -> int | None:
        """Write what the call would write, and return its status. None if it must really run."""
        line = parse(process["argv"], process["cwd"])
        if not line.output:
            return None
        if self._builds_the_project(line):
            status = int(self._scenario.compiler_fails)
        else:
            answer = self._answer_to_probe(line)
            if answer is None:
                return None
            status = int(not answer)
            process["status"] = status
        if status == 0:
            self._journal.write_stand_in(line.output)
        return status

    def _builds_the_project(self, line: CommandLine) -> bool:
        if getattr(self._current, "is_building", False):
            return True
        if any(path in self._journal.stand_ins for path in line.inputs):
            return True
        return not self._known_sources().isdisjoint(line.sources)

    def _known_sources(self) -> set[str]:
        names = list(self._journal.request.compiled)
        for extension in getattr(self._journal.distribution, "ext_modules", None) or ():
            names += map(os.fspath, getattr(extension, "sources", ()))
        return {self._journal.absolute(name) for name in names}

    def _answer_to_probe(self, line: CommandLine) -> bool | None:
        """The answer where this machine's compiler cannot speak for the scenario's."""
        if self._scenario.probes_fail:
            return False
        system = self._scenario.platform
        if not system:
            return None
        words = [
            word for flag in line.flags for word in flag if word not in self._journal.report["default_flags"]
        ]
        text = " ".join([*words, *map(_text_of, line.sources)])
        for arch, marks in _ARCH_MARKS.items():
            if marks.search(text):
                return self._answer_for_arch(arch)
        if system == "windows" and sys.platform != "win32" and words:
            return all(word.startswith("/") for word in words)
        if system == "macos" and sys.platform != "darwin" and any(map(_APPLE_FLAG.match, words)):
            return True
        return None

    def _answer_for_arch(self, arch: str) -> bool | None:
        if arch != self._scenario.arch:
            return False
        if arch == platform.machine() and self._scenario.platform != "windows":
            return None
        return True

    @contextmanager
    def _building(self, extension: ObservedExtension | None) -> Iterator[None]:
        self._current.is_building = True
        self._current.extension = extension
        try:
            yield
        finally:
            self._current.is_building = False
            self._current.extension = None

    def _watch_build_ext(self, build_ext: Any) -> None:
        build_extension = build_ext.build_extension

        def building(command: Any, extension: Any) -> None:
            swig_flags = list(command.swig_opts or extension.swig_opts)
            if command.swig_cpp:
                swig_flags.append("-c++")
            observed: ObservedExtension = {
                "name": command.get_ext_fullname(extension.name),
                "optional": bool(extension.optional),
                "uses": getattr(extension, "wheelset_uses", []),
                "swig_flags": swig_flags,
            }
            # What a first run left behind would pass for up to date.
            command.force = True
            with self._building(observed):
                build_extension(command, extension)

        build_ext.build_extension = building
        # wheelset runs SWIG itself, so its sources go to the compiler's stand-in as they are.
        build_ext.swig_sources = lambda command, sources, extension: sources

    def _watch_build_clib(self) -> None:
        for package in ("distutils", "setuptools"):
            build_clib = importlib.import_module(f"{package}.command.build_clib").build_clib
            build_clib.build_libraries = self._while_building(build_clib.build_libraries)

    def _while_building(self, method: Any) -> Any:
        def building(*arguments: Any) -> Any:
            with self._building(None):
                return method(*arguments)

        return building

    def _accept_every_source(self, compiler_class: Any) -> None:
        """Let through the languages that a helper would have translated, and torch's flags for each compiler."""
        compile_sources = compiler_class.compile

        def compiling(compiler: Any, sources: Any, *more: Any, **options: Any) -> list[str]:
            flags = options.get("extra_postargs")
            objects = []
            for source in map(os.fspath, sources):
                if isinstance(flags, dict) and ".cu" not in compiler.src_extensions:
                    options["extra_postargs"] = flags.get(
                        "nvcc" if language_of(source) is CUDA else "cxx", []
                    )
                if os.path.splitext(source)[1] not in compiler.src_extensions:
                    source += ALIAS
                objects += compile_sources(compiler, [source], *more, **options)
            return objects

        compiler_class.compile = compiling


def _default_flags(compiler: Any) -> list[str]:
    importlib.import_module("distutils.sysconfig").customize_compiler(compiler)
    if hasattr(compiler, "initialize"):
        # Without Visual Studio, a project that compiles nothing can still be watched.
        with suppress(Exception):
            compiler.initialize()
    # Each as often as any one command has it: conda's Pythons repeat theirs.
    flags: Counter[Flag] = Counter()
    for name in _DEFAULT_COMMANDS:
        flags |= Counter(as_flags(getattr(compiler, name, None) or ()))
    return [word for flag in flags.elements() for word in flag]


def _text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
