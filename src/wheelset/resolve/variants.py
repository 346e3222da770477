"""Chooses the variant to build."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelset.config.overrides import Overrides
from wheelset.config.project import Project, layers
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError, nearest
from wheelset.resolve.conditions import ToolkitVersion
from wheelset.resolve.toolkits import ANY_VERSION, required_toolkits
from wheelset.target import Target

# Names such as cuda, cu13, cu128, rocm and rocm6.2. The group is the major version.
_TOOLKIT_IN_NAME = {"cuda": r"cu(?:da)?(\d\d)\d?|cuda", "rocm": r"rocm(\d)?[\d.]*"}
_VERSION_IN_NAME = {"cuda": r"cu(?:da)?(\d\d)\.?(\d)?", "rocm": r"rocm(\d)\.?(\d)?(?:\.\d+)?"}
_TORCH = r"torch(-stable)?(?![\w.-])"


class VariantChoice(NamedTuple):
    name: str | None
    origin: str
    """Who chose it, or why `auto` did."""


def choose_variant(
    project: Project, overrides: Overrides, target: Target, toolkit_version: ToolkitVersion
) -> VariantChoice:
    variants = project.config.variants
    asked = overrides.settings.variant
    if project.sdist and project.sdist.variant:
        if asked not in (None, "auto", project.sdist.variant):
            raise UsageError(
                f'this sdist builds the variant "{project.sdist.variant}", not "{asked}"',
                "use an sdist that was built without --variant",
            )
        return VariantChoice(project.sdist.variant, "the sdist")
    if asked is None or (asked == "auto" and not variants):
        return VariantChoice(_default_variant(project), "the default")
    if asked == "auto":
        choice = _pick_for_this_machine(project, target, toolkit_version)
        report.note(f'variant=auto picked "{choice.name}": {choice.origin}')
        return choice
    source = overrides.sources["variant"]
    if asked not in variants:
        raise UsageError(
            f'{source} names the unknown variant "{asked}"', _variant_hint(asked, list(variants))
        )
    return VariantChoice(asked, source)


def uses_torch(project: Project) -> bool:
    """Whether any build of the project is made against torch."""
    names = list(project.build_requires)
    for _, table in layers(project.config):
        names += table.build_requires
        names += table.pins
        for extension in table.extensions:
            names += extension.uses
    return any(re.match(_TORCH, name) for name in names)


def version_in_name(kind: str, variant: str | None) -> str | None:
    """Such as "13" for cu13, "12.8" for cu128 and "6.2" for rocm6.2."""
    match = re.fullmatch(_VERSION_IN_NAME[kind], variant or "")
    if match is None:
        return None
    return ".".join(number for number in match.groups() if number)


def _default_variant(project: Project) -> str | None:
    for name, variant in project.config.variants.items():
        if variant.default:
            return name
    return None


def _variant_hint(asked: str, known: list[str]) -> str:
    if not known:
        return "the project declares no variants"
    listing = f"the variants are: {', '.join(known)}"
    if guess := nearest(asked, known):
        return f'did you mean "{guess}"? {listing}'
    return listing


def _pick_for_this_machine(
    project: Project, target: Target, toolkit_version: ToolkitVersion
) -> VariantChoice:
    """The first variant whose toolkits are present, or else one that requires none."""
    without_toolkit = []
    reasons = []
    for name in project.config.variants:
        toolkits = toolkits_of_variant(project, name)
        if not toolkits:
            without_toolkit.append(name)
        elif mismatch := _find_mismatch(toolkits, project, target, toolkit_version):
            reasons.append(f"{name} is ruled out because {mismatch}")
        else:
            present = [f"{kind} {toolkit_version(kind)} is present" for kind in toolkits]
            return VariantChoice(name, " and ".join(present))

    explanation = "; ".join(reasons) or "no variant needs a toolkit"
    if not without_toolkit:
        raise WheelsetError(
            f"variant=auto finds no variant for this machine: {explanation}",
            "install the CUDA or ROCm toolkit that a variant needs, or choose a variant with -C variant=NAME",
        )
    default = _default_variant(project)
    if default in without_toolkit:
        return VariantChoice(default, explanation)
    return VariantChoice(without_toolkit[0], explanation)


def toolkits_of_variant(project: Project, name: str) -> dict[str, str]:
    """The toolkits that a variant's name and table call for. A version range in the table wins."""
    toolkits = {}
    for kind, pattern in _TOOLKIT_IN_NAME.items():
        if match := re.fullmatch(pattern, name):
            toolkits[kind] = f"=={match[1]}.*" if match[1] else ANY_VERSION
    for kind, versions in required_toolkits(project.root, project.config.variants[name]).items():
        if versions != ANY_VERSION or kind not in toolkits:
            toolkits[kind] = versions
    return toolkits


def _find_mismatch(
    toolkits: dict[str, str], project: Project, target: Target, toolkit_version: ToolkitVersion
) -> str | None:
    """Why this machine cannot build with these toolkits, or None if it can."""
    # Slow to import, and the `get_requires` hooks need it only for variant=auto.
    from packaging.specifiers import SpecifierSet

    for kind, versions in toolkits.items():
        found = toolkit_version(kind)
        if found is None:
            return f"no {kind} toolkit is present"
        if not SpecifierSet(versions).contains(found):
            return f"it needs {kind}{versions} and {found} is present"
        if uses_torch(project) and target.torch:
            torch = target.torch
            built_for = {"cuda": torch.cuda, "rocm": torch.rocm}[kind]
            if not built_for or _major(built_for) != _major(found):
                return f"torch {torch.version} was not built for {kind} {found}"
    return None


def _major(version: str) -> str:
    return version.partition(".")[0]
