"""Checks of a wheel's binaries: whether they will load, and whether its tags tell the truth."""

from __future__ import annotations

from wheelset.commands.check.findings import ERROR, NOTE, WARNING, Verdict
from wheelset.host.errors import listing
from wheelset.link import graph, tags
from wheelset.link.graph import Node, Outside, Provided
from wheelset.link.survey import Survey
from wheelset.target import Platform
from wheelset.wheel.wheel import Wheel


def check_binaries(survey: Survey, verdict: Verdict) -> None:
    for message, _ in survey.problems.found:
        verdict.add(ERROR, "content", message)
    for fault in _platform_faults(survey):
        verdict.add(ERROR, "platform-tag", fault, "`wheelset repair` gives it the tag that fits")
    for fault in tags.python_tag_faults(survey.nodes, survey.wheel.id.tag):
        verdict.add(ERROR, "python-tag", fault)
    _check_needs(survey, verdict)
    for node in survey.nodes:
        if node.binary.executable_stack:
            level = WARNING if node.binary.is_program else ERROR
            verdict.add(
                level,
                "executable-stack",
                f"{node.entry.path} asks for an executable stack, and glibc 2.41 refuses to load such a library",
                "link with -z noexecstack, or run `wheelset repair --clear-execstack`",
            )
    _check_run_paths(survey, verdict)
    verdict.platform_tag, verdict.tag_reason = survey.best_tag()


def platform_faults(wheel: Wheel, threads: int) -> list[str]:
    survey = Survey(wheel, [], threads)
    survey.problems.raise_any()
    portable = not wheel.id.tag.platform.startswith("linux_")
    return _platform_faults(survey) + [
        f"{node.entry.path} needs {need}"
        for node, need in survey.missing()
        if portable and node in survey.essential
    ]


def _platform_faults(survey: Survey) -> list[str]:
    claimed, faults = survey.wheel.id.tag.platform.split("."), []
    for node in survey.foreign:
        if node.module:
            faults.append(f"{node.entry.path} is an extension module for another platform than {claimed[0]}")
    for tag in claimed:
        platform = Platform.from_tag(tag)
        if tag == "any":
            faults += [
                f"{node.entry.path} is a native binary, and the wheel is tagged any"
                for node in survey.nodes
                if node.module or not node.binary.is_program
            ][:3]
        elif platform and survey.nodes and platform.os != survey.platform.os:
            faults.append(f"the wheel is tagged {tag}, and its binaries are for {survey.platform.os}")
        elif platform:
            wrong = [node for node in survey.nodes if not set(node.binary.archs) >= set(platform.archs)]
            # A library for a DSP is data, but a module or what it loads can only be a mistake.
            faults += [
                f"{node.entry.path} is built for {' and '.join(node.binary.archs)}, and the wheel is tagged {tag}"
                for node in wrong
                if node in survey.essential or len(wrong) == len(survey.nodes)
            ]
            if objection := survey.system.objection(
                tag, tags.uses_of([node for node in survey.nodes if node not in wrong])
            ):
                faults.append(f"the wheel is tagged {tag}, but {objection}")
    return faults


def _check_needs(survey: Survey, verdict: Verdict) -> None:
    users: dict[tuple[str, str, str, str | None], list[str]] = {}
    for node in survey.nodes:
        for need, home in node.homes.items():
            if finding := _judge(survey, node, need, home):
                users.setdefault(finding, []).append(node.entry.path)
    for (level, code, message, hint), paths in users.items():
        verdict.add(level, code, f"{message}; needed by {_some(paths)}", hint)


def _judge(
    survey: Survey, node: Node, need: str, home: Node | Provided | Outside
) -> tuple[str, str, str, str | None] | None:
    # A library that nothing links to is opened by the package itself, which may have loaded its needs first.
    level = ERROR if node in survey.essential else WARNING
    if isinstance(home, Provided):
        return (
            NOTE,
            "required-library",
            f"{need} may be supplied by the requirement {home.distribution}",
            None,
        )
    if isinstance(home, Node):
        if (node, need) not in survey.unreached:
            return None
        return (
            level,
            "unreachable-library",
            f"{need} is in the wheel, but no run path leads to it",
            "`wheelset repair` adds one",
        )
    if survey.platform.os == "windows" and survey.system.is_interpreter(need):
        return None
    if home.reason == graph.LISTED:
        return NOTE, "system-library", f"{need} must come from the user's system", None
    if home.reason == graph.DROPPED:
        return (
            WARNING,
            "libpython",
            f"{need} is absent from many Pythons",
            "`wheelset repair` removes the link",
        )
    if home.reason == graph.UNBUNDLED:
        return (
            WARNING,
            "outside-library",
            f"{need} is not in the wheel, which therefore works only on machines like this one",
            "`wheelset repair` bundles it",
        )
    if home.reason == graph.MISSING:
        return (
            level,
            "missing-library",
            f"{need} is not in the wheel, and neither the platform nor a requirement supplies it",
            "`wheelset repair` bundles it; --exclude accepts it",
        )
    return None


def _check_run_paths(survey: Survey, verdict: Verdict) -> None:
    users: dict[tuple[str, ...], list[str]] = {}
    for node in survey.nodes:
        outside = (
            entry
            for entry in node.binary.run_path
            if not survey.system.is_relative(entry) and entry[:1] != "@"
        )
        if entries := tuple(dict.fromkeys(outside)):
            users.setdefault(entries, []).append(node.entry.path)
    for entries, paths in users.items():
        # A folder of the build machine is untidy, and many published wheels have one. The working directory is unsafe.
        level, what = (
            (WARNING, f"the absolute run path {':'.join(entries)}")
            if all(entry.startswith("/") for entry in entries)
            else (ERROR, f'the run path "{":".join(entries)}", which depends on the working directory,')
        )
        verdict.add(level, "run-path", f"{what} is in {_some(paths)}", "`wheelset repair` removes it")


def _some(paths: list[str]) -> str:
    return paths[0] if len(paths) == 1 else f"{len(paths)} files:" + listing(paths, 3)
