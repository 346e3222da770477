"""Reading the command lines of compilers, linkers and archivers, in GCC's spelling or MSVC's."""

from __future__ import annotations

import ntpath
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from wheelset.host.languages import language_of
from wheelset.host.launchers import LAUNCHERS
from wheelset.produce.inputs.command_lines import library_folder

Flag = tuple[str, ...]
"""An option, with the next word if that is its value."""

# A source that setuptools does not know is handed to it under a name with this ending.
ALIAS = ".wheelset.c"

PKG_CONFIG = ("pkg-config", "pkgconf")

_COMPILER = re.compile(
    r"(.*-)?(cc|gcc|g\+\+|c\+\+|clang|clang\+\+|cl|link|ic[cx]|icp[cx]|nvcc|hipcc|mpi\w*\+*|gfortran)(-[\d.]+)?"
)
_ARCHIVER = re.compile(r"(.*-)?(ar|lib)")
_INTERPRETER = re.compile(r"python[\d.t]*|(ba|da|z)?sh|perl")
_OBJECTS = (".o", ".obj")
_LINKER_INPUT = re.compile(r".*\.(o|obj|a|lib|dylib|so(\.\d+)*)")
_TAKES_VALUE = frozenset(
    """-I -D -U -L -l -o -x -z -u -B -isystem -iquote -idirafter -include -isysroot -framework -weak_framework -arch
    -target -undefined -rpath -install_name -MF -MT -Xcompiler -Xlinker -Xpreprocessor -Xclang -Xptxas -Xfatbin
    -Xcudafe -gencode -code -ccbin -maxrregcount -mllvm --param --compiler-options --generate-code --threads
    --ptxas-options --default-stream /D /I /U""".split()  # noqa: SIM905
)
_MSVC_FILE = re.compile(r"/(?P<option>Tc|Tp|Fo|OUT:)(?P<path>.+)")
_PREPROCESSOR = re.compile(r"[-/](?P<option>[DI])(?P<value>.+)")
_MSVC_LINKER_WORD = re.compile(r"/(DLL|DEBUG|DEF|DELAYLOAD|DEFAULTLIB|IMPLIB|INCREMENTAL|INCLUDE|IGNORE)\b")
_SHARED = ("-shared", "--shared", "-bundle", "-dynamiclib", "/DLL")


@dataclass
class CommandLine:
    """Its paths are absolute."""

    program: str
    sources: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """Objects, and libraries that are given by their path."""
    output: str = ""
    defines: dict[str, str | None] = field(default_factory=dict)
    include_dirs: list[str] = field(default_factory=list)
    library_dirs: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    only_compiles: bool = False
    is_shared: bool = False
    is_archive: bool = False


def program_name(path: str) -> str:
    return ntpath.basename(path).lower().removesuffix(".exe")


def signature(argv: list[str]) -> str:
    """What stays of a call when its arguments vary: the program, and the script if that is an interpreter."""
    name = program_name(argv[0])
    if not _INTERPRETER.fullmatch(name):
        return name
    script = next((word for word in argv[1:] if not word.startswith("-")), "")
    return f"{name} {program_name(script.strip().partition(' ')[0])}"


def is_object(path: str) -> bool:
    return path.endswith(_OBJECTS)


def is_compiler_call(argv: list[str]) -> bool:
    name = program_name(_without_launcher(argv)[0])
    if _COMPILER.fullmatch(name) or _ARCHIVER.fullmatch(name):
        return True
    # Any other name may be a compiler's too.
    has_code = any(language_of(word) or is_object(word) for word in argv[1:])
    return has_code and "-o" in argv and ("-c" in argv or "-shared" in argv)


def as_flags(words: Iterable[str]) -> Iterator[Flag]:
    remaining = iter(words)
    for word in remaining:
        if word in _TAKES_VALUE:
            yield word, next(remaining, "")
        elif word:
            yield (word,)


def parse(argv: list[str], cwd: str, default_flags: Iterable[str] = ()) -> CommandLine:
    """Each of the default flags is left out as often as it is listed, so that a project's own copy of one stays."""
    program, *words = _without_launcher(argv)
    line = CommandLine(program, is_archive=bool(_ARCHIVER.fullmatch(program_name(program))))
    defaults = Counter(as_flags(default_flags))
    for flag in as_flags(words):
        if flag[0] in _SHARED:
            line.is_shared = True
        elif flag[0] in ("-c", "/c"):
            line.only_compiles = True
        elif defaults[flag]:
            defaults[flag] -= 1
        else:
            _add(line, flag, cwd)
    if line.is_archive and not line.output and line.inputs:
        line.output = line.inputs.pop(0)
    return line


def _without_launcher(argv: list[str]) -> list[str]:
    for index, word in enumerate(argv):
        if program_name(word) not in ("env", *LAUNCHERS) and not re.match(r"\w+=", word):
            return argv[index:]
    return argv


def _add(line: CommandLine, flag: Flag, cwd: str) -> None:
    def absolute(path: str) -> str:
        return os.path.normpath(os.path.join(cwd, path))

    word = "".join(flag)
    is_option = word.startswith("-")
    if flag[0] == "-o":
        line.output = absolute(flag[1])
    elif folder := library_folder(word):
        line.library_dirs.append(absolute(folder))
    elif match := _MSVC_FILE.fullmatch(word):
        _add_msvc_file(line, match["option"], absolute(match["path"].removesuffix(ALIAS)))
    elif not is_option and language_of(word):
        line.sources.append(absolute(word.removesuffix(ALIAS)))
    elif not is_option and word.endswith(".lib") and not ntpath.dirname(word):
        line.libraries.append(word.removesuffix(".lib"))
    elif not is_option and _LINKER_INPUT.fullmatch(word):
        line.inputs.append(absolute(word))
    elif word.startswith("-l") and not word.startswith(("-lineinfo", "-link")):
        line.libraries.append(word[2:])
    elif (match := _PREPROCESSOR.fullmatch(word)) and not _MSVC_LINKER_WORD.match(word):
        if match["option"] == "I":
            line.include_dirs.append(absolute(match["value"].strip()))
        else:
            _add_define(line, match["value"], is_msvc=not is_option)
    else:
        line.flags.append(flag)


def _add_msvc_file(line: CommandLine, option: str, path: str) -> None:
    if option in ("Tc", "Tp"):
        line.sources.append(path)
    else:
        line.output = path


def _add_define(line: CommandLine, text: str, *, is_msvc: bool) -> None:
    name, equals, value = text.partition("=")
    # Scripts escape these quotes for the sake of old versions of distutils, which did not.
    if is_msvc:
        value = value.replace('\\"', '"')
    line.defines[name.strip()] = value if equals else None
