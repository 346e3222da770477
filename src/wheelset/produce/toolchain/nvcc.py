"""nvcc's flags for `cuda-compress`."""

from __future__ import annotations

FIRST_WITH_MODES = (12, 8)
"""hook.cmake has it too."""


def compress_flags(mode: str, *, has_modes: bool) -> list[str]:
    """An nvcc without modes has only LZ4."""
    if mode == "default":
        return []
    if mode == "none":
        return ["--no-compress"]
    # Without this, some modes compress only PTX.
    flags = ["-Xfatbin=-compress-all"]
    if has_modes:
        flags.append(f"--compress-mode={mode}")
    return flags
