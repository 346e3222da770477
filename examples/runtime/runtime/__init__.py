"""A small model runtime."""

from pathlib import Path

from runtime import _libraries, build_info
from runtime.capi import runtime_state

__version__ = build_info.version


def providers():
    has_cuda = build_info.variant == "cu13" and _libraries.available("cuda")
    return ["cuda", "cpu"] if has_cuda else ["cpu"]


def run(model, value):
    return runtime_state.scale(value, int((Path(__file__).parent / "datasets" / model).read_text()))


def main():
    print(providers(), run("triple.model", 14))
