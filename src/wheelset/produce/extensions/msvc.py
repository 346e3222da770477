"""A recipe as command lines, in the spelling of MSVC and clang-cl."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from wheelset.host import process, storage
from wheelset.host.languages import CXX, HIP, C, Language
from wheelset.produce.extensions.dialects import Gnu
from wheelset.produce.extensions.recipe import Source
from wheelset.target.msvc import clang_target, is_clang

_TYPES = {
    "Release": ["/O2", "/DNDEBUG"],
    "Debug": ["/Od", "/Z7"],
    "RelWithDebInfo": ["/O2", "/Z7", "/DNDEBUG"],
    "MinSizeRel": ["/O1", "/DNDEBUG"],
}
# cl hands a file with another suffix to the linker, and takes .C for C.
_CXX_SUFFIXES = (".cc", ".cpp", ".cxx")
_CHARSET_FLAG = re.compile(r"[-/](source|execution)-charset:")


class Msvc(Gnu):
    """The GPU compilers keep GCC's spelling."""

    object_suffix = ".obj"

    def compile_rule(self, language: Language) -> str:
        if language in (C, CXX):
            return "msvc"
        return super().compile_rule(language)

    def rule_variables(self, language: Language, output: Path, launcher: list[str]) -> dict[str, str]:
        if language in (C, CXX):
            return {"msvc_deps_prefix": self.toolchain.include_prefix(self.compiler(language), launcher)}
        return super().rule_variables(language, output, launcher)

    def include_flags(self, language: Language, files: Sequence[Path]) -> list[str]:
        # cl takes a relative path from the source's folder.
        if language in (C, CXX):
            return [f"/FI{file.as_posix()}" for file in files]
        return [word for file in files for word in ("-include", file.as_posix())]

    def pch_output(self, header: Path) -> Path:
        """The object that is made with it, and that must be linked."""
        return header.with_suffix(self.object_suffix)

    def precompile(self, header: Source) -> list[str]:
        stub = header.path.with_suffix(".c" if header.language == C else ".cpp")
        storage.write_if_changed(stub, "")
        flags = [f"/Yc{header.path.as_posix()}", *self._pch_names(header.path)]
        return self.compile(header._replace(path=stub), self.pch_output(header.path), first=flags)

    def pch_flags(self, header: Path) -> list[str]:
        return [f"/Yu{header.as_posix()}", *self._pch_names(header)]

    def _pch_names(self, header: Path) -> list[str]:
        return [f"/FI{header.as_posix()}", f"/Fp{self.path(header.with_suffix('.pch'))}"]

    def _compatible(self, ours: list[str], given: list[str]) -> list[str]:
        if any(map(_CHARSET_FLAG.match, given)):
            return [flag for flag in ours if flag != "/utf-8"]
        return ours

    def _names_standard(self, language: Language, flags: list[str]) -> bool:
        if language == CXX:
            # cl ignores GCC's -std=, which projects give to every compiler.
            return any(flag.startswith(("/std:", "-std:")) for flag in flags)
        return super()._names_standard(language, flags)

    def _standard_flag(self, language: Language) -> str:
        if language == CXX:
            return f"/std:{self.recipe.standard}"
        return super()._standard_flag(language)

    def _file_arguments(self, language: Language, source: str, output: str) -> list[str]:
        if language not in (C, CXX):
            return super()._file_arguments(language, source, output)
        arguments = ["/showIncludes", "/c", source, f"/Fo{output}"]
        if language == CXX and not source.endswith(_CXX_SUFFIXES):
            arguments.insert(0, "/TP")
        return arguments

    def _base_flags(self, language: Language, debug: bool) -> list[str]:
        if language == HIP:
            # hipcc runs Clang, which is its own host compiler.
            return [*self._type_flags(debug), "-fms-runtime-lib=dll"]
        flags = ["/nologo", "/Brepro", *_TYPES[self.settings.build_type]]
        if debug and "/Z7" not in flags:
            flags.append("/Z7")
        if triple := clang_target(self.compiler(language), self.platform):
            flags.append(f"--target={triple}")
        return flags + self._host_flags(language)

    def _host_flags(self, language: Language) -> list[str]:
        # Always /MD: a debug runtime cannot be mixed with a release Python.
        flags = ["/MD", "/EHsc", "/utf-8"]
        if self.recipe.openmp:
            flags.append("/openmp")
        return flags

    def _nvcc_flags(self, debug: bool) -> list[str]:
        # -g stands for /Zi, with which all compiles write to one file in the project, and no cache stores them.
        flags = ["-Xcompiler=/Z7" if flag == "-g" else flag for flag in super()._nvcc_flags(debug)]
        # Otherwise nvcc runs vcvars again, over the developer prompt that it is in.
        return [*flags, "--use-local-env"]

    def link(self, language: Language, objects_file: str, output: Path) -> list[str]:
        recipe = self.recipe
        command = [self._linker(language), "/nologo", "/DLL", "/Brepro", "/INCREMENTAL:NO"]
        command += self._debug_link_flags()
        command.append(f"@{objects_file}")
        command += [f"/LIBPATH:{self.path(folder)}" for folder in recipe.library_dirs]
        command += [self._library_argument(name) for name in recipe.libraries]
        command += recipe.link_flags
        command += self.toolchain.flags("LDFLAGS")
        return [*command, f"/IMPLIB:{self._import_library(output)}", f"/OUT:{self.path(output)}"]

    def _debug_link_flags(self) -> list[str]:
        """The .pdb file lies beside the module, which records its absolute path."""
        if "/Z7" in _TYPES[self.settings.build_type]:
            return ["/DEBUG"]
        if self.settings.debug_symbols or self.build.debug_files:
            # /DEBUG turns off the two optimisations that a release has by default.
            return ["/DEBUG", "/OPT:REF", "/OPT:ICF"]
        return []

    def _library_argument(self, name: str) -> str:
        if os.path.isabs(name) or name.lower().endswith(".lib"):
            return name
        return f"{name}.lib"

    def _linker(self, language: Language) -> str:
        """The linker beside the compiler. Git for Windows puts a link.exe on PATH that makes hard links."""
        command = self.compiler(language)
        compiler = Path(process.which(command[0], self.toolchain.env) or command[0])
        if is_clang(command):
            name = re.sub(r"(?i)^clang(-cl|\+\+)?", "lld-link", compiler.name)
        else:
            name = re.sub(r"(?i)^cl\b", "link", compiler.name)
        linker = compiler.with_name(name)
        if name != compiler.name and linker.is_file():
            return str(linker)
        return "link"
