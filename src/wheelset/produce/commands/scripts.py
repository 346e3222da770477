"""Reading a command line, and the Makefiles and scripts that it leads to, for the files and variables they name."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from wheelset.host import patterns
from wheelset.produce.commands import kinds
from wheelset.produce.commands.job import CommandJob, is_make
from wheelset.produce.commands.scan import prefixes
from wheelset.target.python import is_temporary

_WORD = re.compile(r"[\w./+-]+")
_COMMENT = re.compile(r"^[ \t]*#(?!!).*", re.MULTILINE)
_MAKE_FOLDER = re.compile(r"\$[({](?:CURDIR|srcdir|top_srcdir|PWD)[)}]/")
_TARGETS = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])", re.MULTILINE)
_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+import\s+\(?([\w, ]*)|import\s+([\w., ]+))", re.MULTILINE)
_SHELL_VARIABLE = re.compile(r"(?:\$[({]?|\bifn?def\s+)([A-Za-z_]\w*)")
_QUOTED_VARIABLE = re.compile(r"""(?:environ(?:\.get)?|getenv|env::var)\s*[\[(]\s*["'](\w+)["']""")
_WRITTEN = re.compile(r"""(?:>(?<![>=-]>)| -o )\s*([\w./+-]+)|open\(\s*["']([^"']+)["'],\s*["']w""")
_APPENDED = re.compile(r""">>\s*([\w./+-]+)|open\(\s*["']([^"']+)["'],\s*["']a""")
_GLOB = re.compile(r"""\$\(wildcard +([^$()\n]+)\)|\bglob\(\s*["']([^"'{]+)["']""")
_LISTED = re.compile(r"""(?:listdir|scandir)\(\s*["']([\w./-]+)["']""")
_INCLUDE_FOLDER = re.compile(r"-I(?<![\w-]-I)\s*([\w./+-]+)")


@dataclass
class Scripts:
    """Every path here is absolute."""

    text: str = ""
    """Of the command line and of all the scripts, without their comments."""
    files: set[str] = field(default_factory=set)
    """The scripts and Makefiles."""
    mentioned: set[str] = field(default_factory=set)
    """The other existing files that they name."""
    globs: set[str] = field(default_factory=set)
    """The patterns that they expand."""
    targets: set[str] = field(default_factory=set)
    """What they plainly write: the targets of explicit rules, of redirections and of -o."""
    logs: set[str] = field(default_factory=set)
    """What they append to."""
    include_dirs: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)


def read_scripts(job: CommandJob, is_product: Callable[[str], bool]) -> Scripts:
    return _Reader(job, is_product).read()


class _Reader:
    def __init__(self, job: CommandJob, is_product: Callable[[str], bool]) -> None:
        self._job = job
        self._is_product = is_product
        self._found = Scripts()
        self._pending: list[str] = []
        self._bases = list(dict.fromkeys([*job.work_folders, str(job.cwd)]))

    def read(self) -> Scripts:
        job = self._job
        # A word of the command line may be a path with spaces.
        for word in job.words:
            self._look_up(word, self._bases, is_run=word == job.words[0])
        # Unexpanded, since the path of {python} says nothing of what the command does.
        self._read_text(" ".join([*job.command.run, *job.command.env.values()]), self._bases, is_python=False)
        while self._pending:
            path = self._pending.pop()
            text = _COMMENT.sub("", kinds.read_text(path))
            folder = os.path.dirname(path)
            if kinds.is_makefile(path):
                text = _MAKE_FOLDER.sub("", text)
                self._note_targets(text, folder)
            self._read_text(text, list(dict.fromkeys([folder, *self._bases])), is_python=path.endswith(".py"))
        found = self._found
        found.mentioned -= found.files | found.targets | found.logs
        found.files -= {path for path in found.targets if not kinds.is_makefile(path)}
        return found

    def _read_text(self, text: str, bases: list[str], *, is_python: bool) -> None:
        found = self._found
        found.text += text + "\n"
        words = set(_WORD.findall(text))
        found.words |= words
        found.variables.update(_QUOTED_VARIABLE.findall(text), _SHELL_VARIABLE.findall(text))
        runs_make = "MAKE" in words or any(map(is_make, words))
        for base in bases:
            # Listing a folder once is cheaper than asking for each of a configure script's words.
            names = {".", "..", *_names_in(base)}
            for word in words:
                if word.partition("/")[0] not in names:
                    continue
                self._look_up(word, [base], is_run=word.startswith("./"))
                if runs_make:
                    self._add_makefile(os.path.normpath(os.path.join(base, word)))
        self._expand_globs(text, bases)
        found.include_dirs |= _paths(_INCLUDE_FOLDER, text, bases)
        found.targets |= _paths(_WRITTEN, text, bases)
        found.logs |= _paths(_APPENDED, text, bases)
        if runs_make:
            for folder in self._job.work_folders:
                self._add_makefile(folder)
        for module in _modules(text, is_python):
            self._look_up(f"{module}.py", bases)
            self._look_up(f"{module}/__init__.py", bases)
            self._look_up(f"{module}/__main__.py", bases)

    def _expand_globs(self, text: str, bases: list[str]) -> None:
        globs = [glob for groups in _GLOB.findall(text) for glob in " ".join(groups).split()]
        globs += [f"{folder}/*" for folder in _LISTED.findall(text)]
        for glob in {os.path.normpath(os.path.join(base, glob)) for base in bases for glob in globs}:
            if not glob.startswith(prefixes(self._job.roots)) or self._job.is_in_package(glob):
                continue
            takes_whole_project = glob == os.path.join(self._job.build.plan.root, "*")
            if takes_whole_project or kinds.is_native(glob) or kinds.is_depfile(glob) or "*" not in glob:
                continue
            self._found.globs.add(glob)
            for path in map(str, patterns.expand(self._job.build.plan.root, glob)):
                if self._is_candidate(path) and not kinds.is_prose(path):
                    self._found.mentioned.add(path)

    def _look_up(self, name: str, bases: list[str], *, is_run: bool = False) -> None:
        for base in bases:
            path = os.path.normpath(os.path.join(base, name))
            if not self._is_candidate(path):
                continue
            if self._is_packaged_module(path):
                # A generator names the modules that it writes, imports or copies. They do not steer it.
                self._found.mentioned.add(path)
            elif kinds.is_script(path) or (is_run and kinds.read_text(path).startswith("#!")):
                self._add_script(path)
            elif kinds.is_code(path) or (
                path.startswith(prefixes(self._job.roots)) and not kinds.is_prose(path)
            ):
                self._found.mentioned.add(path)

    def _is_packaged_module(self, path: str) -> bool:
        job = self._job
        if not path.endswith(".py") or not (job.is_in_package(path) or path in job.outputs):
            return False
        return path not in [os.path.normpath(job.cwd / word) for word in job.words[:2]]

    def _is_candidate(self, path: str) -> bool:
        if not os.path.isfile(path) or self._job.in_build_dir(path) or self._is_product(path):
            return False
        # The Python is among the conditions, even where it lies in the project.
        return path != self._job.build.target.python.executable and not is_temporary(path)

    def _add_makefile(self, folder: str) -> None:
        if not os.path.join(folder, "").startswith(prefixes(self._job.roots)):
            return
        names = _names_in(folder)
        for name in kinds.MAKEFILES:
            if name in names:
                self._look_up(name, [folder])
                return

    def _add_script(self, path: str) -> None:
        if path not in self._found.files:
            self._found.files.add(path)
            self._pending.append(path)

    def _note_targets(self, text: str, folder: str) -> None:
        for names in _TARGETS.findall(text):
            self._found.targets.update(os.path.normpath(os.path.join(folder, name)) for name in names.split())


def _paths(pattern: re.Pattern[str], text: str, bases: list[str]) -> set[str]:
    names = [name for match in pattern.finditer(text) for name in match.groups() if name]
    return {os.path.normpath(os.path.join(base, name)) for base in bases for name in set(names)}


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _modules(text: str, is_python: bool) -> set[str]:
    """The modules that are imported or run with -m, as relative paths without a suffix."""
    names = set(re.findall(r" -m +([\w.]+)", text))
    if is_python:
        for package, members, modules in _IMPORT.findall(text):
            names.add(package)
            names.update(f"{package}.{member}" for member in re.findall(r"\w+", members))
            names.update(re.findall(r"[\w.]+", modules))
    return {name.strip(".").replace(".", "/") for name in names if name.strip(".")}
