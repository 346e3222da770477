"""Rewriting arbitrary containers."""

import lz4.block
from hypothesis import given, strategies
from support.cuda import container, fatbin_node, image

from wheelset.binary import fatbin
from wheelset.binary.fatbin_code import plain_code
from wheelset.binary.gpu_choice import runs
from wheelset.config.gpu_archs import CudaArch
from wheelset.pack.gpu.code import units_of
from wheelset.pack.gpu.prune import Pruning
from wheelset.pack.gpu.rewrite import GpuEdit, edit_gpu_code

GPUS = strategies.sampled_from([75, 80, 86, 87, 89, 90, 100, 103, 120])


@strategies.composite
def images(draw):
    code = draw(strategies.binary(min_size=1, max_size=16)) * draw(strategies.sampled_from([8, 800]))
    kind = draw(strategies.sampled_from([fatbin.PTX, fatbin.CUBIN]))
    suffix = draw(strategies.sampled_from([0, 0, 1 << 20, 1 << 21]))
    if draw(strategies.booleans()):
        return image(kind, draw(GPUS), code, suffix)
    return image(kind, draw(GPUS), lz4.block.compress(code, store_size=False), suffix | fatbin.LZ4, len(code))


def contents(node):
    """By each container's position, its images with their code."""
    return {
        unit.position: [
            (item, plain_code(item, item.read_payload(unit.section))) for item in unit.container.images
        ]
        for unit in units_of(node.path, node.entry.content, node.binary)
    }


def named(items):
    return [(item.name, code) for item, code in items]


def best(items, gpu):
    running = [item for item, _ in items if runs(item.kind, item.number, item.suffix, gpu)]
    return max(((item.kind == fatbin.CUBIN, item.number) for item in running), default=None)


@given(
    strategies.lists(strategies.lists(images(), max_size=6), min_size=1, max_size=4),
    strategies.lists(GPUS, max_size=3),
    strategies.sampled_from([None, 1]),
)
def test_each_gpu_keeps_its_best_code_and_nothing_else_moves(tmp_path_factory, containers, gpus, level):
    node = fatbin_node(b"".join(container(*items) for items in containers))
    original = node.entry.content.read()
    before = contents(node)
    pruning = Pruning([CudaArch(str(gpu), False) for gpu in gpus], optional=["*"]) if gpus else None
    edit_gpu_code([node], GpuEdit(pruning, level, tmp_path_factory.getbasetemp(), threads=2))

    after = contents(node)
    edited = node.entry.content.read()
    assert (len(edited), edited[:8], edited[-8:]) == (len(original), original[:8], original[-8:])
    assert after.keys() == before.keys()
    for position, items in before.items():
        assert set(named(after[position])) <= set(named(items))
        assert bool(after[position]) == bool(items)
        assert all(best(after[position], gpu) == best(items, gpu) for gpu in gpus)
        assert gpus or named(after[position]) == named(items)
