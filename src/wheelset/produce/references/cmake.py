"""Follows a project's CMake files through all of their branches, and notes the paths that they use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise, takewhile
from pathlib import Path

from wheelset.host import patterns
from wheelset.host.languages import SOURCE_SUFFIXES
from wheelset.host.paths import relative_path
from wheelset.produce.references.cmake_language import UNKNOWN, Command, Values, Variables, limited, parse
from wheelset.produce.references.cmake_variables import compute
from wheelset.produce.references.found import Need, Reference, References, Use, read_source
from wheelset.produce.references.words import paths_in_argument

_READS_NO_FILE = frozenset({"message", "cmake_minimum_required", "cmake_policy", "add_dependencies"})
_COMPILES = frozenset({"add_library", "add_executable", "target_sources"})
_WRITING_ACTIONS = frozenset({"WRITE", "APPEND", "TOUCH", "REMOVE", "REMOVE_RECURSE", "MAKE_DIRECTORY"})
_WRITTEN_AFTER = frozenset({"OUTPUT", "BYPRODUCTS", "OUTPUT_FILE"})
_NO_SOURCE_AFTER = re.compile(r"\w*(DESTINATION|OUTPUT_DIRECTORY\w*|RPATH)|COMMENT|PATTERN|REGEX|RELATIVE")
_KEYWORD = re.compile(r"[A-Z_]{3,}")
_SOURCE_VARIABLE = re.compile(r"CMAKE_\w*(FLAGS\w*|INCLUDE|INCLUDES|TOOLCHAIN_FILE|PREFIX_PATH)")
_DEEPEST_NESTING = 40


class CMakeReader:
    def __init__(self, references: References, defines: Mapping[str, Values]) -> None:
        self._references = references
        self._variables = Variables()
        self._variables.scopes.update(defines)
        self._functions: dict[str, tuple[Command, list[Command], str]] = {}
        self._seen: set[object] = set()
        self._mentioned: dict[tuple[str, Need, Use], set[tuple[str, Need]]] = {}
        self._running: list[str] = []
        self._folder = str(references.root)
        self._origin = ""

    def read_project(self, source_dir: str, need: Need) -> None:
        self._variables.scopes["CMAKE_SOURCE_DIR"] = {source_dir: Need.CERTAIN}
        self._subdirectory(source_dir, need)

    def _subdirectory(self, folder: str, need: Need) -> None:
        outer = self._folder
        self._folder = folder
        with self._scope():
            self._variables.scopes["CMAKE_CURRENT_SOURCE_DIR"] = {folder: Need.CERTAIN}
            self._read_file(os.path.join(folder, "CMakeLists.txt"), need)
        self._folder = outer

    def _read_file(self, path: str, need: Need) -> None:
        key = (os.path.realpath(path), os.path.realpath(self._folder), need)
        if key in self._seen or not self._references.may_read(path):
            return
        self._seen.add(key)
        self._references.add(self._folder, path, self._origin or "cmake.source-dir", need)
        scopes = self._variables.scopes
        names = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": os.path.dirname(path)}
        outer = {name: scopes.get(name, {}) for name in names}
        scopes.update({name: {value: Need.CERTAIN} for name, value in names.items()})
        self._run(parse(read_source(path)), path, path, need)
        scopes.update(outer)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer = self._variables.scopes
        self._variables.scopes = outer.new_child()
        yield
        self._variables.scopes = outer

    def _run(self, commands: Iterable[Command], name: str, file: str, need: Need) -> None:
        if name in self._running or len(self._running) > _DEEPEST_NESTING:
            return
        self._running.append(name)
        origin = self._references.label(file)
        blocks = [need]
        remaining = iter(commands)
        for command in remaining:
            self._origin = origin
            if command.name in ("function", "macro") and command.arguments:
                body = _body(remaining, command.name)
                self._functions[command.arguments[0].lower()] = (command, body, file)
            elif not self._steer(command, blocks) and blocks[-1] >= self._references.least_need:
                self._execute(command, blocks[-1])
        self._running.pop()

    def _steer(self, command: Command, blocks: list[Need]) -> bool:
        """Follow a command that opens or closes a block. `blocks` has how sure each open one is to run."""
        name, arguments = command
        if name in ("elseif", "else", "endif", "endforeach", "endwhile") and len(blocks) > 1:
            blocks.pop()
        if name in ("if", "elseif", "else", "while"):
            blocks.append(min(blocks[-1], self._variables.likelihood(arguments)))
            for keyword, path in pairwise(arguments):
                if keyword in ("EXISTS", "IS_DIRECTORY"):
                    self._mention(self._variables.expand([path]), Need.UNLIKELY)
        elif name == "foreach" and arguments:
            blocks.append(min(blocks[-1], Need.POSSIBLE))
            self._variables.scopes[arguments[0]] = self._loop_values(arguments[1:])
        elif name == "return":
            blocks[:] = [min(need, Need.POSSIBLE) for need in blocks]
        else:
            return name.startswith("end")
        return True

    def _loop_values(self, arguments: list[str]) -> Values:
        if arguments[:1] == ["RANGE"]:
            return {UNKNOWN: Need.POSSIBLE}
        if arguments[:1] != ["IN"]:
            return self._variables.expand(arguments)
        lists = list(takewhile(lambda word: word != "ITEMS", arguments[1:]))
        items = arguments[len(lists) + 2 :]
        return self._variables.expand([*(f"${{{name}}}" for name in lists if name != "LISTS"), *items])

    def _execute(self, command: Command, need: Need) -> None:
        name, arguments = command
        expand = self._variables.expand
        if name in _READS_NO_FILE or not (arguments or name in self._functions):
            return
        if compute(command, self._variables, self._folder, need):
            # CMake reads these variables itself.
            if any(map(_SOURCE_VARIABLE.fullmatch, arguments[:2])):
                self._mention(expand(arguments[1:]), min(need, Need.POSSIBLE))
        elif name == "add_subdirectory":
            self._add_subdirectories(expand(arguments[:1]), need)
        elif name == "include":
            self._include(expand(arguments[:1]), Need.UNLIKELY if "OPTIONAL" in arguments else need)
        elif name == "file" and arguments[0] in ("GLOB", "GLOB_RECURSE") and len(arguments) > 2:
            self._glob(arguments, need)
        elif name == "file" and arguments[0] in _WRITING_ACTIONS:
            self._note_written(expand(arguments[1:2]))
        elif name == "configure_file":
            self._mention(expand(arguments[:1]), need)
            self._note_written(expand(arguments[1:2]))
        elif arguments[:1] == ["DIRECTORY"] and "FILES_MATCHING" in arguments and "REGEX" not in arguments:
            self._install_matching(arguments, need)
        elif name == "aux_source_directory":
            self._glob(["GLOB", arguments[-1], f"{arguments[0]}/*.c*"], need)
        else:
            self._use_arguments(command, need)
            self._after_use(command, need)

    def _after_use(self, command: Command, need: Need) -> None:
        name, arguments = command
        expand = self._variables.expand
        if name in self._functions:
            self._call(command, need)
        elif name == "find_package":
            self._include(expand([f"Find{arguments[0]}"]), min(need, Need.POSSIBLE))
        elif name == "file" and arguments[0] in ("STRINGS", "READ") and len(arguments) > 2:
            # It may be a list of sources.
            lines = [UNKNOWN]
            for path in expand(arguments[1:2]):
                file = os.path.join(self._folder, path)
                if UNKNOWN not in file and self._references.may_read(file):
                    lines += re.findall(r"(?m)^[\w./+-]+(?=\s*$)", read_source(file))
            self._variables.assign(arguments[2], dict.fromkeys(lines, Need.POSSIBLE), need)
        elif name in ("find_path", "find_file", "find_library", "find_program"):
            words = [word for word in expand(arguments[1:]) if UNKNOWN not in word]
            folders = [word for word in words if os.path.isdir(os.path.join(self._folder, word))]
            found = [
                os.path.join(folder, word) for folder in folders for word in words if word not in folders
            ]
            self._mention(dict.fromkeys(found, Need.UNLIKELY), need)
            values = folders if name == "find_path" else found
            self._variables.assign(arguments[0], dict.fromkeys([UNKNOWN, *values], Need.UNLIKELY), need)

    def _use_arguments(self, command: Command, need: Need) -> None:
        """Any argument of any other command may be a path."""
        keyword = ""
        for argument in command.arguments:
            values = self._variables.expand([argument])
            if _KEYWORD.fullmatch(argument):
                keyword = argument
                self._mention(values, Need.UNLIKELY)
            elif keyword in _WRITTEN_AFTER:
                self._note_written(values)
            elif _NO_SOURCE_AFTER.fullmatch(keyword):
                keyword = ""
            elif keyword == "SOURCE_DIR":
                self._add_subdirectories(values, min(need, Need.POSSIBLE))
            elif command.name in _COMPILES or command.name.endswith(("add_module", "add_library")):
                for value, sureness in values.items():
                    most = need if value.endswith(SOURCE_SUFFIXES) else min(need, Need.POSSIBLE)
                    self._mention({value: sureness}, most)
            else:
                self._mention(values, min(need, Need.POSSIBLE), _use_of(command, keyword))

    def _call(self, command: Command, need: Need) -> None:
        header, body, file = self._functions[command.name]
        given = [self._variables.expand([argument]) for argument in command.arguments]
        key = (command.name, self._folder, need, *map(tuple, given))
        if key in self._seen:
            return
        self._seen.add(key)
        parameters = header.arguments[1:]
        bound = dict(zip(parameters, given, strict=False))
        bound |= {f"ARGV{index}": values for index, values in enumerate(given)}
        bound["ARGV"] = self._variables.expand(command.arguments)
        bound["ARGN"] = self._variables.expand(command.arguments[len(parameters) :])
        bound["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = {os.path.dirname(file): Need.CERTAIN}
        with self._scope():
            own = self._variables.scopes.maps[0]
            own.update(bound)
            self._run(body, command.name, file, need)
        if header.name == "macro":
            self._variables.scopes.update({name: own[name] for name in own.keys() - bound.keys()})

    def _add_subdirectories(self, values: Values, need: Need) -> None:
        for reference in self._refer(values, need, Use.BUILT):
            # Its `..` are kept, since the paths that start from it lead as high.
            self._subdirectory(os.path.join(self._folder, reference.spelling), reference.need)

    def _include(self, values: Values, need: Need) -> None:
        files = dict(values)
        for module in values:
            if "/" not in module and "." not in module:
                files |= limited(
                    self._variables.joined(["${CMAKE_MODULE_PATH}", f"{module}.cmake"], "/"), need
                )
                del files[module]
        for reference in self._refer(files, need):
            self._read_file(os.path.join(self._folder, reference.spelling), reference.need)

    def _glob(self, arguments: list[str], need: Need) -> None:
        action, name, *rest = arguments
        matches: Values = {}
        relative_to = None
        for previous, argument in pairwise(["", *rest]):
            for pattern, sureness in self._variables.expand([argument]).items():
                if previous == "RELATIVE":
                    relative_to = pattern
                elif not pattern.startswith(UNKNOWN) and not _KEYWORD.fullmatch(pattern):
                    folder, last = os.path.split(pattern)
                    if action == "GLOB_RECURSE":
                        pattern = os.path.join(folder, "**", last)
                    matches |= dict.fromkeys(self._matches(pattern), min(sureness, Need.POSSIBLE))
        files = {path: sureness for path, sureness in matches.items() if not os.path.isdir(path)}
        # What a glob finds may be filtered, and a build goes on without what it does not find.
        self._mention(files, Need.UNLIKELY)
        if relative_to and UNKNOWN not in relative_to:
            matches = {relative_path(path, relative_to): sureness for path, sureness in matches.items()}
        self._variables.assign(name, files if action == "GLOB_RECURSE" and not relative_to else matches, need)

    def _install_matching(self, arguments: list[str], need: Need) -> None:
        folders = list(takewhile(lambda word: not _KEYWORD.fullmatch(word), arguments[1:]))
        names = [name for keyword, name in pairwise(arguments) if keyword == "PATTERN"]
        for folder in self._variables.expand(folders):
            for name in self._variables.expand(names):
                if UNKNOWN not in folder:
                    matches = filter(os.path.isfile, self._matches(f"{folder}/**/{name}"))
                    self._mention(dict.fromkeys(matches, Need.POSSIBLE), need)

    def _matches(self, pattern: str) -> list[str]:
        base, rest = patterns.split_at_wildcard(Path(self._folder), pattern.replace(UNKNOWN, "*"))
        if self._references.is_in_empty_submodule(str(base)) or not self._references.may_read(str(base)):
            self._references.add(self._folder, relative_path(base, self._folder), self._origin, Need.POSSIBLE)
            return []
        return [str(path) for path in patterns.expand(base, rest)]

    def _note_written(self, values: Values) -> None:
        self._references.written.update(os.path.normpath(os.path.join(self._folder, path)) for path in values)

    def _mention(self, values: Values, need: Need, use: Use = Use.MENTIONED) -> None:
        # A function that many targets call repeats its long lists.
        seen = self._mentioned.setdefault((self._folder, need, use), set())
        self._refer(
            {value: sureness for value, sureness in values.items() if (value, sureness) not in seen},
            need,
            use,
        )
        seen.update(values.items())

    def _refer(self, values: Values, need: Need, use: Use = Use.MENTIONED) -> list[Reference]:
        found = []
        for value, sureness in values.items():
            for text, text_use in paths_in_argument(value, use):
                text_need = min(need, sureness)
                # A target, or a keyword, may share its name with a file.
                if UNKNOWN in text or (text_use is Use.MENTIONED and not re.search(r"[./]", text)):
                    text_need = Need.UNLIKELY
                for path in self._candidates(text, text_use):
                    if reference := self._references.add(
                        self._folder, path, self._origin, text_need, text_use
                    ):
                        found.append(reference)
        return found

    def _candidates(self, text: str, use: Use) -> list[str]:
        """The paths that a text may mean, if parts of it are unknown."""
        if UNKNOWN not in text:
            return [text]
        known, _, rest = text.partition(UNKNOWN)
        if not known:
            return self._under_unknown_folder(rest, use)
        if "/" not in known and use is not Use.BUILT:
            return []
        folder, start = os.path.split(known)
        base = os.path.normpath(os.path.join(self._folder, folder))
        if re.search(r"\w", start + rest):
            return self._matches(text)
        if not self._references.holds_project(base):
            return self._matches(text) if use is Use.BUILT else [folder]
        if base != str(self._references.root) and (use is Use.BUILT or folder.endswith("..")):
            spelling = self._references.label(base) + "/${...}"
            self._references.unclear[f"{spelling}, in {self._origin}"] = None
        return []

    def _under_unknown_folder(self, rest: str, use: Use) -> list[str]:
        """It may be the repository's top, if the rest names a source that lies there."""
        if UNKNOWN in rest or not rest.startswith("/"):
            return []
        if use is not Use.BUILT and not rest.endswith((*SOURCE_SUFFIXES, ".cmake")):
            return []
        for folder in (self._references.root, *self._references.root.parents):
            path = f"{folder}{rest}"
            if self._references.may_read(path) and os.path.exists(path):
                return [path]
        return []


def _body(commands: Iterator[Command], kind: str) -> list[Command]:
    """Take the commands up to the end of the function or macro that has just begun."""
    body = []
    depth = 1
    for command in commands:
        if command.name == kind:
            depth += 1
        elif command.name == f"end{kind}":
            depth -= 1
        if depth == 0:
            break
        body.append(command)
    return body


def _use_of(command: Command, keyword: str) -> Use:
    if command.name.endswith("include_directories") or re.search(r"INCLUDE|BASE_DIRS", keyword):
        return Use.SEARCHED
    if command.name in ("install", "file") and keyword in ("DIRECTORY", "COPY", "INSTALL"):
        return Use.COPIED
    if any(argument.startswith("copy_directory") for argument in command.arguments):
        return Use.COPIED
    return Use.MENTIONED
