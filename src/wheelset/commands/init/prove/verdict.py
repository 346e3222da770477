"""What a proof has found."""

from __future__ import annotations

from dataclasses import dataclass, field

from wheelset.commands.inspect.formatting import counted, printable


@dataclass
class Verdict:
    losses: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """What differs and is no loss."""
    doubts: list[str] = field(default_factory=list)
    """What could not be compared."""
    files: int = 0
    """How many the old wheel has."""
    imported: int = 0


def render_verdict(verdict: Verdict) -> str:
    sections = {
        "lost": verdict.losses,
        "not compared": verdict.doubts,
        "changed, and no loss": verdict.changes,
    }
    blocks = []
    for title, texts in sections.items():
        if texts:
            lines = [f"  {line}" for text in texts for line in text.splitlines()]
            blocks.append("\n".join([title, *lines]))
    blocks.append(_summary(verdict))
    return printable("\n\n".join(blocks))


def _summary(verdict: Verdict) -> str:
    if verdict.losses:
        return "not proved: the new build loses what is listed as lost"
    summary = f"proved: nothing is lost; {counted(verdict.files, 'file')} compared, {counted(verdict.imported, 'module')} imported"
    if verdict.doubts:
        summary += ", apart from what is listed as not compared"
    return summary
