"""Pruning a published CUDA wheel."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from measure import PYTHON, WHEELSET, Row, Sample, bytes_in, emptied, in_turn, timed

XGBOOST = "xgboost==3.2.0"


def prune(work: Path) -> Iterator[Row]:
    source = emptied(work / "xgboost")
    timed(PYTHON, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "-d", source, XGBOOST)
    (wheel,) = source.glob("*.whl")
    flags = {"--gpu-archs=9.0": work / "pruned", "--gpu-compress": work / "recompressed"}

    def editing(flag: str):
        return lambda: timed(WHEELSET, "edit", wheel, flag, "-o", emptied(flags[flag]))

    def rezip() -> Sample:
        tree = emptied(work / "unzipped")
        unzipped = timed("unzip", "-q", wheel, "-d", tree)
        return unzipped + timed(PYTHON, "-m", "zipfile", "-c", work / "rezipped.zip", *tree.iterdir())

    *ours, theirs = in_turn(*map(editing, flags), rezip)
    for sample, (flag, folder) in zip(ours, flags.items(), strict=True):
        row = Row(f"`edit {flag}` on xgboost 3.2.0", sample, "unzipping and zipping it", theirs)
        yield replace(row, note=f"{bytes_in(source) / 1e6:.0f} MB becomes {bytes_in(folder) / 1e6:.0f} MB")
