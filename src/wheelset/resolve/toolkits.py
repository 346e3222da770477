"""The GPU toolkits that a configuration requires."""

from __future__ import annotations

from pathlib import Path

from wheelset.config.model import BuildConfig
from wheelset.config.settings import Settings
from wheelset.config.table import Templating
from wheelset.config.templates import sites, templates_in
from wheelset.resolve.conditions import TOOLKITS
from wheelset.resolve.extension_languages import extension_languages

ANY_VERSION = ""


def stated_version(settings: Settings, kind: str) -> str | None:
    """The value of the `cuda-version` or `rocm-version` setting."""
    return settings.cuda_version if kind == "cuda" else settings.rocm_version


def required_toolkits(root: Path, config: BuildConfig) -> dict[str, str]:
    """The toolkits that a table's sources, templates or `toolkit` key call for, each with a version range."""
    of_sources = {language.toolkit for language in extension_languages(root, config.extensions)}
    required = {}
    # A generated file may describe a build that has no toolkit.
    texts = [site.text for site in sites(config) if site.templating is not Templating.FILE]
    texts += map(str, [*config.settings.values(), *config.env.values()])
    in_templates = {name.partition(".")[0] for text in texts for name in templates_in(text, options=())}
    for kind in TOOLKITS:
        if kind in in_templates or kind in of_sources:
            required[kind] = ANY_VERSION
    for kind in TOOLKITS:
        if config.toolkit and config.toolkit.startswith(kind):
            required[kind] = config.toolkit.removeprefix(kind).strip()
    return required
