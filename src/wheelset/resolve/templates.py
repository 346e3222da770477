"""Templates such as `{cuda.major}`, in names, labels, requirements and stores."""

from __future__ import annotations

import re

from wheelset.host.errors import WheelsetError, suggest
from wheelset.host.git import Checkout
from wheelset.resolve.spec import BuildSpec
from wheelset.target.toolkits import INSTALL_HINTS

_NAMES = (
    "cuda.major",
    "cuda.minor",
    "rocm.major",
    "rocm.minor",
    "torch.major",
    "torch.minor",
    "commit",
    "variant",
    "local",
)


class Unavailable(WheelsetError):
    """A value that this machine cannot supply."""


def missing_toolkit_hint(kind: str) -> str:
    return f"{INSTALL_HINTS[kind]}; for prebuilt files, state it with -C {kind}-version=X.Y"


class Templates:
    """Expands templates with the values of one build."""

    def __init__(self, spec: BuildSpec, checkout: Checkout | None) -> None:
        self._spec = spec
        self._checkout = checkout

    @property
    def commit(self) -> str | None:
        if self._spec.project.sdist:
            return self._spec.project.sdist.commit
        if self._checkout:
            return self._checkout.commit
        return None

    def expand(self, text: str) -> str:
        return re.sub(r"\{([^{}]*)\}", lambda match: self._value(match[1], text), text)

    def local(self) -> str | None:
        """The local version label that a release build would have."""
        config = self._spec.config
        label = self._spec.settings.local or config.local
        if label and label.lower() == "none":
            return None
        text = ".".join(piece.strip(".+") for piece in (label, config.local_suffix) if piece)
        if "{local}" in text:
            raise WheelsetError(
                f'the local label "{text}" names itself', "use local-suffix to extend a label"
            )
        return self.expand(text) or None

    def installed_version(self, name: str) -> str | None:
        """A build dependency's version: the one that the precompiled wheel records, or else the installed one."""
        if recorded := self._spec.request.detected.versions.get(name):
            return recorded
        distribution = self._spec.target.installed.get(name)
        if distribution is None:
            return None
        return distribution.version

    def _value(self, name: str, text: str) -> str:
        """The value of the template `name`, which stands in `text`."""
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
        subject, component = name.split(".")
        # A version of one number has the minor version 0.
        numbers: list[str] = re.findall(r"\d+", self._version_of(subject, text) + ".0")
        if component == "major":
            return numbers[0]
        return numbers[1]

    def _version_of(self, subject: str, text: str) -> str:
        if subject == "torch":
            version = self.installed_version("torch")
            hint = "add torch to build-requires"
        else:
            version = self._spec.toolkit_version(subject)
            hint = missing_toolkit_hint(subject)
        if version is None:
            raise Unavailable(f'"{text}" needs the version of {subject}, and none is present', hint)
        return version
