"""What `doctor` reports: the facts that a bug report needs, and the findings."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from wheelset import __version__
from wheelset.commands.check.verdict import ERROR, LEVELS, Finding
from wheelset.commands.doctor.gpus import Gpu
from wheelset.commands.doctor.installation import Installation, installer_of, label_of
from wheelset.commands.doctor.torch import describe_torch
from wheelset.target import Target
from wheelset.wheel.fields import Fields

# Only these are ever shown, since any other may hold a secret.
_VARIABLES = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
    "DYLD_INSERT_LIBRARIES",
    "PYTHONPATH",
    "PYTHONHOME",
    "CONDA_PREFIX",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "ROCM_PATH",
    "HIP_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
)
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Report:
    name: str
    version: str
    facts: dict[str, str]
    variables: dict[str, str]
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not any(finding.level == ERROR for finding in self.findings)

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "version": self.version,
            "ok": self.ok,
            "facts": self.facts,
            "variables": self.variables,
            "findings": [asdict(finding) for finding in self.findings],
        }


def make_report(
    subject: Installation, facts: dict[str, str], env: Mapping[str, str], findings: list[Finding]
) -> Report:
    """Every text passes through here, and comes out fit to be published."""
    public = [
        replace(finding, message=_public(finding.message), hint=finding.hint and _public(finding.hint))
        for finding in dict.fromkeys(findings)
    ]
    return Report(
        name=_public(subject.distribution.name),
        version=_public(subject.wheel.id.version),
        facts={name: _public(value) for name, value in facts.items() if value},
        variables={name: _public(env[name]) for name in _VARIABLES if name in env},
        findings=sorted(public, key=lambda finding: LEVELS.index(finding.level)),
    )


def _public(text: str) -> str:
    home = os.path.expanduser("~")
    for spelling in (home, os.path.realpath(home)):
        if folder := spelling.rstrip(os.sep):
            text = re.sub(rf"(?<![\w./~-]){re.escape(folder)}(?![\w-]|\.\w)", "~", text)
    return _CONTROL.sub("?", _CREDENTIALS.sub("", text))


def describe_distribution(subject: Installation, members: list[Installation]) -> dict[str, str]:
    distribution = subject.distribution
    record = subject.wheel.record
    built_against = record.sources.built_against if record and record.sources else {}
    return {
        "distribution": subject.label,
        "location": str(distribution.site),
        "editable": str(subject.editable_root or ""),
        "tags": ", ".join(Fields(distribution.text("WHEEL")).all("Tag")),
        "built-by": subject.wheel.generator or "",
        "built-against": ", ".join(f"{name} {version}" for name, version in built_against.items()),
        "installer": installer_of(distribution),
        "set": ", ".join(label_of(member.distribution) for member in members if member is not subject),
    }


def describe_machine(target: Target, gpus: list[Gpu]) -> dict[str, str]:
    python = target.python
    platform = target.platform
    torch = target.installed.get("torch")
    libc = platform.libc
    if libc == "glibc":
        libc += " {}.{}".format(*platform.version)
    return {
        "python": f"{python.implementation} {python.dotted} ({python.abi}), {python.executable}",
        "platform": platform.tag,
        "libc": libc,
        "torch": describe_torch(torch) if torch else "not installed",
        "gpu": ", ".join(map(str, gpus)) or "none found",
        "driver": next((gpu.driver for gpu in gpus if gpu.driver), ""),
        "wheelset": __version__,
    }
