"""The record of bundled libraries that PEP 770 provides for, in CycloneDX's format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from wheelset import __version__
from wheelset.link.graph import Node
from wheelset.link.systems import System
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import METADATA
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Wheel

FILE = "sboms/wheelset.cdx.json"


def write_sbom(wheel: Wheel, bundled: list[Node], system: System, env: Mapping[str, str]) -> None:
    earlier = wheel.text(FILE)
    if not bundled and earlier is None:
        return
    components: dict[str, Any] = {}
    with suppress(ValueError, KeyError, TypeError):
        components = {item["bom-ref"]: item for item in json.loads(earlier or "")["components"]}
    files = {node: node.bundled_from.resolve() for node in bundled if node.bundled_from}
    packages = system.package_names(list(files.values()), env)
    for node, file in files.items():
        components[node.entry.path] = {
            "type": "library",
            "bom-ref": node.entry.path,
            **(
                dict(zip(("name", "version", "purl"), packages[file], strict=True))
                if file in packages
                else {"name": file.name}
            ),
            "hashes": [{"alg": "SHA-256", "content": OnDisk(file).sha256().hex()}],
            "properties": [{"name": "wheelset:original-name", "value": file.name}],
        }
    purl = f"pkg:pypi/{normalize(wheel.id.name)}@{quote(wheel.id.version)}"
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": {
                "type": "library",
                "bom-ref": purl,
                "name": normalize(wheel.id.name),
                "version": wheel.id.version,
                "purl": purl,
            },
            "tools": {"components": [{"type": "application", "name": "wheelset", "version": __version__}]},
        },
        "components": [components[path] for path in sorted(components)],
        "dependencies": [{"ref": purl, "dependsOn": sorted(components)}],
    }
    if (text := json.dumps(document, indent=2) + "\n") != earlier:
        wheel.set_text(FILE, text)
    wheel.manifest[f"{METADATA}/{FILE}"].native = True
