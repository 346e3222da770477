"""From a setuptools project to a draft: its old build is watched, varied, and written down."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from wheelset.commands.init.draft import Draft, TomlTable, lookup, short_list, unique, without_empty
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.scikit_build.learn import allow_stated_policies
from wheelset.commands.init.setuppy.conditions import merge
from wheelset.commands.init.setuppy.extensions import uses_torch, with_shared_keys
from wheelset.commands.init.setuppy.feature_tests import note_feature_tests
from wheelset.commands.init.setuppy.flips import Flipper
from wheelset.commands.init.setuppy.markers import settle_requirements
from wheelset.commands.init.setuppy.metadata import add_metadata
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.setuppy.old_build import OldBuild
from wheelset.commands.init.setuppy.places import script_text
from wheelset.commands.init.setuppy.setup_command import pass_options, runs_setup_py
from wheelset.commands.init.setuppy.skbuild import require_modules
from wheelset.commands.init.setuppy.survey import Survey
from wheelset.commands.init.setuppy.tables import Common
from wheelset.commands.init.setuppy.variables import is_projects_own
from wheelset.commands.init.tree import source_files, text_of
from wheelset.config.templates import SITE_PLACEHOLDER
from wheelset.host import patterns, report
from wheelset.host.languages import CUDA, CXX, C, language_of
from wheelset.wheel.names import normalize, requirement_name

_VARIABLE_READ = re.compile(
    r"""\b(?:environ\.get\(|getenv\(|environ\[)\s*["'](\w+)["']\s*(?:[,)]|\](?!\s*=[^=]))"""
)
_MANY_EXTENSIONS = 3
_VARIED = ("platform", "arch", "python", "free-threaded", "gpu")


def translate_setup(existing: Existing, env: Mapping[str, str], timeout: float) -> Draft:
    with OldBuild.watch(existing, env, timeout) as old:
        first = old.first
        draft = Draft(build_requires=first["setup_requires"], replaces=_replaced_configuration(existing))
        add_metadata(existing, first, draft)
        script = script_text(existing.root, first)
        cuda_archs = env.get("TORCH_CUDA_ARCH_LIST", "")
        common = Common(existing, first, script, old.keeps_leftovers, _version_files(draft), cuda_archs)

        report.step("running it again as other platforms, and with what it reads changed")
        survey = Survey(old, common, draft)
        flipper = Flipper(existing, survey)
        flipper.flip_all()
        note_feature_tests(survey)

    tool = _merged(survey, flipper)
    settle_requirements(tool, draft)
    draft.blockers += tool.pop("unfinished", [])
    options = {name: option.table for name, option in survey.options.items()}
    _lay_over(draft.tool, {"packages": [], **without_empty({"options": options, "env": flipper.env}), **tool})
    _finish_tables(existing, survey, timeout, draft)
    draft.unused_requires += _helpers_of_setup_py(existing, first, script, draft)
    draft.by_hand += _notes(existing.root, survey, script, draft)
    draft.advice += _advice(first)
    return draft


def _merged(survey: Survey, flipper: Flipper) -> TomlTable:
    has_many = len((survey.default.tool or {}).get("extensions", ())) >= _MANY_EXTENSIONS

    def final(tool: TomlTable) -> TomlTable:
        tool = flipper.with_templates(tool)
        if has_many:
            tool["extensions"] = with_shared_keys(tool.get("extensions", []))
        return tool

    defaults = {cell: final(trial.tool or {}) for cell, trial in survey.defaults.items()}
    flips = {
        flip: {cell: final(tool) for cell, tool in tools.items()} for flip, tools in survey.flips.items()
    }
    return merge(defaults, flips)


def _replaced_configuration(existing: Existing) -> list[str]:
    replaced = [name for name in ("setup.py", "setup.cfg", "MANIFEST.in") if (existing.root / name).is_file()]
    if lookup(existing.data, "tool.setuptools"):
        replaced.append("[tool.setuptools]")
    return replaced


def _version_files(draft: Draft) -> set[str]:
    paths = {table["path"] for table in draft.tool.get("generate", ())}
    if "build-info" in draft.tool:
        paths.add(draft.tool["build-info"])
    return paths


def _lay_over(tool: TomlTable, more: TomlTable) -> None:
    for key, value in more.items():
        if isinstance(value, list) and key in tool:
            tool[key] += value
        elif isinstance(value, dict) and key in tool:
            _lay_over(tool[key], value)
        elif value or key != "when":
            tool[key] = value


def _in_every_block(draft: Draft, key: str) -> list[TomlTable]:
    return [item for block in (draft.tool, *draft.tool.get("when", ())) for item in block.get(key, ())]


def _finish_tables(existing: Existing, survey: Survey, timeout: float, draft: Draft) -> None:
    for command in filter(runs_setup_py, _in_every_block(draft, "commands")):
        pass_options(command, {name: option.seen for name, option in survey.options.items()})
        draft.replaces.clear()
    if any(map(uses_torch, _in_every_block(draft, "extensions"))):
        _make_torch_pin_dynamic(existing.root, draft)
    if survey.old.first["skbuild"]:
        require_modules(existing, draft, timeout)
    elif isinstance(draft.tool.get("cmake"), dict):
        allow_stated_policies(existing, draft)
    draft.dynamic = unique(draft.dynamic)


def _helpers_of_setup_py(existing: Existing, first: Observed, script: str, draft: Draft) -> list[str]:
    """The build requirements that the script imports, where nothing is left that could need them."""
    tables = _in_every_block(draft, "extensions")
    sources = [source for table in tables for source in table.get("sources", ())]
    runs_cmake = first["skbuild"] or any(call["role"].startswith("cmake") for call in first["processes"])
    if (
        runs_cmake
        or _in_every_block(draft, "commands")
        or any(language_of(source) not in (C, CXX, CUDA) for source in sources)
    ):
        return []
    lines = [*lookup(existing.data, "build-system.requires", []), *first["setup_requires"]]
    imported = {normalize(name) for name in re.findall(r"(?m)^\s*(?:from|import) (\w+)", script)}
    used = {name for table in tables for name in table.get("uses", ())}
    used.update(SITE_PLACEHOLDER.findall(repr(tables)))
    return [name for name in map(requirement_name, lines) if name in imported - used]


def _make_torch_pin_dynamic(root: Path, draft: Draft) -> None:
    """Let wheelset pin the torch that it builds against. A pin that setup.py computed would go stale."""
    draft.dynamic.append("dependencies")
    configuration = text_of(root / "setup.py") + text_of(root / "setup.cfg")
    for line in list(draft.project.get("dependencies", ())):
        pin = re.fullmatch(r"torch\s*==\s*(?P<version>[\w.+]+)", line)
        if pin and pin["version"] not in configuration:
            draft.project["dependencies"].remove(line)


def _notes(root: Path, survey: Survey, script: str, draft: Draft) -> Iterator[str]:
    if survey.old.is_stood_in_badly:
        yield (
            "CMake's real build failed or took too long, so only the files of its targets were followed into the "
            "wheel. Check the rest with `wheelset init --prove`, or allow more time with --timeout."
        )
    read = {
        name for trial in survey.defaults.values() if trial.observed for name in trial.observed["variables"]
    }
    unread = [
        name for name in unique(_VARIABLE_READ.findall(script)) if name not in read and is_projects_own(name)
    ]
    if unread:
        yield (
            f"setup.py reads {short_list(unread)} only in code that the default build does not run, "
            "so that is not translated. Declare an option for each that matters."
        )
    sources = [
        source for table in _in_every_block(draft, "extensions") for source in table.get("sources", ())
    ]
    kernels = [path for path in source_files(root) if language_of(path) is CUDA]
    unused = [path for path in kernels if not patterns.matches(path, sources)]
    if sources and unused:
        yield (
            f"No extension compiles {short_list(unused)}. If setup.py does so under some condition, "
            "add that extension in a variant or a [[tool.wheelset.when]] block."
        )


def _advice(first: Observed) -> Iterator[str]:
    if others := [question for question in first["questions"] if question not in _VARIED]:
        yield f"setup.py tests for {' and for '.join(others)}. What it does there is not translated."
