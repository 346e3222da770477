"""All that `wheelset inspect` says about wheels, as the data that --json prints."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wheelset.archive.wheelfile import WheelFile
from wheelset.binary.gpu import arch_order, gpu_code
from wheelset.commands.inspect.integrity import settle
from wheelset.link import graph
from wheelset.link.graph import Node, Outside, Provided
from wheelset.link.survey import Survey
from wheelset.target import Target
from wheelset.wheel import build_record as record
from wheelset.wheel.wheel import Wheel, pinned_among

Described = dict[str, Any]

_SUFFIXES = {
    "Python": (".py", ".pyi", ".pyc", ".pyx", ".pxd"),
    "headers": (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl"),
    "static libraries": (".a", ".lib"),
}
_OUTSIDE = {
    graph.PLATFORM: "platform",
    graph.LISTED: "system",
    graph.UNBUNDLED: "this machine",
    graph.MISSING: "missing",
    graph.DROPPED: "interpreter",
}
_BUILD_KEYS = (
    "build", "part", "parts", "commit", "variant", "build-type", "options", "toolkits", "built-against", "torch-cxx11-abi",
)  # fmt: skip


def describe_wheels(paths: list[Path], target: Target | None, threads: int) -> list[Described]:
    """A wheel's parts, if they are among the others, supply its libraries."""
    files = [WheelFile.open(path) for path in paths]
    wheels = [file.load() for file in files]
    described = []
    for file, wheel in zip(files, wheels, strict=True):
        survey = Survey(wheel, _related(wheel, wheels), threads, target)
        settle([wheel], survey.problems)
        described.append(_describe(file, survey))
    return described


def _related(wheel: Wheel, wheels: list[Wheel]) -> list[Wheel]:
    mains = [other for other in wheels if wheel in pinned_among(other, wheels)]
    return pinned_among(wheel, wheels) or mains[:1]


def _describe(file: WheelFile, survey: Survey) -> Described:
    wheel, (tag, reason) = survey.wheel, survey.best_tag()
    nodes = sorted([*survey.nodes, *survey.foreign], key=lambda node: node.entry.path)
    binaries = [_binary(node, survey) for node in nodes]
    files = _files(file, nodes)
    gpu: Counter[str] = Counter()
    for binary in binaries:
        gpu.update(binary["gpu"])
    built = record.parse(wheel.text(record.FILE), file.filename)
    return {
        "wheel": file.filename,
        "name": wheel.metadata.get("Name") or wheel.id.name,
        "version": wheel.id.version,
        "tag": str(wheel.id.tag),
        "platform-tag": tag,
        "tag-reason": reason,
        "packed": file.archive.source.size,
        "size": sum(item["size"] for item in files),
        "requires": wheel.metadata.all("Requires-Dist"),
        "generator": wheel.generator,
        "build": built and {key: built[key] for key in _BUILD_KEYS if key in built},
        "gpu": {arch: gpu[arch] for arch in sorted(gpu, key=arch_order)},
        "kinds": _totals(files, lambda item: item["kind"]),
        "folders": _totals(files, lambda item: "/".join(item["path"].split("/")[:-1][:2]) or "."),
        "binaries": binaries,
        "files": files,
    }


def _files(file: WheelFile, nodes: list[Node]) -> list[Described]:
    """Under their names in the archive, the largest first."""
    binaries = {id(node.entry.content) for node in nodes}

    def kind(name: str) -> str:
        if name.startswith(f"{file.dist_info}/"):
            return "metadata"
        suffix = posixpath.splitext(name)[1].lower()
        return next((kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes), "data")

    return [
        {
            "path": name,
            "kind": "binaries" if id(content) in binaries else kind(name),
            "size": content.size,
            "packed": content.member.packed_size,
        }
        for name, content in sorted(
            file.files.items(), key=lambda item: (-item[1].member.packed_size, item[0])
        )
    ]


def _totals(files: list[Described], name_of: Callable[[Described], str]) -> list[Described]:
    totals: dict[str, Described] = {}
    for item in files:
        name = name_of(item)
        total = totals.setdefault(name, {"name": name, "files": 0, "size": 0, "packed": 0})
        total["files"] += 1
        total["size"] += item["size"]
        total["packed"] += item["packed"]
    return sorted(totals.values(), key=lambda total: -total["packed"])


def _binary(node: Node, survey: Survey) -> Described:
    binary = node.binary
    # A binary for another processor has needs, but no homes on this platform.
    homes = {need: node.homes.get(need) for need in binary.needed}
    return {
        "path": node.entry.path,
        "role": "module" if node.module else "program" if binary.is_program else "library",
        "format": binary.format,
        "archs": list(binary.archs),
        "size": node.entry.content.size,
        "soname": binary.soname,
        "run-path": list(binary.run_path),
        "debug-size": sum(
            size for name, (_, size) in binary.sections.items() if name.lstrip("._z").startswith("debug")
        ),
        "gpu": gpu_code(node.entry.content, binary),
        "needs": [{"name": need, **_home(node, need, home, survey)} for need, home in homes.items()],
    }


def _home(node: Node, need: str, home: Node | Provided | Outside | None, survey: Survey) -> Described:
    if isinstance(home, Node):
        where = {"path": home.entry.path, "reached": (node, need) not in survey.unreached}
        if home.wheel is survey.wheel:
            return {"home": "wheel", **where}
        return {"home": "part", "distribution": home.wheel.id.name, **where}
    if isinstance(home, Provided):
        return {"home": "requirement", "distribution": home.distribution}
    return {"home": _OUTSIDE[home.reason] if home else "another platform"}
