"""Templates in names, labels, requirements and stores."""

from __future__ import annotations

import re

from wheelset.host.errors import WheelsetError, suggest
from wheelset.host.git import Checkout
from wheelset.resolve.spec import BuildSpec
from wheelset.target.toolkits import INSTALL_HINTS

_NAMES = (
    *(f"{kind}.{part}" for kind in ("cuda", "rocm", "torch") for part in ("major", "minor")),
    "commit",
    "variant",
    "local",
)


class Unavailable(WheelsetError):
    """A value that this machine cannot supply."""


class Templates:
    def __init__(self, spec: BuildSpec, checkout: Checkout | None) -> None:
        self._spec, self._checkout = spec, checkout

    @property
    def commit(self) -> str | None:
        sdist = self._spec.project.sdist
        return sdist.commit if sdist else self._checkout.commit if self._checkout else None

    def expand(self, text: str) -> str:
        return re.sub(r"\{([^{}]*)\}", lambda match: self._value(match[1], text), text)

    def local(self) -> str | None:
        """The label that a release build would have."""
        config, chosen = self._spec.config, self._spec.settings.local
        label = chosen or config.local
        if label and label.lower() == "none":
            return None
        text = ".".join(part.strip(".+") for part in (label, config.local_suffix) if part)
        if "{local}" in text:
            raise WheelsetError(
                f'the local label "{text}" names itself', "use local-suffix to extend a label"
            )
        return self.expand(text) or None

    def installed_version(self, name: str) -> str | None:
        """Of a build dependency: the donor's, or the one installed here."""
        if known := self._spec.request.detected.versions.get(name):
            return known
        distribution = self._spec.target.installed.get(name)
        return distribution.version if distribution else None

    def _value(self, name: str, text: str) -> str:
        if name not in _NAMES:
            raise WheelsetError(f'"{text}" holds the unknown template {{{name}}}', suggest(name, _NAMES))
        if name == "local":
            return self.local() or ""
        if name == "variant":
            return self._spec.variant or ""
        if name == "commit":
            if not self.commit:
                raise Unavailable(
                    f'"{text}" needs the commit, and this is not a git checkout',
                    "build from a clone, or pass -C local=none",
                )
            return self.commit[:7]
        kind, part = name.split(".")
        version = self.installed_version(kind) if kind == "torch" else self._spec.toolkit_version(kind)
        if version is None:
            hint = (
                f"{INSTALL_HINTS[kind]}; for prebuilt files, state it with -C {kind}-version=X.Y"
                if kind != "torch"
                else "add torch to build-requires"
            )
            raise Unavailable(f'"{text}" needs the version of {kind}, and none is present', hint)
        return str(re.findall(r"\d+", version + ".0")[part == "minor"])
