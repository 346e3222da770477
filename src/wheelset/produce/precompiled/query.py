"""What a build asks of a precompiled wheel."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.tags import mac_platforms

from wheelset.host.git import Checkout
from wheelset.produce.inputs.tree import SourceTree
from wheelset.produce.recipe import LABELS, recipe_of
from wheelset.produce.sources import Ignored
from wheelset.resolve.spec import BuildSpec, Detected, resolve_spec
from wheelset.resolve.templates import Templates, Unavailable
from wheelset.resolve.version import decide_version
from wheelset.target import Platform, Target


class WheelQuery(NamedTuple):
    spec: BuildSpec
    checkout: Checkout | None
    templates: Templates
    tree: SourceTree
    names: list[str]
    """The distribution names that the wheel may have, the likeliest first."""
    version: str
    label: str | None

    @property
    def source(self) -> str:
        """The `precompiled` setting."""
        return self.spec.settings.precompiled or ""

    @property
    def root(self) -> Path:
        return self.spec.project.root

    @property
    def target(self) -> Target:
        return self.spec.target

    @property
    def platform(self) -> Platform:
        """The oldest system on which the wheel must run."""
        platform = self.target.platform
        settings = self.spec.settings
        requested = Platform.from_tag(settings.platform_tag or "")
        if requested and requested.os == platform.os and requested.version > (0, 0):
            return platform._replace(version=requested.version)
        is_stated = settings.target or (self.spec.release and self.target.env.get("MACOSX_DEPLOYMENT_TARGET"))
        if sys.platform != "darwin" or is_stated:
            return platform
        # Python's own deployment target is years older than the Mac on which it runs.
        return platform._replace(version=max(platform.version, _running_macos()))

    @property
    def label_is_fixed(self) -> bool:
        """False if it holds the commit, which no other build's label shares."""
        config = self.spec.config
        holds_commit = re.search(r"\{(project\.)?commit", f"{config.local}{config.local_suffix}")
        return bool(self.label) and not holds_commit

    @property
    def stated_toolkits(self) -> dict[str, str]:
        stated = {"cuda": self.spec.settings.cuda_version, "rocm": self.spec.settings.rocm_version}
        return {kind: version for kind, version in stated.items() if version}

    def stores(self) -> list[str]:
        return [self.templates.expand(store) for store in self.spec.config.precompiled.stores]

    def recipe(self, detected: Detected) -> dict[str, str]:
        """With the wheel's own options and toolkits, since blocks that test them may add extensions."""
        spec = resolve_spec(self.spec.request._replace(detected=detected))
        recipe = recipe_of(spec, Templates(spec, self.checkout))
        # An install build drops the label, and binaries that show one are no worse for that.
        if not spec.release and "+" not in self.version:
            return {name: digest for name, digest in recipe.items() if name not in LABELS}
        return recipe


def _running_macos() -> tuple[int, int]:
    """The first tag that installers accept is the newest, also where an old Python is told "10.16"."""
    _, major, minor, _ = next(mac_platforms()).split("_", 3)
    return int(major), int(minor)


def query_for(spec: BuildSpec, checkout: Checkout | None) -> WheelQuery:
    templates = Templates(spec, checkout)
    names = [spec.project.name]
    label = None
    # A name or label may mention a toolkit that this machine lacks, which is the very reason not to compile.
    with suppress(Unavailable):
        label = templates.release_label()
    with suppress(Unavailable):
        names.insert(0, templates.release_name())
    version, _ = decide_version(spec, checkout)
    tree = SourceTree(spec, checkout, Ignored(spec.project.root, checkout))
    return WheelQuery(spec, checkout, templates, tree, list(dict.fromkeys(names)), str(version), label)
