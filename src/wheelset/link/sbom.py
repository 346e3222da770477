"""The record of bundled libraries that PEP 770 provides for, in CycloneDX's format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from wheelset import __version__
from wheelset.link.graph import Node
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import METADATA
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Wheel, WheelName

if TYPE_CHECKING:
    from wheelset.link.system_packages import SystemPackage

FILE = "sboms/wheelset.cdx.json"


def write_sbom(wheel: Wheel, nodes: list[Node], packages: Mapping[Path, SystemPackage | None]) -> None:
    """Add the libraries that were bundled among `nodes` to those that the wheel lists already."""
    earlier = wheel.text(FILE)
    files = {node.path: node.bundled_from.resolve() for node in nodes if node.bundled_from}
    if not files and earlier is None:
        return
    components = _components_in(earlier or "")
    for path, file in files.items():
        components[path] = _bundled_component(path, file, packages.get(file))
    text = _document(wheel.id, components)
    if text != earlier:
        wheel.set_text(FILE, text)
    wheel.manifest[f"{METADATA}/{FILE}"].native = True


def rename_in_sbom(wheel: Wheel) -> None:
    """After the wheel's name or version has changed. A damaged file is left as it is."""
    try:
        document = json.loads(wheel.text(FILE) or "")
        subject = _wheel_component(wheel.id)
        document["metadata"]["component"] |= subject
        document["dependencies"][0]["ref"] = subject["purl"]
    except (ValueError, LookupError, TypeError):
        return
    wheel.set_text(FILE, json.dumps(document, indent=2) + "\n")


def _components_in(text: str) -> dict[str, object]:
    try:
        return {component["bom-ref"]: component for component in json.loads(text)["components"]}
    except (ValueError, KeyError, TypeError):
        return {}


def _bundled_component(path: str, file: Path, package: SystemPackage | None) -> dict[str, object]:
    component: dict[str, object] = {"type": "library", "bom-ref": path, "name": file.name}
    if package:
        component.update(name=package.name, version=package.version, purl=package.purl)
    component["hashes"] = [{"alg": "SHA-256", "content": OnDisk(file).sha256().hex()}]
    component["properties"] = [{"name": "wheelset:original-name", "value": file.name}]
    return component


def _wheel_component(wheel: WheelName) -> dict[str, str]:
    name = normalize(wheel.name)
    purl = f"pkg:pypi/{name}@{quote(wheel.version)}"
    return {"type": "library", "bom-ref": purl, "name": name, "version": wheel.version, "purl": purl}


def _document(wheel: WheelName, components: dict[str, object]) -> str:
    subject = _wheel_component(wheel)
    tool = {"type": "application", "name": "wheelset", "version": __version__}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": subject, "tools": {"components": [tool]}},
        "components": [components[path] for path in sorted(components)],
        "dependencies": [{"ref": subject["purl"], "dependsOn": sorted(components)}],
    }
    return json.dumps(document, indent=2) + "\n"
