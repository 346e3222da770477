"""The values of templates such as `{project.version}` and `{cuda.major}`, for one build."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TypeVar

from packaging.version import Version

from wheelset.config.layers import TOP
from wheelset.config.table import Table
from wheelset.config.templates import (
    BRACES,
    OPTION_PREFIX,
    SHORT_FORMS,
    TEMPLATES,
    Site,
    as_written,
    fill,
    is_template,
    map_text,
)
from wheelset.host.errors import WheelsetError, suggest
from wheelset.host.git import Archival, Checkout
from wheelset.resolve.early_values import Value, as_text, early_values
from wheelset.resolve.spec import BuildSpec
from wheelset.resolve.version import decide_version, is_given_exactly, with_local
from wheelset.target.toolkits import INSTALL_HINTS
from wheelset.wheel.version_values import version_tuple

T = TypeVar("T", bound=Table)

_SHORT_COMMIT = 7
_COMPONENTS = ("major", "minor", "patch")
_HOLD_THE_LABEL = ("local", "project.local", "project.version", "project.version.tuple")


class Unavailable(WheelsetError):
    """A value that this machine cannot supply."""


def missing_toolkit_hint(kind: str, how_to_install: str | None = None) -> str:
    return f"{how_to_install or INSTALL_HINTS[kind]}; for prebuilt files, state it with -C {kind}-version=X.Y"


def _is_macro(site: Site) -> bool:
    if not site.path.startswith(f"{TOP}.extensions."):
        return False
    return site.path.endswith(".defines") or site.text.startswith(("-D", "/D"))


class Templates:
    """Each value is worked out on first use, so a template that is not used needs nothing of the machine."""

    def __init__(self, spec: BuildSpec, checkout: Checkout | None) -> None:
        self._spec = spec
        self._checkout = checkout
        self._early = early_values(spec.config, spec.merged.options, spec.variant, spec.target)

    @property
    def commit(self) -> str | None:
        if self._spec.project.sdist:
            return self._spec.project.sdist.commit
        if self._checkout:
            return self._checkout.commit
        if archival := Archival.find(self._spec.project.root):
            return archival.commit
        return None

    @cached_property
    def name(self) -> str:
        """The main distribution's name."""
        if self._spec.release:
            return self.release_name()
        return self._spec.project.name

    @cached_property
    def decided_version(self) -> tuple[Version, str]:
        """The version before any configured label, and where it came from."""
        if promised := self._spec.request.version:
            return Version(promised), "the metadata hook"
        return decide_version(self._spec, self._checkout)

    @cached_property
    def version(self) -> Version:
        """The wheel's version, with its local label."""
        version, _ = self.decided_version
        if self._spec.release and not self._spec.request.version:
            return with_local(version, self.release_label())
        return version

    def release_name(self) -> str:
        """The main distribution's name in a release build."""
        project = self._spec.project
        settings = self._spec.settings
        name = project.name
        # A variant's sdist already has its final name in `[project]`.
        is_renamed_sdist = project.name != project.base_name
        if settings.name:
            name = settings.name
        elif self._spec.config.name and not is_renamed_sdist:
            name = self._spec.config.name
        name = self._expand_in_name(name)
        if settings.name_suffix:
            name += "-" + settings.name_suffix.lstrip("-_.")
        return name

    def release_label(self) -> str | None:
        """The local label of a release build's version, wherever it comes from."""
        version, _ = self.decided_version
        if is_given_exactly(self._spec, version):
            return version.local
        label = self.local()
        if label or self._spec.settings.local or self._spec.config.local:
            return label
        return version.local

    def local(self) -> str | None:
        """The local label that the configuration and the `local` setting give to a release build."""
        config = self._spec.config
        label = self._spec.settings.local or config.local
        if label and label.lower() == "none":
            return None
        text = ".".join(piece.strip(".+") for piece in (label, config.local_suffix) if piece)
        if any(name in _HOLD_THE_LABEL for name in BRACES.findall(text)):
            raise WheelsetError(
                f'the local version label "{text}" uses a template that contains the label itself',
                "remove that template; to add to a variant's label, use local-suffix",
            )
        return self._expand_in_name(text) or None

    def installed_version(self, name: str) -> str | None:
        """A build dependency's version: the one that the precompiled wheel records, or else the installed one."""
        if recorded := self._spec.request.detected.versions.get(name):
            return recorded
        distribution = self._spec.target.installed.get(name)
        if distribution is None:
            return None
        return distribution.version

    def expand(self, text: str) -> str:
        """For a requirement, a store or the like, in which all braces must be templates."""
        return BRACES.sub(lambda match: self._strict_value(match[1], text), text)

    def fill(self, text: str, *, is_c: bool = False) -> str:
        """For a string in which other braces are text."""

        def value_of(name: str) -> str | None:
            if not is_template(name, self._spec.merged.options):
                return None
            return as_text(self.value(name, as_written(text)))

        return fill(text, value_of, is_c=is_c)

    def fill_known(self, text: str) -> str:
        """The same, but a string stays as it is if this machine lacks one of its values."""
        try:
            return self.fill(text)
        except Unavailable:
            return text

    def fill_table(self, table: T) -> T:
        return map_text(table, lambda site: self.fill(site.text, is_c=_is_macro(site)), check=True)

    def value(self, name: str, text: str) -> Value:
        """The value of the template `name`, which stands in `text`."""
        if name in self._early:
            return self._early[name]
        subject, _, detail = name.partition(".")
        if subject == "project":
            return self._of_project(detail, text)
        version = self._version_of(subject, text)
        if detail == "version":
            return version
        # A version of one number has the minor version 0.
        numbers: list[str] = re.findall(r"\d+", version + ".0")
        return int(numbers[_COMPONENTS.index(detail)])

    def _expand_in_name(self, text: str) -> str:
        """A name or a label builds on the name in `[project]`, and has no room for a whole commit."""
        text = text.replace("{project.name}", self._spec.project.base_name)
        if "{torch.version}" in text and (torch := self.installed_version("torch")):
            # Nor is there room for a second label, such as that of torch 2.9.1+cu130.
            text = text.replace("{torch.version}", torch.partition("+")[0])
        return self.expand(text.replace("{project.commit}", "{project.commit.short}"))

    def _strict_value(self, name: str, text: str) -> str:
        if name == "local":
            return self.local() or ""
        options = self._spec.merged.options
        name = SHORT_FORMS.get(name, name)
        if not is_template(name, options):
            known = [*TEMPLATES, *SHORT_FORMS, *(OPTION_PREFIX + option for option in options)]
            raise WheelsetError(f'"{text}" holds the unknown template {{{name}}}', suggest(name, known))
        return as_text(self.value(name, text))

    def _of_project(self, detail: str, text: str) -> Value:
        if detail == "name":
            return self.name
        if detail == "local":
            return self.release_label()
        if detail == "commit":
            return self._need_commit(text)
        if detail == "commit.short":
            return self._need_commit(text)[:_SHORT_COMMIT]
        if detail == "version":
            return str(self.version)
        if detail == "version.tuple":
            return version_tuple(self.version)
        version, _ = self.decided_version
        if detail == "version.public":
            return version.public
        numbers = (version.major, version.minor, version.micro)
        return numbers[_COMPONENTS.index(detail.removeprefix("version."))]

    def _need_commit(self, text: str) -> str:
        if not self.commit:
            raise Unavailable(
                f'"{text}" needs the commit, and this is not a git checkout',
                "build from a clone or an sdist; if only the local version label needs it, "
                "pass -C local=none",
            )
        return self.commit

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
