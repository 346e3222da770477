"""What CMake read, globbed, tested and wrote while it configured, from its trace.

Its file API lists only the files that make CMake itself run again.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from wheelset.host import patterns
from wheelset.host.paths import relative_path
from wheelset.produce.cmake.finds import Finds
from wheelset.produce.cmake.timeline import Timeline
from wheelset.target.python import is_temporary

FILE = "wheelset-trace.json"
# A trace turns on warnings about policies, which are no concern of somebody who only builds.
QUIET_POLICIES = """\
foreach(_wheelset_number RANGE 1000 1299)
  string(SUBSTRING ${_wheelset_number} 1 3 _wheelset_digits)
  set(CMAKE_POLICY_WARNING_CMP0${_wheelset_digits} OFF CACHE INTERNAL "")
endforeach()
"""
ANNOUNCEMENT = re.compile(rb"^(?:Put cmake in trace mode|Trace will be written to).*\n", re.MULTILINE)

# Most of a trace is set() and if(), and parsing all of a large project's would take many seconds.
_WORTH_PARSING = re.compile(
    r'"cmd":"(?:file|configure_file|include|install|add_subdirectory|aux_source_directory|execute_process'
    r'|try_compile|try_run|find_\w+|check_include_file\w*|pkg_check_modules|pkg_search_module)"'
    r'|"(?:EXISTS|IS_DIRECTORY)"|"frame":1,',
    re.IGNORECASE,
)
_OWN_MODULE = re.compile(r"/share/cmake[^/]*/Modules/(.*)")
_FIND_MODULE = re.compile(r"Find(?!Python)\w+\.cmake|CheckInclude\w+\.cmake")
_READS = ("READ", "STRINGS", "SIZE", "MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512")
_AFTER_INSTALLED_PATHS = ("DESTINATION", "TYPE", "COMPONENT", "PERMISSIONS", "CONFIGURATIONS", "RENAME")
_WRITES_UNSEEN = ("DOWNLOAD", "ARCHIVE_EXTRACT", "RENAME", "TOUCH", "CREATE_LINK")
_PROCESS_KEYWORD = re.compile(r"COMMAND|TIMEOUT|ENCODING|[A-Z]+_[A-Z_]+")
_VOLATILE = ("/proc/", "/sys/", "/dev/")


class Call(NamedTuple):
    command: str
    arguments: list[str]
    file: str
    source_dir: str
    binary_dir: str

    def in_source(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.source_dir, path))

    def in_binary(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.binary_dir, path))

    def after(self, *keywords: str) -> list[str]:
        """Each argument that follows one of these keywords."""
        pairs = zip(self.arguments, self.arguments[1:], strict=False)
        return [value for keyword, value in pairs if keyword in keywords]


@dataclass
class Trace:
    """Paths and patterns are absolute."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    """The files that CMake made. One that it read and then changed is only among those read."""
    updated: set[str] = field(default_factory=set)
    """Those of them that it appends to, or copies only if the dates differ."""
    copies: dict[str, str] = field(default_factory=dict)
    """The source of each of the latter."""
    only_copied: set[str] = field(default_factory=set)
    """The files that were read for nothing else."""
    globs: set[str] = field(default_factory=set)
    tested: set[str] = field(default_factory=set)
    """The paths whose existence the project asked about."""
    installed: set[str] = field(default_factory=set)
    """Patterns of what install rules copy."""
    finds: Finds = field(default_factory=Finds)
    programs: set[str] = field(default_factory=set)
    """What the project ran with execute_process."""
    describe_commands: list[list[str]] = field(default_factory=list)
    """Its calls of `git describe`, spelled so that they run in any folder."""
    timeline: Timeline = field(default_factory=Timeline)


def trace_arguments(folder: Path) -> list[str]:
    return ["--trace-expand", "--trace-format=json-v1", f"--trace-redirect={folder / FILE}"]


def take_trace(source: Path, folder: Path, *, keep: bool = False) -> Trace:
    """Read the trace in CMake's build dir, and remove it unless asked not to: it can have hundreds of megabytes."""
    trace = Trace()
    for call in _calls(source, folder, trace.timeline):
        module = _OWN_MODULE.search(call.file)
        if module is None:
            _note_own_call(trace, call)
        elif _FIND_MODULE.fullmatch(module[1]) and call.command != "find_program":
            trace.finds.note(call.command, call.arguments)
        if module is None or not module[1].startswith(("FetchContent", "ExternalProject")):
            _note_files(trace, call)
    if not keep:
        (folder / FILE).unlink(missing_ok=True)
    for paths in (trace.read, trace.globs, trace.tested):
        paths -= {path for path in paths if path.startswith(_VOLATILE) or is_temporary(path)}
    return trace


def _calls(source: Path, folder: Path, timeline: Timeline) -> Iterator[Call]:
    """The calls that matter, each with the folders that its relative paths refer to."""
    if not (folder / FILE).exists():
        return
    binary_dirs = {str(source): str(folder)}
    # A function that adds a subdirectory goes on in its caller's folder. `frame` starts again in each folder.
    source_dirs: dict[int, str] = {}
    with open(folder / FILE, encoding="utf-8", errors="surrogateescape") as lines:
        for line in _lines_worth_parsing(lines):
            try:
                item = json.loads(line)
            except ValueError:
                # A crash of CMake cuts the last line short.
                continue
            timeline.now = int(item["time"] * 1e9)
            timeline.note_reads([os.path.normpath(item["file"])])
            depth = item.get("global_frame", item["frame"]) - item["frame"]
            if "/CMakeFiles/" in item["file"] or Path(item["file"]).parent == folder.parent:
                # A trial compilation, or one of wheelset's own scripts.
                continue
            parent = os.path.dirname(os.path.normpath(item["file"]))
            if item["frame"] == 1 and parent in binary_dirs:
                source_dirs[depth] = parent
            source_dir = source_dirs.get(depth, str(source))
            arguments = [word for argument in item["args"] for word in argument.split(";") if word]
            call = Call(item["cmd"].lower(), arguments, item["file"], source_dir, binary_dirs[source_dir])
            if call.command == "add_subdirectory" and arguments:
                binary_dirs[call.in_source(arguments[0])] = _binary_dir_of(call)
            if arguments:
                yield call


def _lines_worth_parsing(lines: Iterable[str]) -> Iterator[str]:
    """Each script's first line is among them, to say when the script was read."""
    scripts = {""}
    for line in lines:
        script = line[line.rfind('"file":') : line.rfind('"frame":')]
        if script not in scripts or _WORTH_PARSING.search(line):
            scripts.add(script)
            yield line


def _binary_dir_of(call: Call) -> str:
    source, *rest = [word for word in call.arguments if word not in ("EXCLUDE_FROM_ALL", "SYSTEM")]
    if rest:
        return call.in_binary(rest[0])
    return call.in_binary(relative_path(call.in_source(source), call.source_dir))


def _note_own_call(trace: Trace, call: Call) -> None:
    """CMake's own modules also test hundreds of paths and run many programs, to learn about the machine."""
    command = call.command
    first, *rest = call.arguments
    if command in ("if", "elseif", "while"):
        _note_tested(trace, [call.in_source(path) for path in call.after("EXISTS", "IS_DIRECTORY")])
    elif command == "include" and "OPTIONAL" in rest:
        _note_tested(trace, [call.in_source(first)])
    elif command == "file" and first in ("GLOB", "GLOB_RECURSE"):
        _note_globs(trace, list(_globs(call)))
    elif command == "aux_source_directory":
        _note_globs(trace, [call.in_source(f"{first}/*.*")])
    elif command == "install":
        _note_read(trace, [call.in_source(path) for path in call.after("SCRIPT")])
        trace.installed.update(_installed(call))
    elif command in ("try_compile", "try_run"):
        _note_read(trace, [call.in_source(word) for word in rest])
    elif command == "execute_process":
        _note_process(trace, call)
    elif command == "file" and first in _WRITES_UNSEEN:
        trace.timeline.last_program = trace.timeline.now
    else:
        trace.finds.note(command, call.arguments)


def _globs(call: Call) -> Iterator[str]:
    mode, *words = call.arguments
    remaining = iter(words[1:])
    for word in remaining:
        if word in ("LIST_DIRECTORIES", "RELATIVE"):
            next(remaining, "")
        elif word not in ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS"):
            folder, name = os.path.split(call.in_source(word.replace("[^", "[!")))
            if mode == "GLOB_RECURSE":
                folder = os.path.join(folder, "**")
            yield os.path.join(folder, name)


def _installed(call: Call) -> Iterator[str]:
    kind, *words = call.arguments
    if kind not in ("FILES", "PROGRAMS", "DIRECTORY"):
        return
    names = ["*"]
    if "FILES_MATCHING" in words and "REGEX" not in words:
        triples = zip(words, words[1:], [*words[2:], ""], strict=False)
        names = [
            name for keyword, name, following in triples if keyword == "PATTERN" and following != "EXCLUDE"
        ]
    for word in takewhile(lambda word: word not in _AFTER_INSTALLED_PATHS, words):
        if "$<" in word:
            continue
        if kind == "DIRECTORY":
            yield from (call.in_source(f"{word}/**/{name}") for name in names)
        else:
            yield call.in_source(word)


def _note_process(trace: Trace, call: Call) -> None:
    trace.programs.update(Path(program).stem for program in call.after("COMMAND"))
    cwd = call.in_binary(next(iter(call.after("WORKING_DIRECTORY")), ""))
    trace.timeline.last_program = trace.timeline.now
    _note_describe(trace, call, cwd)
    outputs = [os.path.normpath(os.path.join(cwd, path)) for path in call.after("OUTPUT_FILE", "ERROR_FILE")]
    _note_written(trace, outputs)
    named = [os.path.normpath(os.path.join(cwd, word.rpartition("=")[2])) for word in call.arguments]
    _note_read(trace, named)


def _note_describe(trace: Trace, call: Call, cwd: str) -> None:
    if "COMMAND" not in call.arguments:
        return
    following = call.arguments[call.arguments.index("COMMAND") + 1 :]
    words = list(takewhile(lambda word: not _PROCESS_KEYWORD.fullmatch(word), following))
    if words[1:2] == ["describe"] or (words[1:2] == ["-C"] and words[3:4] == ["describe"]):
        program, *arguments = words
        if Path(program).stem == "git":
            trace.describe_commands.append([program, "-C", cwd, *arguments])


def _note_files(trace: Trace, call: Call) -> None:
    mode, *rest = call.arguments
    if not rest:
        return
    if call.command == "configure_file":
        trace.timeline.note_reads([call.in_source(mode)])
        output = call.in_binary(rest[0])
        if os.path.isdir(output):
            output = os.path.join(output, os.path.basename(mode))
        _note_written(trace, [output])
    elif call.command != "file":
        return
    elif mode in _READS:
        _note_read(trace, [call.in_source(rest[0])])
    elif mode in ("WRITE", "APPEND"):
        _note_written(trace, [call.in_source(rest[0])], is_update=mode == "APPEND")
    elif mode in ("GENERATE", "CONFIGURE", "ARCHIVE_EXTRACT"):
        _note_read(trace, [call.in_source(path) for path in call.after("INPUT")])
        _note_written(trace, [call.in_binary(path) for path in call.after("OUTPUT")])
    elif mode == "COPY_FILE":
        _note_read(trace, [call.in_source(rest[0])])
        _note_written(trace, [call.in_source(path) for path in rest[1:2]])
    elif mode in ("COPY", "INSTALL") and call.after("DESTINATION"):
        _note_copies(trace, call)


def _note_copies(trace: Trace, call: Call) -> None:
    destination = call.in_binary(call.after("DESTINATION")[0])
    for spelling in call.arguments[1 : call.arguments.index("DESTINATION")]:
        source = Path(call.in_source(spelling))
        # With a final slash, a folder's contents are copied and not the folder.
        base = source if spelling.endswith("/") else source.parent
        files = [source]
        if source.is_dir():
            _note_globs(trace, [str(source / "**")])
            files = patterns.expand(source, "**")
        copies = {str(file): os.path.join(destination, file.relative_to(base)) for file in files}
        # Patterns may have left some out.
        copies = {file: copy for file, copy in copies.items() if os.path.isfile(copy)}
        trace.copies |= {copy: file for file, copy in copies.items()}
        unread = [file for file in copies if file in trace.only_copied or file not in trace.read]
        _note_read(trace, list(copies))
        trace.only_copied.update(unread)
        _note_written(trace, list(copies.values()), is_update=True)


def _note_globs(trace: Trace, globs: list[str]) -> None:
    trace.globs.update(globs)
    trace.timeline.note_globs(globs)


def _note_tested(trace: Trace, paths: list[str]) -> None:
    trace.tested.update(paths)
    trace.timeline.note_tests(paths)


def _note_read(trace: Trace, paths: list[str]) -> None:
    trace.timeline.note_reads(paths)
    trace.only_copied.difference_update(trace.copies.get(path, path) for path in paths)
    trace.read.update(path for path in paths if path not in trace.written and os.path.isfile(path))


def _note_written(trace: Trace, paths: list[str], *, is_update: bool = False) -> None:
    new = {path for path in paths if path not in trace.read and path not in trace.written}
    new = set(filter(os.path.isfile, new))
    trace.written |= new
    if is_update:
        trace.updated |= new
