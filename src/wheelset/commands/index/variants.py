"""The variants.json of a release, which PEP 825 makes the union of its wheels' variant.json."""

from __future__ import annotations

import json
from typing import Any

from wheelset.host.errors import WheelsetError

VariantDocument = dict[str, Any]


def parse_variant_document(text: str, label: str, filename: str) -> VariantDocument:
    """A wheel's document, with only the variant that the wheel is."""
    try:
        document = json.loads(text)
        return {**document, "variants": {label: document["variants"][label]}}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise WheelsetError(
            f"the variant.json of {filename} does not describe the variant {label}",
            "download or build it again",
        ) from None


def merge(published: VariantDocument, added: VariantDocument, filename: str) -> VariantDocument:
    """`filename` is the wheel that `added` comes from."""
    differing = [key for key in published | added if published.get(key) != added.get(key)]
    differing = [key for key in differing if key != "variants"]
    for label, properties in added["variants"].items():
        if published["variants"].get(label, properties) != properties:
            differing.append(f"the properties of {label}")
    if differing:
        raise WheelsetError(
            f"{filename} disagrees with the other variants of its release about {', '.join(differing)}",
            "build every variant of a release from one configuration, or raise the version",
        )
    variants = published["variants"] | added["variants"]
    return {**published, "variants": dict(sorted(variants.items()))}


def document_text(document: VariantDocument) -> str:
    return json.dumps(document, indent=2) + "\n"
