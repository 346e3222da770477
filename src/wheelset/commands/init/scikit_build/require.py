"""A `require` rule for each binary that CMake installs, under the condition in which it surely does."""

from __future__ import annotations

import posixpath
import re
from itertools import pairwise
from pathlib import Path

from wheelset.commands.init.draft import Draft, TomlTable, lookup, short_list, unique
from wheelset.commands.init.scikit_build.binaries import Binary, installed_binaries, listed_targets
from wheelset.commands.init.scikit_build.blocks import add_under, condition_of
from wheelset.commands.init.scikit_build.guards import Guards, Verdict
from wheelset.commands.init.scikit_build.logic import NEVER, PLATFORM, Condition, all_of, constant, switch
from wheelset.commands.init.scikit_build.trial import Trial
from wheelset.commands.init.tree import text_of
from wheelset.config.cmake_args import parse_cmake_args
from wheelset.config.rules import AUTO, declared_options, is_switch
from wheelset.host import patterns
from wheelset.produce.cmake import replies
from wheelset.target.abi import Suffix

# Ends in .so or .pyd, and so is not met by a stub or a source file of the same name.
MODULE_SUFFIX = ".*[sy][od]"

_LAYOUT_KEYS = (
    "source-dir",
    "install-dir",
    "install",
    "install-targets",
    "components",
    "targets",
    "move",
    "preset",
)
# An option is also set by the variable of its name, and a short name may be in the environment by chance.
_DISTINCT_NAME = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")
_FROM_THE_MACHINE = re.compile(r"(?i)\$\{\w*(python|system|version|config|build_type)\w*\}|\$<CONFIG")


def add_rules(trial: Trial, draft: Draft) -> None:
    rules = _Rules(trial, draft)
    is_excluded = patterns.gitignore([*trial.spec.config.exclude, *draft.tool.get("exclude", ())])
    binaries = [binary for binary in installed_binaries(trial) if not is_excluded(binary.path)]
    if not binaries:
        _note_unplaced(trial, draft)
    scope = _like_the_trial(trial, draft)
    found: dict[str, Condition] = {}
    for binary in binaries:
        condition = scope & rules.condition(binary)
        if not condition.is_never:
            pattern = rules.pattern(binary)
            found[pattern] = found.get(pattern, NEVER) | condition

    for pattern, condition in sorted(found.items()):
        if condition.is_always:
            draft.append("require", pattern)
        else:
            add_under(draft, condition, {"require": [pattern]})
    rules.declare_options()

    if unsure := unique(item.target for item in binaries if rules.pattern(item) not in found):
        text = f"No `require` rule names {short_list(unsure)}, which CMake builds only on some condition."
        if found:
            draft.advice.append(text)
        else:
            draft.by_hand.append(f"{text} Write one for each module that the wheel must have.")


def _note_unplaced(trial: Trial, draft: Draft) -> None:
    assert trial.spec.cmake
    built = trial.file_api().shared_libraries(trial.spec.cmake.targets)
    if names := unique(_stem(Path(path).name) for path in built):
        draft.by_hand.append(
            f"CMake builds {short_list(names)}, and no install() rule shows where that goes in the wheel. "
            "Name what the wheel must hold in tool.wheelset.require."
        )


def _like_the_trial(trial: Trial, draft: Draft) -> Condition:
    """Where the same blocks decide whether CMake runs, and what of it is packed."""
    blocks = draft.tool.get("when", [])
    conditions = []
    for index, block in enumerate(blocks):
        cmake = block.get("cmake", {})
        if isinstance(cmake, dict) and cmake.keys().isdisjoint(_LAYOUT_KEYS) and "exclude" not in block:
            continue
        condition = condition_of(block, blocks)
        was_applied = f"tool.wheelset.when[{index}]" in trial.spec.merged.applied
        conditions.append(condition if was_applied else ~condition)
    return all_of(conditions)


class _Rules:
    def __init__(self, trial: Trial, draft: Draft) -> None:
        self._trial = trial
        self._draft = draft
        self._cache = replies.read_cache(trial.folder)
        self._declared = declared_options(trial.spec.project.config)
        files = [
            path for path in trial.file_api().read_files() if path.endswith((".cmake", "CMakeLists.txt"))
        ]
        self._guards = Guards(files, self._judge)
        self._text = "\n".join(text_of(Path(path)) for path in files)
        self._new_options: set[str] = set()

    def condition(self, binary: Binary) -> Condition:
        install = binary.stack[-1]
        written = self._guards.arguments(install.file, install.line)
        if self._guards.may_vary(listed_targets(written)) or "CONFIGURATIONS" in written:
            return NEVER
        name = _stem(binary.path)
        if (
            binary.target not in (name, name.removeprefix("lib"))
            and name.removeprefix("lib") not in self._text
        ):
            # The name was put together, perhaps from a version or from the machine's.
            return NEVER
        conditions = [self._guards.condition(call.file, call.line) for call in binary.stack]
        for call in binary.stack:
            if call.command in ("add_subdirectory", "include"):
                conditions.append(
                    constant(not self._guards.may_vary(self._guards.arguments(call.file, call.line)[:1]))
                )
        if not _is_module(binary.path):
            # Each system has its own name and folder for a library.
            conditions.append(Condition.equals(PLATFORM, self._trial.spec.facts.platform))
        return all_of(conditions)

    def pattern(self, binary: Binary) -> str:
        install = binary.stack[-1]
        written = self._guards.arguments(install.file, install.line)
        destinations = [word for keyword, word in pairwise(written) if keyword == "DESTINATION"]
        folder = posixpath.dirname(binary.path)
        if self._guards.may_vary(destinations) or any(map(_FROM_THE_MACHINE.search, destinations)):
            folder = "**"
        name = _stem(binary.path)
        if "DEBUG_POSTFIX" in self._text:
            name += "*"
        if _is_module(binary.path):
            return posixpath.join(folder, name + MODULE_SUFFIX)
        suffix = {"linux": ".so*", "macos": ".*dylib", "windows": ".dll"}[self._trial.spec.facts.platform]
        if binary.path.endswith(".so"):
            suffix = ".so*"
        return posixpath.join(folder, name + suffix)

    def _judge(self, name: str) -> Verdict:
        """A variable that an `if` tests."""
        # wheelset reads an option back from the top folder, and would miss what another file makes of it.
        if self._guards.assigned_in.get(name, set()) - {str(self._trial.source / "CMakeLists.txt")}:
            return Verdict()
        if name in self._declared:
            if not is_switch(self._declared[name]):
                return Verdict()
            return Verdict.of(Condition.equals(switch(name), True))
        entry = self._cache.get(name)
        is_setting = entry is not None and (entry.type == "BOOL" or entry.value.upper() in ("ON", "OFF"))
        if is_setting and _DISTINCT_NAME.fullmatch(name) and not name.startswith("CMAKE_"):
            self._new_options.add(name)
            return Verdict.of(Condition.equals(switch(name), True))
        if entry and name not in self._guards.assigned_in and self._is_pinned(name):
            return Verdict.of(constant(replies.is_true(entry.value)))
        return Verdict()

    def _is_pinned(self, name: str) -> bool:
        """Whether the configuration gives it one value for every build."""
        in_blocks = any(name in _defined_in(block) for block in self._draft.tool.get("when", ()))
        return name in _defined_in(self._draft.tool) and not in_blocks

    def declare_options(self) -> None:
        """CMake goes on deciding those of its options that a rule depends on."""
        for block in self._draft.tool.get("when", ()):
            for name in block.get("if", ()):
                if name in self._new_options:
                    self._draft.table("options")[name] = {"default": AUTO}


def _defined_in(table: TomlTable) -> set[str | None]:
    arguments = parse_cmake_args(lookup(table, "cmake.args", []))
    return {*lookup(table, "cmake.defines", {}), *(argument.define for argument in arguments)}


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _is_module(path: str) -> bool:
    """A library that ctypes opens may be a MODULE to CMake, and a Python module may be SHARED."""
    name = posixpath.basename(path)
    if Suffix.of(name) or name.endswith(".pyd"):
        return True
    return name.endswith(".so") and not name.startswith("lib")
