"""What only a run of CMake can tell: which binaries the wheel must hold, and whether its policies are too old."""

from __future__ import annotations

import re
from collections.abc import Callable

from wheelset.commands.init.draft import Draft, lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.cmake_files import cmake_text
from wheelset.commands.init.scikit_build.require import add_rules
from wheelset.commands.init.scikit_build.trial import OLDEST_POLICIES, Trial, configured
from wheelset.host import report
from wheelset.host.errors import WheelsetError

CMAKE_QUESTION = "Run CMake?"
_POLICY_VARIABLE = "CMAKE_POLICY_VERSION_MINIMUM"
_STATED_POLICIES = re.compile(r'(?i)\bcmake_(?:minimum_required|policy)\s*\(\s*VERSION\s+"?([\d.]+)')


def ask_and_learn(existing: Existing, draft: Draft, timeout: float, confirm: Callable[[str], None]) -> None:
    """The translation stands without that run, so a refusal only costs the rules."""
    if not _may_use_cmake(existing, draft):
        return
    report.step("CMake will configure a copy of the project, with your permissions, to see what it builds")
    try:
        confirm(CMAKE_QUESTION)
    except WheelsetError:
        _do_without(existing, draft, "CMake was not run")
        return
    learn_from_cmake(existing, draft, timeout)


def learn_from_cmake(
    existing: Existing, draft: Draft, timeout: float, first: Callable[[Trial], None] = lambda _: None
) -> bool:
    """`first` may learn more from the same run, before the rules are written. Returns whether CMake answered."""
    if not _may_use_cmake(existing, draft):
        return False
    try:
        with configured(existing, draft, timeout) as trial:
            if trial is None:
                _do_without(existing, draft, "CMake is off by default")
                return False
            first(trial)
            add_rules(trial, draft)
            calls = [stack[-1] for stack in trial.stacks if stack[-1].command != "install"]
            stated = [call.arguments[1] for call in calls if call.arguments[:1] == ["VERSION"]]
            _allow_old_policies(draft, stated)
    except WheelsetError as error:
        reason = error.problems[0][0].partition("\n")[0]
        if re.search(r"(?<!\w)[/\\]\w", reason):
            reason = "its requirements are missing"
        _do_without(existing, draft, f"CMake could not configure here ({reason})")
        return False
    return True


def _source_dir(draft: Draft) -> str:
    return str(lookup(draft.tool, "cmake.source-dir", "."))


def _may_use_cmake(existing: Existing, draft: Draft) -> bool:
    if draft.tool.get("cmake") is False:
        return False
    return (existing.root / _source_dir(draft) / "CMakeLists.txt").is_file()


def allow_stated_policies(existing: Existing, draft: Draft) -> None:
    """Going by the text of CMake's files."""
    _allow_old_policies(draft, _STATED_POLICIES.findall(cmake_text(existing.root, _source_dir(draft))))


def _do_without(existing: Existing, draft: Draft, reason: str) -> None:
    allow_stated_policies(existing, draft)
    draft.by_hand.append(
        f"{reason}, so no rule says which native modules the wheel must hold. Name them in tool.wheelset.require."
    )


def _allow_old_policies(draft: Draft, stated: list[str]) -> None:
    """Of a range such as 2.8...3.20, the upper end counts."""
    versions = [_numbers(text.rpartition("...")[2]) for text in stated]
    if any(version and version < _numbers(OLDEST_POLICIES) for version in versions):
        draft.table("cmake", "defines").setdefault(_POLICY_VARIABLE, OLDEST_POLICIES)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
