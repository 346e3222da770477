"""Cutting a build's wheels down to its `gpu-archs`."""

from __future__ import annotations

from wheelset.config.gpu_archs import listed_archs
from wheelset.config.model import Extension
from wheelset.host import report
from wheelset.link.graph import Node
from wheelset.link.linker import LinkedWheel
from wheelset.pack.gpu.code import has_cuda_code
from wheelset.pack.gpu.prune import Pruning
from wheelset.pack.gpu.rewrite import GpuEdit, edit_gpu_code
from wheelset.produce.build import Build
from wheelset.target import resources

EXPERIMENTAL = "pruning and recompressing GPU code is experimental: the result has not been run on a GPU, so test it on one"


def prune_build(build: Build, linked: list[LinkedWheel]) -> None:
    """Bundled libraries are other people's, and stay as they are."""
    config = build.plan.config
    nodes = [
        node
        for result in linked
        for node in result.nodes
        if has_cuda_code(node.binary) and not node.bundled_from
    ]
    deliberate = {node.path: _own_lists(node, config.extensions) for node in nodes}
    pruning = Pruning(
        listed_archs(config.gpu_archs, "gpu-archs"), config.gpu_optional, deliberate, "gpu-optional"
    )
    edit_gpu_code(nodes, GpuEdit(pruning, None, build.build_dir.scratch, resources.cpu_limit()))
    if nodes:
        report.note(EXPERIMENTAL)
    elif not build.plan.parts_alone and not build.prebuilt_parts.wheels:
        report.warn(
            "gpu-archs is set, and no binary has CUDA code", "set it only in the variants that have some"
        )


def _own_lists(node: Node, extensions: list[Extension]) -> list[frozenset[str]]:
    """The images that `file-cuda-archs` asks for in this binary."""
    stem = (node.entry.moved_from or node.path).partition(".")[0]
    lists = []
    for extension in extensions:
        if extension.name.replace(".", "/") != stem:
            continue
        for words in extension.file_cuda_archs.values():
            archs = listed_archs(words, "file-cuda-archs")
            names = [f"sm_{arch.number}" for arch in archs] + [
                f"compute_{arch.number}" for arch in archs if arch.ptx
            ]
            lists.append(frozenset(names))
    return lists
