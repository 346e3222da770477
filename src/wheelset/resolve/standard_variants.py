"""Variant wheels as the drafts PEP 825 and PEP 850 describe them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from wheelset.config.model import KNOWN_PROVIDERS, Config
from wheelset.config.table import plain

_SCHEMA = "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json"


def label_of(config: Config, variant: str | None) -> str | None:
    properties = config.variants[variant].properties if variant else None
    return None if properties is None else variant if properties else "null"


def variant_document(config: Config, variants: Iterable[str]) -> str:
    """A wheel's variant.json, or with several variants, the index file that lies beside them."""
    described: dict[str, Any] = {}
    for variant in variants:
        namespaces = described.setdefault(str(label_of(config, variant)), {})
        for item in sorted(config.variants[variant].properties or ()):
            namespace, feature, value = (word.strip() for word in item.split("::"))
            namespaces.setdefault(namespace, {}).setdefault(feature, []).append(value)
    used = [
        item.partition("::")[0].strip()
        for variant in config.variants.values()
        for item in variant.properties or ()
    ]
    known = KNOWN_PROVIDERS | config.providers
    providers = {namespace: plain(known[namespace]) for namespace in (*config.providers, *used)}
    document = {
        "$schema": _SCHEMA,
        "default-priorities": {"namespace": list(providers)},
        "providers": providers,
        "variants": dict(sorted(described.items())),
    }
    return json.dumps(document, indent=2) + "\n"
