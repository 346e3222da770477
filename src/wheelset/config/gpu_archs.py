"""Lists of GPU architectures."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from wheelset.host.errors import WheelsetError, suggest

# What each name means to TORCH_CUDA_ARCH_LIST.
_FAMILIES = {
    "Kepler+Tesla": "3.7",
    "Kepler": "3.5+PTX",
    "Maxwell+Tegra": "5.3",
    "Maxwell": "5.0;5.2+PTX",
    "Pascal": "6.0;6.1+PTX",
    "Volta+Tegra": "7.2",
    "Volta": "7.0+PTX",
    "Turing": "7.5+PTX",
    "Ampere+Tegra": "8.7",
    "Ampere": "8.0;8.6+PTX",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell+Tegra": "11.0",
    "Blackwell": "10.0;10.3;12.0;12.1+PTX",
}
# Torch's CMake files take these in place of a list. The values are what nvcc and CMake call the nearest thing.
_KEYWORDS = {
    "auto": "native",
    "native": "native",
    "all": "all",
    "common": "all-major",
    "all-major": "all-major",
}
# In 8.6(8.0), torch's CMake files read the second number as the virtual architecture to compile through.
_ARCH = re.compile(
    r"(?P<major>\d{1,2})\.(?P<minor>\d)(?P<letter>[af]?)(\(\d+\.\d[af]?\))?(?P<ptx>\+PTX)?", re.IGNORECASE
)


class CudaArch(NamedTuple):
    number: str
    """Such as "90a"."""
    ptx: bool
    """Whether PTX is embedded too, so that newer GPUs can run it."""

    def __str__(self) -> str:
        """As TORCH_CUDA_ARCH_LIST spells it."""
        letter = self.number.lstrip("0123456789")
        ptx = "+PTX" if self.ptx else ""
        return f"{self.capability // 10}.{self.capability % 10}{letter}{ptx}"

    @property
    def capability(self) -> int:
        return int(self.number.rstrip("af"))

    @property
    def flags(self) -> list[str]:
        """As nvcc spells it."""
        gencode = f"-gencode=arch=compute_{self.number}"
        flags = [f"{gencode},code=sm_{self.number}"]
        if self.ptx:
            flags.append(f"{gencode},code=compute_{self.number}")
        return flags

    @property
    def cmake(self) -> str:
        """As CMAKE_CUDA_ARCHITECTURES spells it."""
        if self.ptx:
            return self.number
        return f"{self.number}-real"


def split_list(text: str) -> list[str]:
    return [word for word in re.split(r"[;,\s]+", text) if word]


def cuda_keyword(text: str) -> str | None:
    """Which of native, all and all-major a list of architectures stands for, if it is such a word."""
    return _KEYWORDS.get(" ".join(split_list(text.lower())))


def parse_cuda_archs(text: str, source: str) -> list[CudaArch]:
    """Parse a list in the syntax of TORCH_CUDA_ARCH_LIST. `source` says where it is from, for messages."""
    found: dict[str, CudaArch] = {}
    for word in split_list(text):
        for arch in _parse_word(word, source):
            if arch.ptx or arch.number not in found:
                found[arch.number] = arch
    return list(found.values())


def listed_archs(words: Iterable[str], source: str) -> list[CudaArch]:
    """The same for a key's list, in ascending order."""
    archs = parse_cuda_archs(";".join(words), source)
    return sorted(archs, key=lambda arch: (arch.capability, arch.number))


def _parse_word(word: str, source: str) -> list[CudaArch]:
    families = {name.lower(): members for name, members in _FAMILIES.items()}
    # A family's newest member has PTX already.
    members = families.get(word.lower().removesuffix("+ptx"), word)
    archs = []
    for item in members.split(";"):
        match = _ARCH.fullmatch(item)
        if not match:
            raise WheelsetError(f'{source} holds "{word}", which is not a GPU architecture', _hint_for(word))
        number = match["major"] + match["minor"] + match["letter"].lower()
        archs.append(CudaArch(number, ptx=bool(match["ptx"])))
    return archs


def _hint_for(word: str) -> str | None:
    if word[0].isalpha():
        return suggest(word, _FAMILIES)
    return 'write them like "8.0;9.0a;12.0+PTX"'
