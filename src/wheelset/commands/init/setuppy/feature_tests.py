"""Telling the user what the old build's feature tests decided."""

from __future__ import annotations

from wheelset.commands.init.draft import short_list, unique
from wheelset.commands.init.setuppy.command_lines import parse
from wheelset.commands.init.setuppy.facts import Fact
from wheelset.commands.init.setuppy.observed import Process, is_feature_probe
from wheelset.commands.init.setuppy.survey import Survey


def note_feature_tests(survey: Survey) -> None:
    """A feature probe is answered once, here, and not in every build."""
    probes = list(filter(is_feature_probe, survey.old.first["processes"]))
    if not survey.can_rerun or not probes:
        return
    (failing,) = survey.run([survey.scenario(survey.host)._replace(probes_fail=True)])
    decided = [
        fact for fact in failing.facts ^ survey.default.facts if fact.path[0] in ("extensions", "cmake")
    ]
    if failing.tool is not None and decided:
        survey.draft.by_hand.append(
            f"Feature tests on this machine decided on {short_list(sorted(set(map(_describe, decided))), 4)}. "
            "Add conditions or options if other compilers and systems need something else."
        )
    failed = unique(_subject(call) for call in probes if call["status"])
    # A command that runs setup.py repeats its tests in every build.
    if failed and "commands" not in (survey.default.tool or {}):
        survey.draft.by_hand.append(
            f"setup.py tested for {short_list(failed, 3)}, which this machine lacks. "
            "If the build should use that elsewhere, add it behind an option."
        )


def _subject(probe: Process) -> str:
    if probe["role"] != "compiler":
        return " ".join(word for word in probe["argv"][1:] if not word.startswith("-"))
    line = parse(probe["argv"], probe["cwd"])
    if line.libraries:
        return f"the library {line.libraries[0]}"
    last = probe["argv"][-1]
    if last.startswith("-"):
        return last
    return "a feature of the compiler or the system"


def _describe(fact: Fact) -> str:
    if fact.path[-2:-1] == ("defines",):
        return fact.path[-1]
    return fact.value.strip("[]").replace('"', "")[:60]
