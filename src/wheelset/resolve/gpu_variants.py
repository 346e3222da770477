"""Variants that differ only in their GPUs, and so are cut from one compile."""

from __future__ import annotations

from wheelset.config.gpu_archs import listed_archs
from wheelset.config.model import Variant
from wheelset.config.project import Project
from wheelset.config.table import Affects
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.variants import toolkits_of_variant


def cut_together(spec: BuildSpec) -> list[str]:
    """The variants that share this build's compile, itself among them. An install build compiles only for its own GPUs."""
    variants = spec.project.config.variants
    if not spec.variant or not variants[spec.variant].gpu_archs or not spec.needs_optional_extensions:
        return []
    own = _compile_facts(spec.project, spec.variant)
    return [
        name
        for name, variant in variants.items()
        if variant.gpu_archs and _compile_facts(spec.project, name) == own
    ]


def compiled_archs(spec: BuildSpec) -> list[str]:
    """What to compile for where nothing else says. It is the same whichever of those variants are asked for."""
    words = list(spec.config.gpu_archs)
    for name in cut_together(spec):
        words += spec.project.config.variants[name].gpu_archs
    return list(map(str, listed_archs(words, "gpu-archs")))


def _compile_facts(project: Project, name: str) -> object:
    """A shared build dir is only slower if these miss a difference, since it is never stale."""
    variant: Variant = project.config.variants[name]
    keys = {*variant.given_affecting(Affects.BINARIES | Affects.CONFIGURING), "when"} - {"gpu-archs"}
    values = {key: value for key, value in variant.given().items() if key in keys}
    return values, toolkits_of_variant(project, name)
