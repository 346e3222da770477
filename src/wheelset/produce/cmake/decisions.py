"""What CMake decided: compared with what was asked for, and shown as a summary."""

from __future__ import annotations

import re

from wheelset.config.model import Scalar
from wheelset.config.rules import AUTO, declared_options, spell
from wheelset.host import report
from wheelset.host.errors import Problems
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.configure import Configuration

_LIBRARY = re.compile(r"\.(so[.\d]*|a|dylib|tbd|lib|framework)$")


def decided_options(configuration: Configuration) -> dict[str, Scalar]:
    """The "auto" options, and any default that CMake or an edit of its cache has overridden."""
    plan, facts = configuration.build.plan, replies.read_report(configuration.folder)
    declared, problems = declared_options(plan.project.config), Problems()
    decided: dict[str, Scalar] = {}
    for name, option in plan.options.items():
        text = facts.get(name, "")
        is_switch = isinstance(option.value, bool) or (option.value == AUTO and not declared[name].choices)
        spelled = next((choice for choice in declared[name].choices if choice.lower() == text.lower()), text)
        actual: Scalar = replies.is_true(text) if is_switch else spelled
        if spell(actual) == spell(option.value) or "\n" in spell(option.value):
            continue
        if option.demanded:
            problems.add(
                f"{option.source} asks for {name}={spell(option.value)}, but CMake settled on {spell(actual)}",
                f"CMake's output says why; provide what it lacks, or do not ask for {name}",
            )
        decided[name] = actual
    if (
        plan.release
        and facts.get("CMAKE_CUDA_ARCHITECTURES") == "native"
        and "CMAKE_CUDA_COMPILER_VERSION" in facts
    ):
        problems.add(
            "a release must not depend on this machine's GPU, but the CUDA architectures are `native`",
            "set TORCH_CUDA_ARCH_LIST",
        )
    problems.raise_any()
    return decided


def used_toolkits(configuration: Configuration) -> dict[str, str]:
    facts, found = replies.read_report(configuration.folder), {}
    if version := facts.get("CMAKE_CUDA_COMPILER_VERSION") or facts.get("CUDAToolkit_VERSION"):
        found["cuda"] = ".".join(version.split(".")[:2])
    if facts.get("CMAKE_HIP_COMPILER") and (rocm := configuration.build.target.rocm):
        found["rocm"] = rocm.version
    return found


def show_summary(configuration: Configuration, decided: dict[str, Scalar]) -> None:
    plan, facts = configuration.build.plan, replies.read_report(configuration.folder)
    rows: list[tuple[str, ...]] = []
    for name, option in plan.options.items():
        value = decided.get(name, option.value)
        source = "CMake" if name in decided else option.source
        source = "an edit of the cache" if name in configuration.state["edits"] else source
        rows.append(
            (name, ("on" if value else "off") if isinstance(value, bool) else str(value), f"from {source}")
        )
    cache = replies.read_cache(configuration.folder)
    for package in filter(None, facts.get("WHEELSET_FOUND", "").split(";")):
        places = (cache[name].value for name in (f"{package}_DIR", f"{package}_EXECUTABLE") if name in cache)
        rows.append((package, "found", next((place for place in places if replies.is_true(place)), "")))
    rows += [
        (package, "not found", "") for package in filter(None, facts.get("WHEELSET_NOT_FOUND", "").split(";"))
    ]
    for name, entry in cache.items():
        if (
            entry.type == "FILEPATH"
            and not name.startswith(("CMAKE_", "CUDA_", "PYTHON_"))
            and _LIBRARY.search(entry.value)
        ):
            rows.append((name, "found", entry.value))
        elif (
            entry.type == "FILEPATH"
            and name.endswith("_LIBRARY")
            and not name.startswith("CUDA_")
            and entry.value.endswith("NOTFOUND")
        ):
            rows.append((name, "not found", ""))
    if rows:
        report.step("configured\n" + report.table(rows))
