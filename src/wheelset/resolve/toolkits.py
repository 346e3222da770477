"""The GPU toolkits that a configuration requires."""

from __future__ import annotations

from pathlib import Path

from wheelset.config.model import BuildConfig
from wheelset.config.settings import Settings
from wheelset.config.table import plain
from wheelset.resolve.conditions import TOOLKITS
from wheelset.resolve.extension_languages import extension_languages

ANY_VERSION = ""


def stated_version(settings: Settings, kind: str) -> str | None:
    """The value of the `cuda-version` or `rocm-version` setting."""
    return settings.cuda_version if kind == "cuda" else settings.rocm_version


def required_toolkits(root: Path, config: BuildConfig) -> dict[str, str]:
    """The toolkits that a table's sources, templates or `toolkit` key call for, each with a version range."""
    of_sources = {language.toolkit for language in extension_languages(root, config.extensions)}
    text = str(plain(config.changed(when=[], variants={})))
    required = {}
    for kind in TOOLKITS:
        is_in_template = "{" + kind + "." in text
        if is_in_template or kind in of_sources:
            required[kind] = ANY_VERSION
    for kind in TOOLKITS:
        if config.toolkit and config.toolkit.startswith(kind):
            required[kind] = config.toolkit.removeprefix(kind).strip()
    return required
