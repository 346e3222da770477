"""A recipe as command lines, in the spelling of GCC and Clang, or of MSVC."""

from __future__ import annotations

import os
import re
from pathlib import Path

from wheelset.binary.rpath_padding import RPATH_PADDING
from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.recipe import Recipe
from wheelset.produce.ninja import relative

_VARIABLES = {"c": "CFLAGS", "cxx": "CXXFLAGS", "cuda": "CUDAFLAGS", "hip": "HIPFLAGS"}
_GNU_TYPES = {
    "Release": ["-O3", "-DNDEBUG"],
    "Debug": ["-O0", "-g"],
    "RelWithDebInfo": ["-O2", "-g", "-DNDEBUG"],
    "MinSizeRel": ["-Os", "-DNDEBUG"],
}
# Always /MD: a debug runtime cannot be mixed with a release Python.
_MSVC_TYPES = {
    "Release": ["/O2", "/DNDEBUG"],
    "Debug": ["/Od", "/Z7"],
    "RelWithDebInfo": ["/O2", "/Z7", "/DNDEBUG"],
    "MinSizeRel": ["/O1", "/DNDEBUG"],
}


class Gnu:
    object_suffix = ".o"

    def __init__(self, build: Build, recipe: Recipe) -> None:
        self.build, self.recipe = build, recipe
        self.platform, self.settings = build.target.platform, build.plan.settings
        self._refuse_mismatches()

    def _refuse_mismatches(self) -> None:
        cross, name = self.build.target.cross, self.recipe.extension.name
        if "torch" in self.recipe.extension.uses and (objection := self.build.toolchain.torch_objection):
            raise WheelsetError(f"{name} exchanges C++ objects with torch, and {objection[0]}", objection[1])
        if cross and cross.zig and self.recipe.openmp:
            raise WheelsetError(
                f"{name} uses OpenMP, and zig, which compiles for this target, has no OpenMP runtime",
                "set CC and CXX to a compiler for the target, or build on such a system",
            )

    def path(self, path: Path) -> str:
        return relative(path, self.build.plan.root)

    def compiler(self, language: str) -> list[str]:
        words = self.recipe.compilers.get(language) or self.recipe.own_compiler(language)
        if words and not process.which(words[0], self.build.toolchain.env):
            raise WheelsetError(
                f"the compiler {words[0]} is not installed",
                f"install it, or correct the compiler of {self.recipe.extension.name}",
            )
        return words or self.build.toolchain.compiler("CC" if language == "c" else "CXX")

    def compile(self, language: str, source: Path, output: Path) -> list[str]:
        debug = source in self.build.debug_files or self.settings.debug_symbols
        ours = self._nvcc_flags(debug) if language == "cuda" else self._flags(language, debug)
        own = [self.build.expand(flag) for flag in getattr(self.recipe.extension.flags, language)]
        user = self.build.toolchain.flags("CPPFLAGS") + self.build.toolchain.flags(_VARIABLES[language])
        if (
            language != "c"
            and self.recipe.standard
            and not any(re.match(r"(--?|/)std[=:]", flag) for flag in own + user)
        ):
            ours.append(self._standard(language))
        flags = [*ours, *self._preprocessor(), *self.recipe.flags[language], *own, *user]
        return [
            *self.compiler(language),
            *flags,
            *self._files(language, self.path(source), self.path(output)),
        ]

    def depfile_style(self, language: str) -> str:
        return "gcc"

    def _standard(self, language: str) -> str:
        return f"-std={self.recipe.standard}"

    def _files(self, language: str, source: str, output: str) -> list[str]:
        return ["-MD", "-MF", f"{output}.d", "-c", source, "-o", output]

    def _preprocessor(self) -> list[str]:
        defines = [
            f"-D{name}={int(value) if isinstance(value, bool) else value}"
            for name, value in self.recipe.defines.items()
        ]
        return defines + [
            f"-I{self.path(folder)}"
            for folder in dict.fromkeys(self.recipe.include_dirs + self.recipe.system_include_dirs)
        ]

    def _host_flags(self) -> list[str]:
        maps = [f"-ffile-prefix-map={old}={new}" for old, new in self.build.toolchain.prefix_maps]
        openmp = ["-Xclang", "-fopenmp"] if self.platform.os == "macos" else ["-fopenmp"]
        # Python's own code relies on signed overflow wrapping, and so does much code written for it.
        system = self.build.toolchain.platform_flags if self.platform.os == "windows" else ["-fPIC"]
        return [*system, "-fwrapv", *maps, *openmp * self.recipe.openmp]

    def _flags(self, language: str, debug: bool) -> list[str]:
        return [
            *_GNU_TYPES[self.settings.build_type],
            *["-g"] * debug,
            *self._host_flags(),
            *self._apple(),
        ]

    def _nvcc_flags(self, debug: bool) -> list[str]:
        build_type = self.settings.build_type
        flags = ["-O2" if flag == "-Os" else flag for flag in _GNU_TYPES[build_type]]
        if debug or "-g" in flags:
            flags += ["-g", "-lineinfo"]
        # nvcc splits these at commas and hands them to a shell.
        return [
            *dict.fromkeys(flags),
            *(f"-Xcompiler={flag}" for flag in self._host_flags() if re.fullmatch(r"[\w./=+:-]+", flag)),
        ]

    def _apple(self) -> list[str]:
        if self.platform.os != "macos" or (self.build.target.cross and self.build.target.cross.zig):
            return []
        archs = [word for arch in self.platform.archs for word in ("-arch", arch.replace("aarch64", "arm64"))]
        return [*archs, f"-mmacosx-version-min={self.platform.version[0]}.{self.platform.version[1]}"]

    def device_link(self, objects: list[Path], output: Path) -> list[str]:
        own = [self.build.expand(flag) for flag in self.recipe.extension.flags.cuda if flag != "-dc"]
        flags = [
            *self._nvcc_flags(False),
            *self.recipe.flags["cuda"],
            *own,
            *self.build.toolchain.flags("CUDAFLAGS"),
        ]
        return [*self.compiler("cuda"), "-dlink", *flags, *map(self.path, objects), "-o", self.path(output)]

    def link(self, language: str, objects_file: str, output: Path) -> list[str]:
        recipe = self.recipe
        system = {
            "linux": ["-shared", "-Wl,-z,noexecstack", "-Wl,--build-id", f"-Wl,-rpath,{RPATH_PADDING}"],
            "macos": [
                "-shared",
                "-undefined",
                "dynamic_lookup",
                "-Wl,-headerpad_max_install_names",
                f"-Wl,-install_name,@rpath/{output.name}",
                *self._apple(),
            ],
            "windows": [
                "-shared",
                "-Wl,--no-insert-timestamp",
                f"-Wl,--out-implib,{self._import_library(output)}",
            ],
        }.get(self.platform.os, ["-shared"])
        openmp = ["-lomp"] if self.platform.os == "macos" else ["-fopenmp"]
        return [
            *self.compiler(language), *system, f"@{objects_file}", *(f"-L{self.path(folder)}" for folder in recipe.library_dirs),
            *(self.path(Path(name)) if os.path.isabs(name) else f"-l{name}" for name in recipe.libraries),
            *openmp * recipe.openmp, *recipe.link_flags, *self.build.toolchain.flags("LDFLAGS"), "-o", self.path(output),
        ]  # fmt: skip

    def _import_library(self, output: Path) -> str:
        """Beside the module and without its ABI suffix, so that a files rule can name it."""
        return self.path(output.with_name(output.name.partition(".")[0] + ".lib"))

    def library_files(self) -> list[Path]:
        """The libraries whose change must cause a new link."""
        found = []
        for name in self.recipe.libraries:
            spellings = (
                [name]
                if os.path.isabs(name)
                else [f"lib{name}{suffix}" for suffix in (".so", ".dylib", ".dll.a", ".a")] + [f"{name}.lib"]
            )
            candidates = (
                folder / spelling
                for folder in (*self.recipe.library_dirs, Path(name).parent)
                for spelling in spellings
                if folder.is_absolute()
            )
            found += [path for path in candidates if path.is_file()][:1]
        return found


class Msvc(Gnu):
    object_suffix = ".obj"

    def depfile_style(self, language: str) -> str:
        return "msvc" if language in ("c", "cxx") else "gcc"

    def _standard(self, language: str) -> str:
        return f"/std:{self.recipe.standard}" if language == "cxx" else super()._standard(language)

    def _files(self, language: str, source: str, output: str) -> list[str]:
        return (
            ["/showIncludes", "/c", source, f"/Fo{output}"]
            if language in ("c", "cxx")
            else super()._files(language, source, output)
        )

    def _host_flags(self) -> list[str]:
        return ["/MD", "/EHsc", "/utf-8", *["/openmp"] * self.recipe.openmp]

    def _flags(self, language: str, debug: bool) -> list[str]:
        return [
            "/nologo",
            "/Brepro",
            *dict.fromkeys([*_MSVC_TYPES[self.settings.build_type], *["/Z7"] * debug]),
            *self._host_flags(),
        ]

    def link(self, language: str, objects_file: str, output: Path) -> list[str]:
        debug = (
            "/Z7" in _MSVC_TYPES[self.settings.build_type]
            or self.settings.debug_symbols
            or self.build.debug_files
        )
        return [
            self._linker(language), "/nologo", "/DLL", "/Brepro", "/INCREMENTAL:NO", *["/DEBUG"] * bool(debug), f"@{objects_file}",
            *(f"/LIBPATH:{self.path(folder)}" for folder in self.recipe.library_dirs),
            *(name if os.path.isabs(name) else f"{name}.lib" for name in self.recipe.libraries),
            *self.recipe.link_flags, *self.build.toolchain.flags("LDFLAGS"), f"/IMPLIB:{self._import_library(output)}", f"/OUT:{self.path(output)}",
        ]  # fmt: skip

    def _linker(self, language: str) -> str:
        """The one beside the compiler. Git for Windows puts a link.exe on PATH that makes hard links."""
        name = self.compiler(language)[0]
        compiler = Path(process.which(name, self.build.toolchain.env) or name)
        linker = re.sub(r"(?i)^cl\b", "link", compiler.name.replace("clang-cl", "lld-link"))
        beside = compiler.with_name(linker)
        return str(beside) if linker != compiler.name and beside.is_file() else "link"
