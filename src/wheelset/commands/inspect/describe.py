"""All that `wheelset inspect` says about wheels, as the data that --json prints."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelset.archive.wheelfile import WheelFile
from wheelset.binary import fatbin
from wheelset.binary.gpu import UNKNOWN, arch_order, gpu_code
from wheelset.commands.inspect.abis import describe_use
from wheelset.commands.inspect.integrity import settle
from wheelset.host.errors import Problems
from wheelset.host.languages import CYTHON, HEADER_SUFFIXES
from wheelset.link.abi_use import combined
from wheelset.link.cpu_level import level_name
from wheelset.link.finished import best_tag, examine
from wheelset.link.graph import Node, Outside, Provided, Supplier
from wheelset.link.library_graph import LibraryGraph
from wheelset.link.stable_abi import python_use
from wheelset.link.torch_abi import torch_use
from wheelset.pack.gpu.code import Unit
from wheelset.pack.savings import estimate_savings, is_debug_section, read_cuda_units
from wheelset.target import Target
from wheelset.wheel.build_record import BuildRecord
from wheelset.wheel.wheel_set import WheelSet, companions_among

Described = dict[str, Any]
"""A JSON object. docs/inspecting.md lists its keys, which are a released interface."""

# The first kind that has a file's suffix is its kind.
_KINDS = {
    "Python": (".py", ".pyi", ".pyc", *CYTHON.sources, *CYTHON.headers),
    "headers": HEADER_SUFFIXES,
    "static libraries": (".a", ".lib"),
}
_SUPPLIERS = {
    Supplier.PLATFORM: "platform",
    Supplier.SYSTEM: "system",
    Supplier.THIS_MACHINE: "this machine",
    Supplier.NOBODY: "missing",
    Supplier.INTERPRETER: "interpreter",
}
_SHOWN_OF_RECORD = (
    "build",
    "part",
    "parts",
    "commit",
    "variant",
    "build-type",
    "options",
    "toolkits",
    "built-against",
    "torch-cxx11-abi",
    "gpu-archs",
    "gpu-driver",
)


def describe_wheels(paths: list[Path], target: Target) -> list[Described]:
    """A wheel's parts, if they are among the others, supply its libraries."""
    files = [WheelFile.open(path) for path in paths]
    wheels = [file.load() for file in files]
    for wheel in wheels:
        wheel.load_record()
    described = []
    for file, wheel in zip(files, wheels, strict=True):
        damage = Problems()
        graph = examine(WheelSet.around(wheel, companions_among(wheel, wheels)), target, damage)
        settle([wheel], damage)
        described.append(_describe(file, graph))
    return described


def _describe(file: WheelFile, graph: LibraryGraph) -> Described:
    wheel = graph.wheel_set.main
    nodes = [node for node in (*graph.nodes, *graph.foreign) if node.wheel is wheel]
    nodes.sort(key=lambda node: node.path)
    python_uses = [python_use(node, graph.nodes) for node in nodes]
    torch_uses = [torch_use(node, graph.nodes) for node in nodes]
    units = read_cuda_units(nodes)
    binaries = []
    for node, of_python, of_torch in zip(nodes, python_uses, torch_uses, strict=True):
        abis = {"python-abi": describe_use(of_python), "torch-abi": describe_use(of_torch)}
        binaries.append(_binary(node, graph, units.get(node.path, [])) | abis)
    files = _files(file, nodes)
    gpu: Counter[str] = Counter()
    for binary in binaries:
        gpu.update(binary["gpu"])
    savings = estimate_savings(nodes, units)
    tag, reason = best_tag(graph) or (None, None)
    return {
        "wheel": file.filename,
        "name": wheel.metadata.get("Name") or wheel.id.name,
        "version": wheel.id.version,
        "tag": str(wheel.id.tag),
        "platform-tag": tag,
        "tag-reason": reason,
        "python-abi": describe_use(combined(python_uses)),
        "torch-abi": describe_use(combined(torch_uses)),
        "cpu-level": _highest_level(nodes),
        "packed": file.archive.source.size,
        "size": sum(item["size"] for item in files),
        "requires": wheel.requirements,
        "generator": wheel.generator,
        "build": wheel.record and _build(wheel.record),
        "gpu": _in_order(gpu),
        "savings": {
            "gpu-archs": savings.gpu_archs,
            "gpu-compress": savings.gpu_compress,
            "strip": savings.strip,
        },
        "kinds": _totals(files, lambda item: item["kind"]),
        "folders": _totals(files, _top_two_folders),
        "binaries": binaries,
        "files": files,
    }


def _highest_level(nodes: list[Node]) -> str | None:
    if not nodes:
        return None
    return level_name(max((node.binary for node in nodes), key=lambda binary: binary.isa_level))


def _build(record: BuildRecord) -> Described:
    data = record.to_json()
    return {key: data[key] for key in _SHOWN_OF_RECORD if key in data}


def _files(file: WheelFile, nodes: list[Node]) -> list[Described]:
    """Under their names in the archive, the largest first."""
    binaries = {node.entry.content for node in nodes}
    files: list[Described] = []
    for name, content in file.files.items():
        kind = "binaries" if content in binaries else _kind_of(name, file)
        files.append({"path": name, "kind": kind, "size": content.size, "packed": content.member.packed_size})
    return sorted(files, key=lambda item: (-item["packed"], item["path"]))


def _kind_of(name: str, file: WheelFile) -> str:
    if name.startswith(f"{file.dist_info}/"):
        return "metadata"
    suffix = posixpath.splitext(name)[1].lower()
    for kind, suffixes in _KINDS.items():
        if suffix in suffixes:
            return kind
    return "data"


def _top_two_folders(file: Described) -> str:
    *folders, _ = file["path"].split("/")
    return "/".join(folders[:2]) or "."


def _totals(files: list[Described], name_of: Callable[[Described], str]) -> list[Described]:
    totals: dict[str, Described] = {}
    for item in files:
        name = name_of(item)
        total = totals.setdefault(name, {"name": name, "files": 0, "size": 0, "packed": 0})
        total["files"] += 1
        total["size"] += item["size"]
        total["packed"] += item["packed"]
    return sorted(totals.values(), key=lambda total: -total["packed"])


def _binary(node: Node, graph: LibraryGraph, units: list[Unit]) -> Described:
    binary = node.binary
    debug_sizes = [size for name, (_, size) in binary.sections.items() if is_debug_section(name)]
    return {
        "path": node.path,
        "role": _role(node),
        "format": binary.format,
        "archs": list(binary.archs),
        "cpu-level": level_name(binary),
        "size": node.entry.content.size,
        "soname": binary.soname,
        "run-path": list(binary.run_path),
        "debug-size": sum(debug_sizes),
        "gpu": _gpu_code(node, units),
        "needs": [{"name": name, **_location(node, name, graph)} for name in dict.fromkeys(binary.needed)],
    }


def _gpu_code(node: Node, units: list[Unit]) -> dict[str, int]:
    """Walking the fat binaries means inflating them, so those that have been read as `units` are not read again."""
    binary = node.binary
    if units:
        unread = {name: place for name, place in binary.sections.items() if name not in fatbin.SECTIONS}
        binary = replace(binary, sections=unread)
    sizes = Counter(gpu_code(node.entry.content, binary))
    for unit in units:
        for image in unit.container.images:
            sizes[image.name or UNKNOWN] += image.size
    return _in_order(sizes)


def _in_order(sizes: Counter[str]) -> dict[str, int]:
    return {arch: sizes[arch] for arch in sorted(sizes, key=arch_order)}


def _role(node: Node) -> str:
    if node.module:
        return "module"
    return "program" if node.binary.is_program else "library"


def _location(node: Node, dependency: str, graph: LibraryGraph) -> Described:
    match node.dependencies.get(dependency):
        case Outside(supplier=supplier):
            return {"home": _SUPPLIERS[supplier]}
        case Provided(declared=False):
            return {"home": "this machine"}
        case Provided(distribution=distribution):
            return {"home": "requirement", "distribution": distribution}
        case Node() if graph.comes_from_platform(node, dependency):
            return {"home": "platform"}
        case Node() as library:
            where = {"path": library.path, "reached": not graph.is_unreached(node, dependency)}
            if library.wheel is node.wheel:
                return {"home": "wheel", **where}
            return {"home": "part", "distribution": library.wheel.id.name, **where}
    return {"home": "another platform"}
