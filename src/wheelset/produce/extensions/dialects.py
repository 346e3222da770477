"""A recipe as command lines, in the spelling of GCC and Clang. `msvc.py` changes it to MSVC's."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.host.languages import CUDA, CXX, C, Language
from wheelset.host.rpath_padding import RPATH_PADDING
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe, Source
from wheelset.produce.inputs.command_lines import library_names
from wheelset.produce.ninja.spelling import relative
from wheelset.produce.toolchain.caches import is_behind_sccache
from wheelset.produce.toolchain.linkers import DEPFILE_FLAG, writes_depfiles

_STANDARD_FLAG = re.compile(r"(--?|/)std[=:]")
# nvcc splits the value of -Xcompiler at commas and hands it to a shell.
_SAFE_FOR_NVCC = re.compile(r"[\w./=+:-]+")
# The preprocessor's options that nvcc knows, with their value in the next word or in the same.
_NVCC_OPTIONS = ("-D", "-U", "-I", "-isystem", "-include")
_NVCC_PREFIXES = ("-D", "-U", "-I", "-std=c++")
_GNU_TYPES = {
    "Release": ["-O3", "-DNDEBUG"],
    "Debug": ["-O0", "-g"],
    "RelWithDebInfo": ["-O2", "-g", "-DNDEBUG"],
    "MinSizeRel": ["-Os", "-DNDEBUG"],
}


class Gnu:
    object_suffix = ".o"

    def __init__(self, build: Build, recipe: Recipe) -> None:
        self.build = build
        self.recipe = recipe
        self.toolchain = build.toolchain
        self.platform = build.target.platform
        self.settings = build.plan.settings

    def path(self, path: Path) -> str:
        return relative(path, self.build.plan.root)

    @cached_property
    def sites(self) -> list[Path]:
        """The folders of installed packages in which the recipe has headers."""
        folders = self.recipe.include_dirs + self.recipe.system_include_dirs
        # PYTHONPATH may name the project, or a folder above it.
        root = self.build.plan.root
        sites = [
            site for site in map(Path, self.build.target.python.site_dirs) if not root.is_relative_to(site)
        ]
        return [site for site in sites if any(folder.is_relative_to(site) for folder in folders)]

    def site_map(self, site: Path) -> str:
        """torch's headers put their own paths into messages, and each environment has another."""
        return f"-ffile-prefix-map={self.path(site)}=site-packages"

    def compiler(self, language: Language) -> list[str]:
        command = self.recipe.compilers.get(language) or self.recipe.own_compiler(language)
        if not command:
            return self.toolchain.compiler(compiler_variable(language))
        if not process.which(command[0], self.toolchain.env):
            raise WheelsetError(
                f"the compiler {command[0]} is not installed",
                f"install it, or correct the compiler of {self.recipe.extension.name}",
            )
        return command

    def compile_rule(self, language: Language) -> str:
        """The Ninja rule that understands how the compiler reports the headers that it read."""
        return "gcc"

    def rule_variables(self, language: Language, output: Path, launcher: list[str]) -> dict[str, str]:
        """What that rule needs to know."""
        return {"dependencies": f"{self.path(output)}.d"}

    def compile(
        self, source: Source, output: Path, first: Sequence[str] = (), last: Sequence[str] = ()
    ) -> list[str]:
        """The command that compiles a source. Flags that the project or the user gave follow ours, and so win.

        `first` and `last` stand around them, for files that are included before or after any that they include.
        """
        language = source.language
        debug = source.original in self.build.debug_files or self.settings.debug_symbols
        given = self._declared_flags(language)
        given += [self.build.expand(flag) for flag in self.recipe.own_flags(language)]
        if language == CUDA:
            given += _through_nvcc(self.toolchain.flags("CPPFLAGS"))
        else:
            given += self.toolchain.flags("CPPFLAGS")
        given += self.toolchain.flags(f"{language.name.upper()}FLAGS")
        given += self.recipe.file_flags.get(source.original, [])

        flags = self._nvcc_flags(debug) if language == CUDA else self._base_flags(language, debug)
        if self.recipe.standard and language != C and not self._names_standard(language, given):
            flags.append(self._standard_flag(language))
        flags += self._preprocessor_flags()
        flags += self.recipe.flags[language]
        if language == CUDA:
            flags += self.recipe.file_arch_flags.get(source.path, self.recipe.arch_flags)
        flags = [*self._compatible(flags, given), *first, *given, *last]
        files = self._file_arguments(language, self.path(source.path), self.path(output))
        return [*self.compiler(language), *flags, *files]

    def include_flags(self, language: Language, files: Sequence[Path]) -> list[str]:
        """Flags that compile these files ahead of the source."""
        return [word for file in files for word in ("-include", self.path(file))]

    def pch_output(self, header: Path) -> Path:
        return header.with_name(f"{header.name}.gch")

    def precompile(self, header: Source) -> list[str]:
        kind = "c-header" if header.language == C else "c++-header"
        return self.compile(header, self.pch_output(header.path), last=["-x", kind])

    def pch_flags(self, header: Path) -> list[str]:
        return ["-Winvalid-pch", "-include", self.path(header)]

    def _declared_flags(self, language: Language) -> list[str]:
        """Those that Cython's directives and cffi's builders ask for. Clang refuses the other language's standard."""
        if language not in (C, CXX):
            return []
        is_cxx = language == CXX
        flags = self.recipe.declared_flags
        return [flag for flag in flags if not _STANDARD_FLAG.match(flag) or ("++" in flag) == is_cxx]

    def _compatible(self, ours: list[str], given: list[str]) -> list[str]:
        """Our flags, less any that the compiler refuses beside the given ones."""
        return ours

    def _names_standard(self, language: Language, flags: list[str]) -> bool:
        return any(_STANDARD_FLAG.match(flag) for flag in flags)

    def _standard_flag(self, language: Language) -> str:
        return f"-std={self.recipe.standard}"

    def _file_arguments(self, language: Language, source: str, output: str) -> list[str]:
        return ["-MD", "-MF", f"{output}.d", "-c", source, "-o", output]

    def _preprocessor_flags(self) -> list[str]:
        flags = []
        for name, value in self.recipe.defines.items():
            if isinstance(value, bool):
                flags.append(f"-D{name}={int(value)}")
            else:
                flags.append(f"-D{name}={value}")
        for folder in dict.fromkeys(self.recipe.include_dirs + self.recipe.system_include_dirs):
            flags.append(f"-I{self.path(folder)}")
        return flags

    def _type_flags(self, debug: bool) -> list[str]:
        flags = list(_GNU_TYPES[self.settings.build_type])
        if debug:
            flags.append("-g")
        return flags

    def _base_flags(self, language: Language, debug: bool) -> list[str]:
        return self._type_flags(debug) + self._host_flags(language) + self._apple_flags()

    def _host_flags(self, language: Language) -> list[str]:
        """The flags that nvcc's host compiler needs too."""
        flags = []
        if self.platform.os == "windows":
            flags += self.toolchain.platform_flags
        else:
            flags.append("-fPIC")
        # Python's own code relies on signed overflow wrapping, and so does much code written for it.
        flags.append("-fwrapv")
        flags += [f"-ffile-prefix-map={old}={new}" for old, new in self.toolchain.prefix_maps]
        if self.toolchain.prefix_maps:
            flags += map(self.site_map, self.sites)
        if self.recipe.openmp:
            if self._is_clang_for_macos(language):
                # Apple's driver refuses -fopenmp, which its compiler supports.
                flags.append("-Xclang")
            flags.append("-fopenmp")
        return flags

    def _is_clang_for_macos(self, language: Language) -> bool:
        if self.platform.os != "macos":
            return False
        compiler = self.build.target.compiler(process.join(self.compiler(language))) or ""
        return not compiler.startswith("gcc")

    def _nvcc_flags(self, debug: bool) -> list[str]:
        # nvcc has no -Os.
        flags = [flag.replace("-Os", "-O2") for flag in _GNU_TYPES[self.settings.build_type]]
        if debug and "-g" not in flags:
            flags.append("-g")
        if "-g" in flags:
            flags.append("-lineinfo")
        # Otherwise each object holds the name of a temporary file, and no two builds give the same bytes.
        if not self._nvcc_is_behind_sccache:
            flags.append("--objdir-as-tempdir")
        flags += [f"-Xcompiler={flag}" for flag in self._host_flags(CUDA) if _SAFE_FOR_NVCC.fullmatch(flag)]
        return flags

    @cached_property
    def _nvcc_is_behind_sccache(self) -> bool:
        return is_behind_sccache(self.toolchain.launcher, self.compiler(CUDA)[0])

    def _apple_flags(self) -> list[str]:
        if self.platform.os != "macos" or self.toolchain.is_zig:
            return []
        flags = []
        for arch in self.platform.archs:
            flags += ["-arch", arch.replace("aarch64", "arm64")]
        major, minor = self.platform.version
        flags.append(f"-mmacosx-version-min={major}.{minor}")
        return flags

    def device_link(self, objects: list[Path], output: Path) -> list[str]:
        """The command that links relocatable device code into one more object."""
        command = [*self.compiler(CUDA), "-dlink"]
        command += self._nvcc_flags(debug=False)
        command += self.recipe.flags[CUDA]
        command += dict.fromkeys(chain(self.recipe.arch_flags, *self.recipe.file_arch_flags.values()))
        command += [self.build.expand(flag) for flag in self.recipe.own_flags(CUDA) if flag != "-dc"]
        command += self.toolchain.flags("CUDAFLAGS")
        command += [self.path(path) for path in objects]
        return [*command, "-o", self.path(output)]

    def link(self, language: Language, objects_file: str, output: Path) -> list[str]:
        """The command that links the module from the objects that `objects_file` lists."""
        recipe = self.recipe
        command = [*self.compiler(language), "-shared"]
        command += self._platform_link_flags(output)
        command.append(f"@{objects_file}")
        command += [f"-L{self.path(folder)}" for folder in recipe.library_dirs]
        command += [self._library_argument(name) for name in recipe.libraries]
        if recipe.openmp:
            command.append("-lomp" if self._is_clang_for_macos(language) else "-fopenmp")
        given = self._compile_flags_for_link(language) + recipe.link_flags + self.toolchain.flags("LDFLAGS")
        depfile = f"{objects_file}.d"
        # -Wl splits its value at commas.
        if "," not in depfile and writes_depfiles(self.build, self.compiler(language), given):
            command.append(f"-Wl,{DEPFILE_FLAG}={depfile}")
        return [*command, *given, "-o", self.path(output)]

    def _compile_flags_for_link(self, language: Language) -> list[str]:
        """Flags such as --coverage, -fsanitize, -flto and --sysroot count at the link too."""
        flags = self.toolchain.flags("CPPFLAGS")
        if self.recipe.has(C):
            flags += self.toolchain.flags("CFLAGS")
        if language == CXX:
            flags += self.toolchain.flags("CXXFLAGS")
        # Hardening flags are written for programs, and these would make the module one.
        flags = [flag for flag in flags if flag not in ("-pie", "-no-pie", "-static", "-static-pie")]
        if not flags:
            return []
        # Clang warns of those that only compiling uses, and -Werror may be among them.
        return [*flags, "-Wno-unused-command-line-argument"]

    def _platform_link_flags(self, output: Path) -> list[str]:
        if self.platform.os == "linux":
            return ["-Wl,-z,noexecstack", "-Wl,--build-id", f"-Wl,-rpath,{RPATH_PADDING}"]
        if self.platform.os == "macos":
            return [
                "-undefined",
                "dynamic_lookup",
                "-Wl,-headerpad_max_install_names",
                f"-Wl,-install_name,@rpath/{output.name}",
                *self._apple_flags(),
            ]
        if self.platform.os == "windows":
            return ["-Wl,--no-insert-timestamp", f"-Wl,--out-implib,{self._import_library(output)}"]
        return []

    def _library_argument(self, name: str) -> str:
        if os.path.isabs(name):
            return self.path(Path(name))
        return f"-l{name}"

    def _import_library(self, output: Path) -> str:
        """It lies beside the module and has no ABI suffix, so that a files rule can name it."""
        stem = output.name.partition(".")[0]
        return self.path(output.with_name(f"{stem}.lib"))

    def library_files(self) -> list[Path]:
        """The libraries whose change must cause a new link."""
        found = [self._find_library(name) for name in self.recipe.libraries]
        return [path for path in found if path]

    def _find_library(self, name: str) -> Path | None:
        if os.path.isabs(name):
            candidates = [Path(name)]
        else:
            folders = [folder for folder in self.recipe.library_dirs if folder.is_absolute()]
            candidates = [folder / file for folder in folders for file in library_names(name)]
        for path in candidates:
            if path.is_file():
                return path
        return None


def _through_nvcc(flags: list[str]) -> list[str]:
    """CPPFLAGS are written for the host compiler, and nvcc refuses those that it does not know."""
    words = []
    for flag in flags:
        words += flag.split(",")[1:] if flag.startswith("-Wp,") else [flag]
    spelled = []
    for previous, word in pairwise(["", *words]):
        if previous in _NVCC_OPTIONS or word in _NVCC_OPTIONS or word.startswith(_NVCC_PREFIXES):
            spelled.append(word)
        else:
            spelled.append("-Xcompiler=" + re.sub(r"([,\\])", r"\\\1", process.join([word])))
    return spelled


def compiler_variable(language: Language) -> str:
    """The variable that names the compiler for C or C++."""
    if language == C:
        return "CC"
    return "CXX"
