"""Variant wheels as the drafts PEP 825 and PEP 850 describe them."""

from __future__ import annotations

import json
from collections.abc import Iterable

from wheelset.config.model import KNOWN_PROVIDERS, Config
from wheelset.config.table import plain

_SCHEMA = "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json"

_Properties = dict[str, dict[str, list[str]]]
"""Values by namespace, and then by feature."""


def label_of(config: Config, variant: str | None) -> str | None:
    """The label in a variant wheel's file name, or None if the variant is not a standard one."""
    if not variant:
        return None
    properties = config.variants[variant].properties
    if properties is None:
        return None
    return variant if properties else "null"


def variant_document(config: Config, variants: Iterable[str]) -> str:
    """A wheel's variant.json, or with several variants, the index file that lies beside them."""
    by_label = {}
    for variant in variants:
        label = str(label_of(config, variant))
        by_label[label] = _nest(config.variants[variant].properties or [])
    known = KNOWN_PROVIDERS | config.providers
    providers = {namespace: plain(known[namespace]) for namespace in _namespaces(config)}
    document = {
        "$schema": _SCHEMA,
        "default-priorities": {"namespace": list(providers)},
        "providers": providers,
        "variants": dict(sorted(by_label.items())),
    }
    return json.dumps(document, indent=2) + "\n"


def _nest(properties: list[str]) -> _Properties:
    nested: _Properties = {}
    for item in sorted(properties):
        namespace, feature, value = map(str.strip, item.split("::"))
        features = nested.setdefault(namespace, {})
        features.setdefault(feature, []).append(value)
    return nested


def _namespaces(config: Config) -> list[str]:
    """The namespaces of the declared providers, and then those that any variant uses."""
    namespaces = list(config.providers)
    for variant in config.variants.values():
        for item in variant.properties or ():
            namespaces.append(item.partition("::")[0].strip())
    return namespaces
