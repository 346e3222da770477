"""What checking a wheel finds."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

ERROR = "error"
WARNING = "warning"
NOTE = "note"
LEVELS = (ERROR, WARNING, NOTE)


@dataclass(frozen=True)
class Finding:
    level: str
    code: str
    message: str
    hint: str | None = None


@dataclass
class Verdict:
    wheel: str
    findings: list[Finding] = field(default_factory=list)
    platform_tag: str | None = None
    """The most portable tag that its binaries allow."""
    tag_reason: str | None = None

    @property
    def ok(self) -> bool:
        return not any(finding.level == ERROR for finding in self.findings)

    def add(self, level: str, code: str, message: str, hint: str | None = None) -> None:
        self.findings.append(Finding(level, code, message, hint))

    def to_json(self) -> dict[str, object]:
        return {
            "wheel": self.wheel,
            "ok": self.ok,
            "platform-tag": self.platform_tag,
            "tag-reason": self.tag_reason,
            "findings": [asdict(finding) for finding in self.findings],
        }
