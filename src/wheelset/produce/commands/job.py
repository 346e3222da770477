"""One command in one build: its words, its folders and its globs, with the placeholders filled in."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from wheelset.config.model import Command
from wheelset.config.rules import AUTO
from wheelset.host import patterns, process
from wheelset.host.paths import relative_path
from wheelset.produce.build import Build
from wheelset.produce.commands.scan import Scan, prefixes, scan
from wheelset.produce.generated.record import Record
from wheelset.wheel.build_record import short_hash

_MAKE = re.compile(r"(g|gnu|b|n|mingw32-)?make(\.exe)?")
_CHANGE_OF_FOLDER = re.compile(r"""(?:(?:^|\s)(?:-C|cd\s|--directory[= ]))\s*["']?([^\s"';&|)]+)""")
# What wheelset keeps in the build dir, and the placeholder by which a command may ask for it.
_OWN_FOLDERS = {"cmake": "{cmake}", "extensions": "{extensions}"}
_OWN_NAMES = (
    "commands",
    "editable",
    "env",
    "lock",
    "packed",
    "prebuilt",
    "scratch",
    "stage",
    "stage-before-install",
)


class Globs:
    """Tells whether patterns name a path, whether or not it exists."""

    def __init__(self, build: Build, globs: Iterable[str]) -> None:
        self._root = build.plan.root
        self._globs = [build.expand(glob) for glob in globs]
        self._parts = []
        for glob in self._globs:
            base, rest = patterns.split_at_wildcard(self._root, glob.removeprefix("!"))
            self._parts.append((str(base), rest, not glob.startswith("!")))

    def __contains__(self, path: str) -> bool:
        return self.matching(path) is not None

    def matching(self, path: str) -> int | None:
        """The position of the last glob that names a path."""
        found = None
        for index, (base, rest, is_positive) in enumerate(self._parts):
            if _is_match(path, base, rest):
                found = index if is_positive else None
        return found

    def files(self) -> list[str]:
        return [str(path) for path in patterns.expand_files(self._root, self._globs)]

    def folders(self) -> list[str]:
        """The folders that the globs search."""
        return [
            base for base, rest, is_positive in self._parts if is_positive and (rest or os.path.isdir(base))
        ]


def _is_match(path: str, base: str, rest: str) -> bool:
    prefix = os.path.join(base, "")
    if not rest:
        return path == base or path.startswith(prefix)
    if not path.startswith(prefix):
        return False
    return patterns.compile_glob(rest).match(path.removeprefix(prefix).replace(os.sep, "/")) is not None


class CommandJob:
    def __init__(self, build: Build, command: Command, key: str) -> None:
        self.build = build
        self.command = command
        self.key = key
        """Tells it from other commands, wherever it stands in the list."""
        self.label = f"`{process.join(command.run)}`"
        self.state_file = state_folder(build) / f"{key}.json"
        self.inputs = Globs(build, command.inputs)
        self.outputs = Globs(build, command.outputs)
        self.cwd = build.path(command.cwd)
        self._build_prefix = os.path.join(build.build_dir.root, "")

    @property
    def can_be_skipped(self) -> bool:
        return bool(self.command.inputs and self.command.outputs)

    @cached_property
    def words(self) -> list[str]:
        return [self.build.expand(word) for word in self.command.run]

    @cached_property
    def variables(self) -> dict[str, str]:
        """The options, with switches as 1 or 0, and the command's own variables."""
        variables = {}
        for name, value in self.build.plan.option_values.items():
            if isinstance(value, bool):
                variables[name] = str(int(value))
            elif value != AUTO:
                variables[name] = str(value)
        for name, text in self.command.env.items():
            variables[name] = self.build.expand(text)
        return variables

    @cached_property
    def runs_make(self) -> bool:
        return any(is_make(word) for word in " ".join(self.command.run).split())

    @cached_property
    def work_folders(self) -> list[str]:
        """Those that `-C` and `cd` name, or else the one in which it starts."""
        names = _CHANGE_OF_FOLDER.findall(" ".join(self.words))
        # A word of its own may hold spaces.
        names += [name for flag, name in zip(self.words, self.words[1:], strict=False) if flag == "-C"]
        folders = [os.path.normpath(self.cwd / name) for name in names]
        return list(dict.fromkeys(filter(os.path.isdir, folders))) or [str(self.cwd)]

    @cached_property
    def roots(self) -> list[str]:
        """The folders of the source tree in which it is observed."""
        root = self.build.plan.root
        relative_inputs = Globs(self.build, [glob for glob in self.command.inputs if not os.path.isabs(glob)])
        named = [str(self.cwd), *self.work_folders, *relative_inputs.folders(), *self.outputs.folders()]
        outside = [folder for folder in named if not Path(folder).is_relative_to(root)]
        return sorted({str(root), *(folder for folder in outside if not self.in_build_dir(folder))})

    def in_build_dir(self, path: str) -> bool:
        return os.path.join(path, "").startswith(self._build_prefix)

    def is_packed(self, path: str) -> bool:
        """Whether it is a declared output, or lies where the wheel's files are taken from."""
        return path in self.outputs or path in self._picked_up or self.is_in_package(path)

    def is_in_package(self, path: str) -> bool:
        return path.startswith(self._packages)

    @cached_property
    def _picked_up(self) -> Globs:
        return Globs(self.build, [rule.from_ for rule in self.build.plan.config.files])

    @cached_property
    def _packages(self) -> tuple[str, ...]:
        return prefixes(
            str(self.build.path(name)) for name in self.build.plan.config.package_sources.values()
        )

    def scan(self, record: Record, before: Scan | None = None) -> Scan:
        """The files that it can be seen to write. With `before`, the same folders as then, and new ones."""
        build_dir = self.build.build_dir.root
        spelling = " ".join(
            [*self.command.run, self.command.cwd, *self.command.outputs, *self.command.env.values()]
        )
        own = [
            *_OWN_NAMES,
            *(name for name, placeholder in _OWN_FOLDERS.items() if placeholder not in spelling),
        ]
        skipped = {str(build_dir / name) for name in own}
        # A compiler cache or the user's may lie in the project, as they do in CI.
        env = self.build.plan.env
        skipped.update(
            os.path.abspath(env[name]) for name in env if name.endswith(("CACHE_DIR", "CACHE_HOME"))
        )
        skipped.add(str(record.folder))
        roots = [*self.roots, *self.work_folders, str(build_dir)]
        if "{cmake}" in spelling:
            roots.append(str(self.build.build_dir.cmake))
        if before is None:
            return scan(roots, self.outputs.files(), skipped, record.made_folders)
        return scan(roots, self.outputs.files(), skipped | before.cmake_dirs, None)

    def relative(self, path: str) -> str:
        """For messages."""
        return relative_path(path, self.build.plan.root)


def is_make(word: str) -> bool:
    return _MAKE.fullmatch(os.path.basename(word).lower()) is not None


def state_folder(build: Build) -> Path:
    return build.build_dir.root / "commands"


def command_jobs(build: Build) -> list[CommandJob]:
    jobs = []
    seen: Counter[str] = Counter()
    for command in build.plan.config.commands:
        name = short_hash([command.run, command.cwd])
        seen[name] += 1
        jobs.append(CommandJob(build, command, f"{command.stage}-{name}-{seen[name]}"))
    return jobs


def declared_products(build: Build, generated: set[str]) -> set[str]:
    """The generated files that a command's `outputs` name."""
    jobs = [job for job in command_jobs(build) if job.command.outputs]
    return {path for path in generated if any(path in job.outputs for job in jobs)}
