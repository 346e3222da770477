"""Choosing a variant."""

from __future__ import annotations

import re
from collections.abc import Callable

from wheelset.config.model import BuildConfig
from wheelset.config.overrides import Overrides
from wheelset.config.project import Project, layers
from wheelset.config.table import plain
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError, nearest
from wheelset.target import Target

ToolkitVersion = Callable[[str], str | None]


def choose_variant(
    project: Project, overrides: Overrides, target: Target, toolkit_version: ToolkitVersion
) -> tuple[str | None, str]:
    """The variant, if any, and why."""
    variants, asked = project.config.variants, overrides.settings.variant
    if project.sdist and project.sdist.variant:
        if asked not in (None, "auto", project.sdist.variant):
            raise UsageError(
                f'this sdist builds the variant "{project.sdist.variant}", not "{asked}"',
                "use the plain sdist",
            )
        return project.sdist.variant, "the sdist"
    default = next((name for name, variant in variants.items() if variant.default), None)
    if asked is None or (asked == "auto" and not variants):
        return default, "the default"
    if asked == "auto":
        name, why = _pick(project, default, target, toolkit_version)
        report.note(f'variant=auto picked "{name}": {why}')
        return name, why
    if asked not in variants:
        guess = f'did you mean "{match}"? ' if (match := nearest(asked, variants)) else ""
        known = f"the variants are: {', '.join(variants)}" if variants else "the project declares no variants"
        raise UsageError(f'{overrides.sources["variant"]} names the unknown variant "{asked}"', guess + known)
    return asked, overrides.sources["variant"]


def needed_toolkits(config: BuildConfig) -> dict[str, str]:
    """The toolkits that a table calls for, each with the versions that it accepts."""
    text = str(plain(config.changed(when=[], variants={})))
    sources = [source for extension in config.extensions for source in extension.sources if source[:1] != "!"]
    kinds = {
        kind: ""
        for kind, suffix in (("cuda", ".cu"), ("rocm", ".hip"))
        if f"{{{kind}." in text or any(source.endswith(suffix) for source in sources)
    }
    return kinds | ({config.toolkit[:4]: config.toolkit[4:].strip()} if config.toolkit else {})


def _pick(
    project: Project, default: str | None, target: Target, toolkit_version: ToolkitVersion
) -> tuple[str, str]:
    plain_variants, reasons = [], []
    for name, variant in project.config.variants.items():
        needs = _needs_by_name(name) | {
            kind: versions
            for kind, versions in needed_toolkits(variant).items()
            if versions or kind not in _needs_by_name(name)
        }
        if not needs:
            plain_variants.append(name)
            continue
        faults = [
            fault
            for kind, versions in needs.items()
            if (fault := _unfit(kind, versions, project, target, toolkit_version))
        ]
        if not faults:
            return name, " and ".join(f"{kind} {toolkit_version(kind)} is present" for kind in needs)
        reasons.append(f"{name} is ruled out because {faults[0]}")
    if not plain_variants:
        raise WheelsetError(
            "variant=auto finds no variant for this machine: " + "; ".join(reasons),
            "install a toolkit, or name a variant",
        )
    return default if default in plain_variants else plain_variants[0], "; ".join(
        reasons
    ) or "no variant needs a toolkit"


def _needs_by_name(name: str) -> dict[str, str]:
    if match := re.fullmatch(r"cu(?:da)?(\d\d)\d?|cuda", name):
        return {"cuda": f"=={match[1]}.*" if match[1] else ""}
    match = re.fullmatch(r"rocm(\d)?[\d.]*", name)
    return {"rocm": f"=={match[1]}.*" if match[1] else ""} if match else {}


def _unfit(
    kind: str, versions: str, project: Project, target: Target, toolkit_version: ToolkitVersion
) -> str | None:
    from packaging.specifiers import SpecifierSet

    found = toolkit_version(kind)
    if found is None:
        return f"no {kind} toolkit is present"
    if not SpecifierSet(versions).contains(found):
        return f"it needs {kind}{versions} and {found} is present"
    if uses_torch(project) and (torch := target.torch):
        built_for = torch.cuda if kind == "cuda" else torch.rocm
        if not built_for or built_for.partition(".")[0] != found.partition(".")[0]:
            return f"torch {torch.version} was not built for {kind} {found}"
    return None


def uses_torch(project: Project) -> bool:
    names = list(project.build_requires)
    for _, layer in layers(project.config):
        names += [
            *layer.build_requires,
            *layer.pins,
            *(use for extension in layer.extensions for use in extension.uses),
        ]
    return any(re.match(r"torch(-stable)?(?![\w.-])", name) for name in names)
