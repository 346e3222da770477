"""How much larger one side is to download than the other, and where."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from wheelset.archive.reader import Zipped
from wheelset.binary.gpu import arch_order, gpu_code
from wheelset.commands.diff.compare import pair_files
from wheelset.commands.diff.side import Side
from wheelset.config import values
from wheelset.host import report
from wheelset.host.errors import UsageError

_MOST_FILES = 10
_NOTABLE = 1024


@dataclass(frozen=True)
class Change:
    """Sizes in bytes. What a side lacks has 0."""

    name: str
    a: int
    b: int

    @property
    def row(self) -> tuple[str, ...]:
        sign = "+" if self.b >= self.a else "-"
        share = f"{self.b / self.a - 1:+.1%}" if self.a else "new"
        sizes = f"{report.size(self.a)} -> {report.size(self.b)}"
        return (f"{sign}{report.size(abs(self.b - self.a))}".rjust(11), share.rjust(8), sizes, self.name)


@dataclass(frozen=True)
class Growth:
    total: Change
    files: list[Change]
    """As they are compressed in the wheels, the largest change first."""
    gpu: list[Change]
    """By architecture, as the code lies in the binaries."""

    @property
    def notable_files(self) -> list[Change]:
        return [change for change in self.files[:_MOST_FILES] if abs(change.b - change.a) >= _NOTABLE]

    def __str__(self) -> str:
        blocks = ["growth\n" + report.table([change.row for change in (self.total, *self.notable_files)])]
        if self.gpu:
            blocks.append("growth of GPU code\n" + report.table([change.row for change in self.gpu]))
        return "\n\n".join(blocks)


class Limit(NamedTuple):
    share: float = 0
    size: int = 0

    @classmethod
    def parse(cls, text: str) -> Limit:
        if percent := re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*%\s*", text):
            return cls(share=float(percent[1]) / 100)
        mistake = UsageError(f'--max-growth is "{text}"', 'give a share or a size, such as 5% or "2 MiB"')
        # A bare 5 more likely lacks its percent sign than means five bytes.
        if text.strip().isdigit():
            raise mistake
        try:
            return cls(size=values.size(text))
        except ValueError:
            raise mistake from None

    def is_passed_by(self, growth: Growth) -> bool:
        total = growth.total
        return total.b - total.a > total.a * self.share + self.size


def growth_between(a: Side, b: Side) -> Growth:
    pairs = pair_files(a, b)
    old = {pairs.get(path, path): size for path, size in _packed_sizes(a).items()}
    files = sorted(
        _changes(old, _packed_sizes(b)), key=lambda change: (-abs(change.b - change.a), change.name)
    )
    gpu = sorted(_changes(_gpu_sizes(a), _gpu_sizes(b)), key=lambda change: arch_order(change.name))
    return Growth(Change("the download", a.size, b.size), files, gpu)


def _changes(old: dict[str, int], new: dict[str, int]) -> list[Change]:
    changes = [Change(name, old.get(name, 0), new.get(name, 0)) for name in old.keys() | new.keys()]
    return [change for change in changes if change.a != change.b]


def _packed_sizes(side: Side) -> dict[str, int]:
    contents = {path: entry.content for path, entry in side.files.items()}
    return {
        path: content.member.packed_size for path, content in contents.items() if isinstance(content, Zipped)
    }


def _gpu_sizes(side: Side) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    for path, binary in side.binaries.items():
        sizes.update(gpu_code(side.files[path].content, binary))
    return sizes
