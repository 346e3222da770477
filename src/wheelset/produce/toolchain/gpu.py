"""Lists of GPU architectures."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelset.host.errors import WheelsetError, suggest

# What each name means to TORCH_CUDA_ARCH_LIST.
_FAMILIES = {
    "Kepler+Tesla": "3.7", "Kepler": "3.5+PTX", "Maxwell+Tegra": "5.3", "Maxwell": "5.0;5.2+PTX",
    "Pascal": "6.0;6.1+PTX", "Volta+Tegra": "7.2", "Volta": "7.0+PTX", "Turing": "7.5+PTX",
    "Ampere+Tegra": "8.7", "Ampere": "8.0;8.6+PTX", "Ada": "8.9+PTX", "Hopper": "9.0+PTX",
    "Blackwell+Tegra": "11.0", "Blackwell": "10.0;10.3;12.0;12.1+PTX",
}  # fmt: skip


class CudaArch(NamedTuple):
    number: str
    """Such as "90a"."""
    ptx: bool

    @property
    def flags(self) -> list[str]:
        return [
            f"-gencode=arch=compute_{self.number},code={kind}_{self.number}"
            for kind in ("sm", "compute")[: 1 + self.ptx]
        ]

    @property
    def cmake(self) -> str:
        return self.number if self.ptx else f"{self.number}-real"


def split_list(text: str) -> list[str]:
    return [word for word in re.split(r"[;,\s]+", text) if word]


def parse_cuda_archs(text: str, source: str) -> list[CudaArch]:
    families = {name.lower(): meaning for name, meaning in _FAMILIES.items()}
    found: dict[str, bool] = {}
    for word in split_list(text):
        for item in families.get(word.lower(), word).split(";"):
            match = re.fullmatch(r"(\d{1,2})\.(\d)([af]?)(\+PTX)?", item, re.IGNORECASE)
            if not match:
                raise WheelsetError(
                    f'{source} holds "{word}", which is not a GPU architecture',
                    suggest(word, _FAMILIES) if word[0].isalpha() else 'write them like "8.0;9.0a;12.0+PTX"',
                )
            number = match[1] + match[2] + match[3].lower()
            found[number] = found.get(number, False) or bool(match[4])
    return [CudaArch(*item) for item in found.items()]
